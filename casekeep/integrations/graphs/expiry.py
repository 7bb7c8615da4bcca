"""Telling a thread whose state has expired from one that never had any. Its entries and journal outlive it."""

from datetime import datetime
from uuid import UUID

from django.db.models import Min

from casekeep.integrations.graphs.models import Entry
from cases.queries.idle import WAITING
from core.errors import Erased
from core.models import Event

_DELETED = ("thread.deleted", "thread.runs_deleted")
_STOPPED = ("thread.interrupted", WAITING)


def has_expired(case_id: UUID, now: datetime) -> bool:
    """Whether an empty thread has expired. Raises `Erased` if it was waiting, which a fresh start would hide."""
    entries = Entry.objects.filter(case=case_id, nested=False)
    head = entries.filter(is_checkpoint=True).select_related("record").order_by("-checkpoint").first()
    if head is None or not (head.record.expires_at and head.record.expires_at <= now):
        return False
    # An interrupt can be saved just before its checkpoint.
    since = entries.filter(checkpoint=head.checkpoint).aggregate(at=Min("record__created_at"))["at"]
    events = Event.objects.filter(stream=case_id, type__in=[*_DELETED, *_STOPPED], at__gte=since)
    last = events.order_by("-number").values_list("type", flat=True).first()
    if last in _STOPPED:
        raise Erased(
            "This thread's state expired while it waited to be resumed, so there is nothing to resume. "
            "Delete the thread to use its id again, or start another."
        )
    return last is None
