"""The job that finishes running requests. One is done only after an empty rescan under its subject's lock."""

from datetime import datetime
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from core import journal
from core.db import clock
from core.db.transactions import action, share_names, try_lock_name
from retention.actions import destruction
from retention.actions.execution import conclude, note_mentions
from retention.actions.notices import notify
from retention.actions.requests import finish
from retention.actions.sql import lock_rows
from retention.actions.subjects import tag
from retention.models import PendingDisposal, PendingHashCleanup, PrivacyRequest, Record, Subject
from retention.queries import copies
from retention.queries.access import about_a_restricted_subject
from retention.queries.plans import Plan
from retention.queries.requests import about, parked_mentions, records_about
from retention.queries.subjects import main_rows, with_similar
from retention.rules.vocabulary import Cause, RequestKind, RequestStatus


def running() -> QuerySet[PrivacyRequest]:
    return PrivacyRequest.objects.filter(status=RequestStatus.RUNNING)


def advance_requests() -> int:
    return sum(map(_advance, running().order_by("due_at").values_list("pk", flat=True)[:100]))


@action
def _advance(request_id: UUID) -> bool:
    """Whether it did anything. A rescan is as long as the subject's records, so it waits for the batches to end."""
    share_names([destruction.HOLD_LOCK])
    # One at a time: two requests about one subject would each wait for the other's row.
    if not try_lock_name("advancing requests"):
        return False
    request = running().filter(pk=request_id).select_for_update(no_key=True, skip_locked=True).first()
    if request is None or request.pending_disposals.filter(obstacle="").exists():
        return False
    lock_rows(Subject.objects.filter(pk__in=request.subjects))
    now = clock.now()
    if request.acts_as in (RequestKind.ACCESS, RequestKind.RECTIFICATION, RequestKind.OBJECTION):
        conclude(request, now=now)
        request.save()
        return True
    if request.acts_as == RequestKind.ERASURE:
        tag(Record.objects.filter(pk__any=parked_mentions(request)), main_rows(request.subjects))
        if _queue_erasure(request, records_about(request)):
            return True
        if _still_working(request, now):
            return False
    elif notify(about(with_similar(request.subjects)).filter(about_a_restricted_subject()), "restricted", now=now):
        return True
    if copies.is_being_told(request, now):
        return False
    note_mentions(Plan(request, now))
    if not request.undecided and not copies.waiting_for(request).exists() and _is_complete(request, now):
        finish(request, RequestStatus.DONE, now=now)
    else:
        request.status = RequestStatus.PARTIAL
        journal.append(request.pk, "request.partial", by=None, at=now, about=request.pk)
    request.save()
    return True


def _queue_erasure(request: PrivacyRequest, records: QuerySet[Record]) -> int:
    # Queueing one again would wait for the batch that has it, while that batch waits for this request.
    new = records.filter(~Exists(PendingDisposal.objects.filter(record=OuterRef("pk"), request__isnull=False)))
    return destruction.queue_disposal(new, Cause.ERASURE, by=request.executed_by, request=request)


def _still_working(request: PrivacyRequest, now: datetime) -> bool:
    """Whether a job is at work on records that another request queued, or on their keyed hashes."""
    return (
        PendingDisposal.objects.filter(obstacle="", record__subjects__overlap=request.subjects).exists()
        or PendingHashCleanup.objects.filter(
            due_at__lte=now, folder__in=request.destructions.values("record__folder")
        ).exists()
    )


def _is_complete(request: PrivacyRequest, now: datetime) -> bool:
    if request.acts_as != RequestKind.ERASURE:
        return True
    if records_about(request).exists():
        return False
    # Last of all, its own copy of who the subject was.
    own = request.folder.records.filter(destroyed_at=None)
    _queue_erasure(request, own)
    destruction.destroy_unless_kept(list(own.values_list("pk", flat=True)), now=now, routine=False)
    return not own.exists()
