from uuid import UUID

from django.db.models import QuerySet

from core import journal
from core.db import prepared
from core.models import Event

PAUSED, RESUMED = "expiry.paused", "expiry.resumed"


def expiry_pauses() -> set[UUID | None]:
    """Those in force. While there is one, nothing is destroyed merely for being old."""
    return set(_in_force())


@prepared.Query
def _in_force() -> QuerySet[Event, UUID | None]:
    events = Event.objects.filter(stream=journal.ADMINISTRATION)
    paused, resumed = (events.filter(type=type).values_list("about", flat=True) for type in (PAUSED, RESUMED))
    return paused.difference(resumed)
