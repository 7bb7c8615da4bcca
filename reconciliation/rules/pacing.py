"""How long to wait before reading a destination or a source again."""

from datetime import datetime, timedelta

from cases.rules.attempts import FIRST_RECHECK
from core.rules.backoff import backoff

SECOND = timedelta(seconds=1)
MAX_WAIT = timedelta(hours=6)
MAX_RECHECK_WINDOW = timedelta(days=30)
# A sender that has not reported yet is usually about to.
SENDERS_GRACE = timedelta(seconds=5)
# Work done later than this after it was due is shown as late.
LATE = timedelta(seconds=30)


def next_look(*, looks: int, began_at: datetime, now: datetime, quiet_until: datetime | None) -> datetime:
    """When to read back next. It backs off, but not past the quiet period: the next read can settle the attempt."""
    later = now + backoff(looks - 1, first=SECOND, longest=MAX_WAIT)
    return min(later, quiet_until) if quiet_until and began_at < quiet_until else later


def next_recheck(*, since: datetime, now: datetime, window: timedelta) -> datetime | None:
    """When to recheck a success: ever less often, down to daily. None once the window has ended."""
    age = now - since
    return None if age >= window else now + min(max(3 * age, FIRST_RECHECK), timedelta(days=1))


def pause_after(outages: int) -> timedelta:
    """How long to pause calls to a destination that seems to be down. One lost answer is not an outage."""
    return timedelta() if outages < 3 else backoff(outages - 3, first=SECOND, longest=30 * SECOND)


def next_source_read(*, idle: timedelta) -> timedelta:
    """The longer a case has been left alone, the less often its sources are read."""
    return min(max(idle / 10, 5 * SECOND), timedelta(hours=1))
