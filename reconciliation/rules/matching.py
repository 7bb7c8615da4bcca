"""Which attempt a callback is about, when several carried its key."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from cases.rules.vocabulary import Sighting

KEPT_FOR = timedelta(days=30)
SLOW_CLOCK = timedelta(minutes=1)


def latest_meaning(stamp: datetime) -> datetime:
    """The latest moment that a timestamp can mean: one in whole seconds covers that whole second."""
    return stamp if stamp.microsecond else stamp.replace(microsecond=999_999)


def dispatched_by(occurred_at: datetime, sighting: Sighting) -> datetime:
    """The latest dispatch that this event can be about.

    An event dated just before its dispatch is put down to a slow clock, unless it would allow a retry.
    """
    return latest_meaning(occurred_at) + (timedelta() if sighting == Sighting.DECLINED else SLOW_CLOCK)


def choose(dispatches: Sequence[datetime], occurred_at: datetime) -> datetime:
    """The last dispatch that came before the event or, if none did, the first."""
    return max((each for each in dispatches if each <= latest_meaning(occurred_at)), default=min(dispatches))
