"""A case's journal, as readers see it."""

from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from cases.queries.attempts import name_of
from cases.queries.schemas import EventView
from core.models import Event

MAX_PAUSE_EVENTS = 100


def events_of(case_id: UUID) -> QuerySet[Event]:
    return Event.objects.filter(stream=case_id).select_related("actor")


def view_event(event: Event) -> EventView:
    return EventView(
        number=event.number,
        type=event.type,
        at=event.at,
        by=name_of(event.actor),
        about=event.about,
        data=event.data,
        record=event.record,
        hash=event.hash.hex(),
        trace_id=event.trace.hex if event.trace else None,
    )


def during_pause(case_id: UUID, *, after: datetime | None, before: datetime) -> list[EventView]:
    """The latest events since a lease was last used."""
    if after is None:
        return []
    latest = list(events_of(case_id).order_by("-number")[:MAX_PAUSE_EVENTS])
    return [view_event(event) for event in reversed(latest) if after < event.at < before]
