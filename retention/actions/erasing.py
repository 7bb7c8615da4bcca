"""Seeing running requests through. One is done only after an empty rescan under its subject's lock."""

from datetime import datetime
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from core import clock, journal
from core.transactions import action, lock_names, try_lock_name
from retention.actions import destroying
from retention.actions.notices import notify
from retention.actions.requests import finish
from retention.models import PrivacyRequest, Record, Sentence, Subject, Sweep
from retention.queries import copies
from retention.queries.requests import records_about
from retention.rules.vocabulary import Cause, RequestKind, RequestStatus


def running() -> QuerySet[PrivacyRequest]:
    return PrivacyRequest.objects.filter(status=RequestStatus.RUNNING)


def advance_requests() -> int:
    return sum(map(_advance, running().order_by("due_at").values_list("pk", flat=True)[:100]))


@action
def _advance(request_id: UUID) -> bool:
    """Whether it did anything. A rescan is as long as the subject's records, so it waits for the batches to end."""
    lock_names([destroying.HOLD_LOCK], shared=True)
    # One at a time: two requests about one subject would each wait for the other's row.
    if not try_lock_name("advancing requests"):
        return False
    request = running().filter(pk=request_id).select_for_update(no_key=True, skip_locked=True).first()
    if request is None or request.sentences.filter(obstacle="").exists():
        return False
    list(Subject.objects.filter(pk__in=request.subjects).order_by("pk").select_for_update(no_key=True).values("pk"))
    now = clock.now()
    if request.kind == RequestKind.ERASURE:
        if _sentence(request, records_about(request)):
            return True
        if _still_working(request, now):
            return False
    elif notify(records_about(request), "restricted", now=now):
        return True
    if copies.is_being_told(request, now):
        return False
    if not copies.waiting_for(request).exists() and _is_complete(request, now):
        finish(request, RequestStatus.DONE, now=now)
    else:
        request.status = RequestStatus.PARTIAL
        journal.append(request.pk, "request.partial", by=None, at=now, about=request.pk)
    request.save()
    return True


def _sentence(request: PrivacyRequest, records: QuerySet[Record]) -> int:
    # Sentencing one again would wait for the batch that has it, while that batch waits for this request.
    new = records.filter(~Exists(Sentence.objects.filter(record=OuterRef("pk"), request__isnull=False)))
    return destroying.sentence(new, Cause.ERASURE, by=request.executed_by, request=request)


def _still_working(request: PrivacyRequest, now: datetime) -> bool:
    """On records that another request had already sentenced, or on the keyed hashes of what is gone."""
    return (
        Sentence.objects.filter(obstacle="", record__subjects__overlap=request.subjects).exists()
        or Sweep.objects.filter(due_at__lte=now, folder__in=request.destructions.values("record__folder")).exists()
    )


def _is_complete(request: PrivacyRequest, now: datetime) -> bool:
    if request.kind != RequestKind.ERASURE:
        return True
    if records_about(request).exists():
        return False
    # Last of all, its own copy of who the subject was.
    own = request.folder.records.filter(destroyed_at=None)
    _sentence(request, own)
    destroying.carry_out(list(own.values_list("pk", flat=True)), now=now, routine=False)
    return not own.exists()
