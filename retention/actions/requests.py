"""A privacy request: opening it, and the steps that need no plan."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.utils import timezone

from core import journal, ledger
from core.db import clock
from core.db.transactions import action, lock_names
from core.errors import Conflict, Invalid
from core.models import Actor
from core.rules.roles import REQUEST_OPENERS
from core.rules.types import validate
from retention.actions import destruction, restrictions
from retention.actions.desk_settings import announce_finished
from retention.actions.folders import set_closed
from retention.actions.objection_ledger import record_objection
from retention.actions.sql import lock_rows
from retention.actions.store import Writer
from retention.actions.subjects import rows_of_person
from retention.models import Folder, PrivacyRequest, Record, Subject
from retention.queries.changes import restriction_on
from retention.queries.intake import is_intake_only
from retention.queries.request_search import reference_key
from retention.queries.requests import load, require_desk, restrictions_in_force
from retention.queries.subjects import distinct
from retention.rules import deadlines
from retention.rules.inputs import NewRequest
from retention.rules.objections import Purposes
from retention.rules.vocabulary import REASON, Cause, Regime, RequestKind, RequestStatus


@dataclass(frozen=True)
class Handling:
    request: PrivacyRequest
    by: Actor
    now: datetime

    def require_open(self) -> None:
        if self.request.status != RequestStatus.OPEN:
            raise Conflict(f"This request is {self.request.status}, so that cannot be done now.", code="not_open")

    def note(self, event: str, *, counts: Mapping[str, int] | None = None, **said: str) -> None:
        record = Writer(self.request.folder, self.by, self.now).keep_paper(REASON, said) if said else None
        stream = self.request.pk
        journal.append(stream, event, by=self.by, at=self.now, about=stream, record=record, **(counts or {}))


@contextmanager
def handle(request_id: UUID, by: Actor) -> Iterator[Handling]:
    """Lock the request, and save it afterwards."""
    require_desk(by)
    lock_rows(PrivacyRequest.objects.filter(pk=request_id))
    request = load(request_id, by)
    yield Handling(request, by, clock.now())
    request.save()
    # Another request has erased its subject, and will not come back for what was written here since.
    if request.finished_at and restriction_on(request.folder.subjects).erased:
        destruction.queue_disposal(request.folder.records.filter(destroyed_at=None), Cause.ERASURE, by=by)


@action
def open_request(*, asked: NewRequest, by: Actor) -> PrivacyRequest:
    """It changes nothing about the person, and is refused for nothing that is known of them."""
    if not is_intake_only(by):
        require_desk(by)
    by.require(*REQUEST_OPENERS)
    now = clock.now()
    received_at = asked.received_at or timezone.localtime(now)
    if received_at > now:
        raise Invalid({"received_at": "This is in the future. Give the time at which the request arrived."})
    subject, *more = distinct([asked.subject, *asked.subjects])
    subjects, living = rows_of_person([subject, *more])
    folder = Folder.objects.create(kind="request", subjects=living)
    paper = {"subject": subject, "subjects": more, "reference": asked.reference, "note": asked.note}
    record = write_paper(Writer(folder, by, now), paper)
    request = PrivacyRequest.objects.create(
        id=folder.pk,
        folder=folder,
        record=record,
        subjects=subjects,
        kind=asked.kind,
        purposes=sorted(set(asked.purposes)),
        regime=asked.regime,
        opened_by=by,
        opened_at=now,
        received_at=received_at,
        time_zone=deadlines.zone_name(received_at),
        due_at=deadlines.due_at(asked.regime, asked.kind, received_at=received_at),
        acknowledge_by=deadlines.acknowledge_by(asked.regime, asked.kind, received_at=received_at),
    )
    journal.append(request.pk, "request.opened", by=by, at=now, about=request.pk, record=record, kind=asked.kind)
    return request


def write_paper(writer: Writer, paper: dict[str, Any]) -> Record:
    """Keep what a request says, so that it can be found by its reference."""
    lookups = [reference_key(reference)] if (reference := paper.get("reference")) else []
    return writer.keep_paper("request", paper, lookups=lookups)


@action
def verify_identity(*, request_id: UUID, method: str, by: Actor) -> PrivacyRequest:
    with handle(request_id, by) as handling:
        handling.require_open()
        handling.request.verified_at, handling.request.verified_by = handling.now, by
        handling.note("request.identity_verified", method=method)
        return handling.request


@action
def acknowledge_request(*, request_id: UUID, by: Actor) -> PrivacyRequest:
    """Record that the person has been told that their request arrived. Only the first time counts."""
    with handle(request_id, by) as handling:
        if not handling.request.acknowledged_at:
            handling.request.acknowledged_at = handling.now
            handling.note("request.receipt_confirmed")
        return handling.request


@action
def set_purposes(*, request_id: UUID, purposes: Sequence[str], by: Actor) -> PrivacyRequest:
    """Say what an objection is to. With no purposes, it is to every use."""
    chosen = sorted(set(validate(Purposes, {"purposes": purposes}).purposes))
    with handle(request_id, by) as handling:
        handling.require_open()
        if handling.request.kind != RequestKind.OBJECTION:
            raise Conflict("Only an objection has purposes.", code="not_objection")
        handling.request.purposes = chosen
        handling.note("request.purposes_changed")
        return handling.request


@action
def extend_request(*, request_id: UUID, reason: str, by: Actor) -> PrivacyRequest:
    with handle(request_id, by) as handling:
        request = handling.request
        if not deadlines.is_extendable(request.regime, request.kind):
            raise Conflict("The CCPA allows no more time for a restriction or an objection.", code="not_extendable")
        if request.finished_at or request.extended_at or request.due_at <= handling.now:
            detail = "A request can be extended once, while it is unfinished and before it falls due."
            raise Conflict(detail, code="not_extendable")
        request.extended_at = handling.now
        received_at = request.received_at.astimezone(deadlines.zone_named(request.time_zone))
        request.due_at = deadlines.due_at(Regime(request.regime), request.kind, received_at=received_at, extended=True)
        handling.note("request.extended", reason=reason)
        return request


@action
def reject_request(*, request_id: UUID, reason: str, by: Actor) -> PrivacyRequest:
    with handle(request_id, by) as handling:
        handling.require_open()
        handling.note("request.rejected", reason=reason)
        finish(handling.request, RequestStatus.REJECTED, now=handling.now)
        return handling.request


@action
def lift_restriction(*, request_id: UUID, reason: str, by: Actor) -> PrivacyRequest:
    lock_names([destruction.HOLD_LOCK])
    with handle(request_id, by) as handling:
        request, now = handling.request, handling.now
        liftable = request.kind in (RequestKind.RESTRICTION, RequestKind.OBJECTION)
        if not liftable or not request.executed_at or request.lifted_at:
            raise Conflict("Only a restriction or an objection that is in force can be lifted.", code="not_restricted")
        request.lifted_at = now
        handling.note("request.lifted", reason=reason)
        if not request.finished_at:
            finish(request, RequestStatus.DONE, now=now)
        if request.acts_as == RequestKind.OBJECTION:
            record_objection(request, now=now)
            return request
        request.save()
        restrictions.release(request.subjects, now=now)
        ledger.append_after_commit(
            "subject.unrestricted",
            at=now,
            request=request.pk,
            subjects=ledger_subjects(request),
            others_remain=restrictions_in_force().filter(subjects__overlap=request.subjects).exists(),
        )
        return request


def finish(request: PrivacyRequest, status: RequestStatus, *, now: datetime) -> None:
    request.status, request.finished_at = status, now
    request.undecided_subjects, request.undecided_records, request.dismissed = [], [], []
    set_closed(request.folder, now, now=now)
    journal.append(request.pk, "request.finished", by=None, at=now, about=request.pk, status=status)
    announce_finished(request, now=now)


def ledger_subjects(request: PrivacyRequest) -> list[list[int | str]]:
    return [list(row) for row in Subject.objects.filter(pk__in=request.subjects).values_list("pk", "key")]
