"""Carrying a privacy request out, as its plan says."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from django.db.models import Exists, OuterRef

from core import jobs, ledger
from core.db import clock
from core.db.transactions import action
from core.errors import Blocked, Blocker, Conflict, Invalid
from core.models import Actor
from retention.actions.objection_ledger import record_objection
from retention.actions.requests import finish, handle, ledger_subjects
from retention.actions.restrictions import restrict
from retention.actions.sql import lock_rows
from retention.actions.subjects import rows_of_person, tag, untag
from retention.models import Edge, Folder, PrivacyRequest, Record, Subject
from retention.queries import copies, lineage
from retention.queries.plans import Plan
from retention.queries.requests import about, identifiers_of, without_papers
from retention.queries.subjects import main_rows, with_similar
from retention.rules.vocabulary import RequestKind, RequestStatus

_STAFF = "privacy staff"
_UNVERIFIED = Blocker(
    "identity_unverified", "Nobody has checked who made this request.", "Verify their identity first.", _STAFF
)
_UNCHECKED = Blocker(
    "records_unchecked",
    "Records have come within this request since it was checked, and may hold other people's data.",
    "Check it again first.",
    _STAFF,
)


@action
def execute_request(
    *, request_id: UUID, by: Actor, also: Sequence[UUID] = (), preview: str | None = None, before_access: bool = False
) -> PrivacyRequest:
    """Carry out a verified request. Executing it twice does nothing more.

    `also` names records that are about the subject though nobody had said so. `preview` is the digest of the plan
    that `by` saw. With `before_access`, an erasure does not wait for the subject's open access requests.
    """
    with handle(request_id, by) as handling:
        request = handling.request
        if request.executed_at:
            return request
        handling.require_open()
        if not request.verified_at:
            raise Blocked([_UNVERIFIED])
        if without_papers(Record.objects.filter(pk__in=also)).count() < len(set(also)):
            raise Invalid({"also": "One of these is not a case's record. Choose from the preview's matches."})
        plan = locked_plan(request, also=also, preview=preview)
        unanswered = [] if before_access else [each for each in plan.access_requests if not each.executed_at]
        blockers = [_access_first(each) for each in unanswered]
        if (preview is None or request.acts_as == RequestKind.ACCESS) and plan.unchecked.exists():
            blockers.append(_UNCHECKED)
        if blockers:
            raise Blocked(blockers)
        handling.note("request.executed")
        carry_out(plan, by=by)
        return request


def locked_plan(request: PrivacyRequest, *, also: Sequence[UUID] = (), preview: str | None = None) -> Plan:
    """The request's plan, with its subjects locked: nothing can be written about them until the transaction ends."""
    if not request.executed_at:
        rows_of_person(identifiers_of(request))
    # In one statement, with all that a decision could add, so that they are locked in the order of their keys.
    reach = [*Plan(request, clock.now()).subjects, *request.undecided_subjects]
    lock_rows(Subject.objects.filter(pk__in=with_similar(reach)))
    return require_previewed(Plan(request, clock.now(), also), preview)


def require_previewed(plan: Plan, preview: str | None) -> Plan:
    if preview is not None and preview != plan.digest:
        detail = "What this request would do has changed since that preview, so nothing was done. Preview it again."
        raise Conflict(detail, code="stale_preview")
    return plan


def carry_out(plan: Plan, *, by: Actor) -> None:
    """Apply a plan. For a request that has run, that is what staff have decided since. The caller saves it."""
    request, now, follow_up = plan.request, plan.now, plan.request.executed_at is not None
    # The plan reads the request, so it is worked out before the request changes.
    records = plan.records.exclude(subjects__overlap=request.subjects) if follow_up else plan.records
    count, subjects, added, spared = records.count(), plan.subjects, plan.added, plan.spared
    checked = list(plan.candidates.values_list("pk", flat=True)) if request.acts_as == RequestKind.ACCESS else None
    if not follow_up:
        note_mentions(plan)
    request.undecided_subjects, request.undecided_records = plan.undecided_subjects, plan.undecided_records
    request.subjects, request.checked, request.withheld = subjects, checked, plan.withheld
    if follow_up:
        request.records += count
    else:
        request.executed_at, request.executed_by, request.records = now, by, count
    if request.acts_as in (RequestKind.ACCESS, RequestKind.RECTIFICATION):
        conclude(request, now=now)
        return
    if added:
        tag(lineage.kin(records=added), main_rows(subjects))
    if request.acts_as == RequestKind.OBJECTION:
        record_objection(request, now=now, records=added)
        conclude(request, now=now)
        return
    untag(Record.objects.filter(pk__any=spared), subjects)
    restrict(subjects, erasing=request.acts_as == RequestKind.ERASURE, at=now, now=now)
    request.status = RequestStatus.RUNNING
    jobs.wake("propagation")
    _write_to_ledger(request, now, follow_up=follow_up)


def note_mentions(plan: Plan) -> None:
    """Keep what the certificate will say of untagged mentions, while the request still has identifiers to look for."""
    if plan.identifiers:
        plan.request.mentions_left, plan.request.unscanned = plan.untagged.certain, plan.untagged.unscanned


def conclude(request: PrivacyRequest, *, now: datetime) -> None:
    """Finish a request that destroys and restricts nothing, or mark it partial while it waits for staff or a holder."""
    awaits_holders = request.acts_as == RequestKind.OBJECTION and copies.waiting_for(request).exists()
    if request.undecided_subjects or awaits_holders:
        request.status = RequestStatus.PARTIAL
    else:
        finish(request, RequestStatus.DONE, now=now)


def _access_first(other: PrivacyRequest) -> Blocker:
    return Blocker(
        "access_request_open",
        f"Their access request {other.pk} is still open, and this erasure would leave nothing to answer it with.",
        "Release and download its package first, or reject it. To erase first, execute with before_access.",
        _STAFF,
    )


def _write_to_ledger(request: PrivacyRequest, now: datetime, *, follow_up: bool) -> None:
    """A backup may be older than any of these tags, so the entry says where they all are."""
    subjects = request.subjects
    folders = Folder.objects.filter(subjects__overlap=subjects)
    tagged_parent = Edge.objects.filter(child=OuterRef("pk"), parent__in=about(subjects))
    elsewhere = about(subjects).exclude(folder__subjects__overlap=subjects).filter(~Exists(tagged_parent))
    records = list(elsewhere.values_list("pk", flat=True))
    shared = list(folders.exclude(subjects__contained_by=subjects).values_list("pk", flat=True))
    spared = lineage.kin(records=records, folders=shared).exclude(subjects__overlap=subjects)
    ledger.append(
        "subject.erased" if request.acts_as == RequestKind.ERASURE else "subject.restricted",
        at=now,
        request=request.pk,
        subjects=ledger_subjects(request),
        family=Subject.objects.get(pk=main_rows(subjects)[-1]).family,
        families=[list(row) for row in Subject.objects.filter(pk__in=subjects).values_list("pk", "family") if row[1]],
        folders=list(folders.values_list("pk", flat=True)),
        records=records,
        spared=list(spared.values_list("pk", flat=True)),
        undecided_subjects=list(
            Subject.objects.filter(pk__in=request.undecided_subjects).values_list("key", flat=True)
        ),
        undecided_records=request.undecided_records,
        follow_up=follow_up,
    )
