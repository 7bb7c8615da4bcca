from uuid import UUID

from core import journal
from core.models import Event

PAUSED, RESUMED = "expiry.paused", "expiry.resumed"


def expiry_pauses() -> set[UUID | None]:
    """Those in force. While there is one, nothing is destroyed merely for being old."""
    events = Event.objects.filter(stream=journal.ADMINISTRATION)
    paused, resumed = (events.filter(type=type).values_list("about", flat=True) for type in (PAUSED, RESUMED))
    return set(paused.difference(resumed))
