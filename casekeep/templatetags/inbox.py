"""What pages show of the queue: `{% load inbox %}`."""

from uuid import UUID

from django import template

from casekeep.dashboard.inbox import drawing, memory
from casekeep.dashboard.inbox.filters import Filters
from casekeep.dashboard.inbox.front import Front, count_label
from casekeep.dashboard.inbox.queue import Queue, claims_on
from core.db import clock
from core.web.pages import PageRequest
from retention.queries.access import Reader

register = template.Library()
register.simple_tag(drawing.inbox_rows)
register.simple_tag(memory.served_item)


@register.simple_tag
def place_in_queue(request: PageRequest, proposal_id: UUID) -> dict[str, object]:
    """Whether the proposal waits for the reader, who holds it, and how many items their queue has."""
    reader = Reader(request.user, clock.now())
    entries = Queue(reader, Filters(kind="approval"), snoozed=None).with_ids([proposal_id])
    place: dict[str, object] = {
        "waits": bool(entries),
        "claim": next(iter(claims_on(entries, reader.now).values()), None),
    }
    if "queue" in request.GET:
        place["left"] = _left(reader, memory.remembered_filters(request).filters())
    return place


def _left(reader: Reader, filters: Filters) -> str:
    if filters.narrow:
        return f"{sum(each.count for each in Queue(reader, filters, to_serve=True).totals()):,}"
    counts = Front(reader, to_serve=True).counts
    return count_label(*(count for section, count in counts.items() if filters.kind in (None, section.kind)))
