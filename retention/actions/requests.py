"""A privacy request, from its receipt to carrying it out."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from core import clock, jobs, journal, ledger
from core.errors import Blocked, Blocker, Conflict, Invalid
from core.models import Actor
from core.transactions import action, lock_names
from retention.actions import destroying
from retention.actions.folders import set_closed
from retention.actions.notices import notify
from retention.actions.store import Writer
from retention.actions.subjects import rows_of, tag
from retention.models import Folder, PrivacyRequest, Record, Subject
from retention.queries import lineage, packages
from retention.queries.access import about_a_restricted_subject
from retention.queries.changes import seal_on
from retention.queries.requests import earlier_versions, load, records_about, require_desk
from retention.rules import deadlines
from retention.rules.inputs import NewRequest
from retention.rules.vocabulary import REASON, Cause, Obstacle, Regime, RequestKind, RequestStatus

_UNVERIFIED = Blocker(
    "identity_unverified", "Nobody has checked who made this request.", "Verify their identity first.", "privacy staff"
)


@dataclass(frozen=True)
class _Handling:
    request: PrivacyRequest
    by: Actor
    now: datetime

    def require_open(self) -> None:
        if self.request.status != RequestStatus.OPEN:
            raise Conflict(f"This request is {self.request.status}, so that cannot be done now.", code="not_open")

    def note(self, event: str, **said: str) -> None:
        record = Writer(self.request.folder, self.by, self.now).keep_paper(REASON, said) if said else None
        journal.append(self.request.pk, event, by=self.by, at=self.now, about=self.request.pk, record=record)


@contextmanager
def _handling(request_id: UUID, by: Actor) -> Iterator[_Handling]:
    require_desk(by)
    list(PrivacyRequest.objects.filter(pk=request_id).select_for_update(no_key=True).values("pk"))
    request = load(request_id, by)
    yield _Handling(request, by, clock.now())
    request.save()
    # Another request has erased its subject, and will not come back for what was written here since.
    if request.finished_at and seal_on(request.folder.subjects).erased:
        destroying.sentence(request.folder.records.filter(destroyed_at=None), Cause.ERASURE, by=by)


@action
def open_request(*, asked: NewRequest, by: Actor) -> PrivacyRequest:
    require_desk(by)
    now = clock.now()
    received_at = asked.received_at or now
    if received_at > now:
        raise Invalid({"received_at": "This is in the future. Give the time at which the request arrived."})
    subjects = rows_of(asked.subject)
    folder = Folder.objects.create(kind="request", subjects=subjects[-1:])
    record = Writer(folder, by, now).keep_paper("request", {"subject": asked.subject, "note": asked.note})
    request = PrivacyRequest.objects.create(
        id=folder.pk,
        folder=folder,
        record=record,
        subjects=subjects,
        kind=asked.kind,
        regime=asked.regime,
        opened_by=by,
        opened_at=now,
        received_at=received_at,
        due_at=deadlines.due_at(asked.regime, received_at=received_at),
    )
    journal.append(request.pk, "request.opened", by=by, at=now, about=request.pk, record=record, kind=asked.kind)
    return request


@action
def verify_identity(*, request_id: UUID, method: str, by: Actor) -> PrivacyRequest:
    with _handling(request_id, by) as handling:
        handling.require_open()
        handling.request.verified_at, handling.request.verified_by = handling.now, by
        handling.note("request.identity_verified", method=method)
        return handling.request


@action
def extend_request(*, request_id: UUID, reason: str, by: Actor) -> PrivacyRequest:
    with _handling(request_id, by) as handling:
        request = handling.request
        if request.finished_at or request.extended_at or request.due_at <= handling.now:
            detail = "A request can be extended once, while it is unfinished and before it falls due."
            raise Conflict(detail, code="not_extendable")
        request.extended_at = handling.now
        request.due_at = deadlines.due_at(Regime(request.regime), received_at=request.received_at, extended=True)
        handling.note("request.extended", reason=reason)
        return request


@action
def reject_request(*, request_id: UUID, reason: str, by: Actor) -> PrivacyRequest:
    with _handling(request_id, by) as handling:
        handling.require_open()
        handling.note("request.rejected", reason=reason)
        finish(handling.request, RequestStatus.REJECTED, now=handling.now)
        return handling.request


@action
def leave_out(*, request_id: UUID, records: Sequence[UUID], among: Sequence[UUID] = (), by: Actor) -> PrivacyRequest:
    """Keep `records` out of an access request's package, and put the rest of `among` back in."""
    with _handling(request_id, by) as handling:
        request = handling.request
        if request.kind != RequestKind.ACCESS:
            raise Conflict("Only an access request has a package to leave records out of.", code="not_access")
        if packages.candidates(request).filter(pk__in=records).count() < len(set(records)):
            raise Invalid({"records": "One of these is not in the package. Choose from the subject's records."})
        chosen = sorted((set(request.left_out) - set(among)) | set(records))
        if chosen != request.left_out:
            request.left_out = chosen
            handling.note("request.package_changed")
        return request


