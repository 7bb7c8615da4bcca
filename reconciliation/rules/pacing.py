"""When to look again."""

from datetime import datetime, timedelta

SECOND = timedelta(seconds=1)
LONGEST_WAIT = timedelta(hours=6)
# A sender that has not reported yet is usually about to.
SENDERS_GRACE = timedelta(seconds=5)
# Work done later than this after it was due is shown as late.
LATE = timedelta(seconds=30)


def next_look(*, looks: int, began_at: datetime, now: datetime, quiet_until: datetime | None) -> datetime:
    """Back off, but never past the end of the quiet period: the first look after it is the one that can settle."""
    later = now + min(SECOND * 2 ** min(looks - 1, 20), LONGEST_WAIT)
    return min(later, quiet_until) if quiet_until and began_at < quiet_until else later


def rest_after(outages: int) -> timedelta:
    """For how long to leave alone a destination that seems to be down. One lost answer is not an outage."""
    return timedelta() if outages < 3 else min(SECOND * 2 ** min(outages - 3, 10), timedelta(seconds=30))


def next_source_read(*, idle: timedelta) -> timedelta:
    """The longer a case has been left alone, the less often its sources are read."""
    return min(max(idle / 10, 5 * SECOND), timedelta(hours=1))
