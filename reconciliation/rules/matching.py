"""Which attempt a callback is about, when several carried its key."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from cases.rules.vocabulary import Sighting

KEPT_FOR = timedelta(days=30)
SLOW_CLOCK = timedelta(minutes=1)


def latest_meaning(stamp: datetime) -> datetime:
    """A stamp in whole seconds stands for any moment in that second."""
    return stamp if stamp.microsecond else stamp.replace(microsecond=999_999)


def dispatched_by(occurred_at: datetime, sighting: Sighting) -> datetime:
    """An event from before its key's first dispatch is put down to a slow clock, unless it would allow a retry."""
    return latest_meaning(occurred_at) + (timedelta() if sighting == Sighting.DECLINED else SLOW_CLOCK)


def choose(dispatches: Sequence[datetime], occurred_at: datetime) -> datetime:
    """The last dispatch that came before the event or, if none did, the first."""
    return max((each for each in dispatches if each <= latest_meaning(occurred_at)), default=min(dispatches))