@action
def execute_request(*, request_id: UUID, by: Actor, also: Sequence[UUID] = ()) -> PrivacyRequest:
    """`also` names records that are about the subject though nobody had said so. Executing twice does nothing more."""
    with _handling(request_id, by) as handling:
        request, now = handling.request, handling.now
        if request.executed_at:
            return request
        handling.require_open()
        if not request.verified_at:
            raise Blocked([_UNVERIFIED])
        if Record.objects.filter(pk__in=also).count() < len(set(also)):
            raise Invalid({"also": "One of these is not a record. Choose from the preview's matches."})
        # They may have been erased and come back since this was opened.
        keys = Subject.objects.filter(pk__in=request.subjects).values("key")
        theirs = Subject.objects.filter(key__in=keys).order_by("pk").select_for_update(no_key=True)
        request.subjects = list(theirs.values_list("pk", flat=True))
        # Whatever was being written about them has now committed, and is older than this.
        now = clock.now()
        also = [*also, *earlier_versions(request)]
        if also:
            tag(lineage.kin(records=also), request.subjects[-1:])
        request.executed_at, request.executed_by, request.records = now, by, records_about(request).count()
        handling.note("request.executed")
        if request.kind in (RequestKind.ACCESS, RequestKind.RECTIFICATION):
            finish(request, RequestStatus.DONE, now=now)
        else:
            _restrict(request, also, now)
        return request


@action
def lift_restriction(*, request_id: UUID, reason: str, by: Actor) -> PrivacyRequest:
    lock_names([destroying.HOLD_LOCK])
    with _handling(request_id, by) as handling:
        request, now = handling.request, handling.now
        if request.kind != RequestKind.RESTRICTION or not request.executed_at or request.lifted_at:
            raise Conflict("Only a restriction that is in force can be lifted.", code="not_restricted")
        request.lifted_at = now
        handling.note("request.lifted", reason=reason)
        if not request.finished_at:
            finish(request, RequestStatus.DONE, now=now)
        others = PrivacyRequest.objects.filter(kind=request.kind, subjects__overlap=request.subjects, lifted_at=None)
        if not others.exclude(pk=request.pk).exclude(executed_at=None).exists():
            Subject.objects.filter(pk__in=request.subjects, erased_at=None).update(restricted_at=None)
            destroying.end_obstacle(Obstacle.RESTRICTION)
            usable = records_about(request).filter(~about_a_restricted_subject(), restricted_at=None, sentence=None)
            notify(usable, "unrestricted", now=now)
            ledger.append_after_commit("subject.unrestricted", at=now, request=request.pk, subjects=_entries(request))
        return request


def finish(request: PrivacyRequest, status: RequestStatus, *, now: datetime) -> None:
    request.status, request.finished_at = status, now
    set_closed(request.folder, now, now=now)
    journal.append(request.pk, "request.finished", by=None, at=now, about=request.pk, status=status)


def _restrict(request: PrivacyRequest, also: Sequence[UUID], now: datetime) -> None:
    """One write stops every record about them from being served. For an erasure, the job then destroys them."""
    erasing = request.kind == RequestKind.ERASURE
    subjects = Subject.objects.filter(pk__in=request.subjects, erased_at=None)
    subjects.filter(restricted_at=None).update(restricted_at=now)
    if erasing:
        subjects.update(erased_at=now)
    request.status = RequestStatus.RUNNING
    jobs.wake("propagation")
    # A backup may be older than the day on which these were tagged.
    folders = list(Folder.objects.filter(subjects__overlap=request.subjects).values_list("pk", flat=True))
    ledger.append(
        "subject.erased" if erasing else "subject.restricted",
        at=now,
        request=request.pk,
        subjects=_entries(request),
        folders=folders,
        records=list(also),
    )


def _entries(request: PrivacyRequest) -> list[list[int | str]]:
    return [list(row) for row in Subject.objects.filter(pk__in=request.subjects).values_list("pk", "key")]
