"""What a person needs to carry on with no server: first, what must not be done."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet

from cases.models import Attempt, Case, Proposal, Revision
from cases.queries import cases
from cases.queries.case_state import CaseState
from cases.queries.clearances import Clearance, Clearances
from cases.queries.hashes import hashes_of
from cases.queries.proposals import view_revision
from cases.queries.recovery import recover
from cases.queries.schemas import OutcomeView, RecoveryRecord, RevisionView
from cases.rules import money
from cases.rules.blockers import DUPLICATE_CODES, Code
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, CaseStatus, Kind, Next, OutcomeStatus, ProposalStatus
from core.models import Actor
from retention.queries.access import Reader, barred_from, case_folders_open_to

BATCH = 100
MAX_MENTIONS = 10

_WHY_NOT_AGAIN = {
    AttemptStatus.SUCCEEDED: "Already done",
    AttemptStatus.ACKNOWLEDGED: "Accepted, not yet verified",
    AttemptStatus.UNKNOWN: "May have happened",
    AttemptStatus.DISPUTED: "Disputed: may have happened",
    AttemptStatus.ABANDONED: "Given up: may have happened",
    AttemptStatus.IN_FLIGHT: "Being sent",
}


@dataclass(frozen=True)
class Ban:
    """Something that must not be done by hand, and why."""

    why: str
    outcome: str
    effect: RevisionView | None
    at: datetime | None = None
    detail: str | None = None


@dataclass(frozen=True)
class Step:
    """An outcome that is still to do, with the approvals that it has."""

    outcome: OutcomeView
    approvers: list[str]
    until: datetime | None
    clearance: Clearance | None
    # The numbers of other cases that propose its action for its subject.
    also_in: list[int]


@dataclass(frozen=True)
class Sheet:
    """One case's part of the outage packet."""

    record: RecoveryRecord
    bans: list[Ban]
    prohibited: list[str]
    permits: list[Step]
    # Not cleared to be done.
    waiting: list[Step]


def open_to(by: Actor) -> QuerySet[Case]:
    return Case.objects.filter(case_folders_open_to(by), status=CaseStatus.OPEN)


def sheets(by: Actor) -> Iterator[Sheet]:
    """A sheet for each open case, and each ended one with a write that may have happened. They are read one by one."""
    clearances = Clearances()
    for case_id in _case_ids():
        case, now = cases.load_unchecked_with_time(case_id)
        shown = not barred_from(case.folder, by)
        cleared = clearances.decide(CaseState(case, now), shown=shown)
        if shown:
            yield _sheet(case, Reader(by, now), cleared)


def _case_ids() -> Iterator[UUID]:
    in_doubt = Attempt.objects.filter(status__in=UNSETTLED, kind=Kind.WRITE, imported=False).values("case")
    listed, last = Case.objects.filter(Q(status=CaseStatus.OPEN) | Q(pk__in=in_doubt)).order_by("number"), 0
    while batch := dict(listed.filter(number__gt=last).values_list("number", "pk")[:BATCH]):
        yield from batch.values()
        last = max(batch)


def _sheet(case: Case, reader: Reader, cleared: dict[str, Clearance]) -> Sheet:
    record, _ = recover(case, reader.by, reader.now)
    bans = [*_sent(case, reader), *_refused(case, record, reader)]
    banned = {ban.outcome for ban in bans}
    permits, waiting = [], []
    for outcome in record.outcomes if record.status == CaseStatus.OPEN else []:
        clearance = _still_good(cleared.get(outcome.key), outcome)
        if clearance and not (clearance.duplicate or clearance.obstacle):
            permits.append(_step(outcome, record, clearance, _also_proposed_in(case, outcome, reader.by)))
        elif outcome.key in banned:
            continue
        elif ban := _ban(outcome, clearance):
            bans.append(ban)
        else:
            waiting.append(_step(outcome, record, clearance, []))
    return Sheet(record, bans, case.all_prohibited_actions(), permits, waiting)


def _still_good(clearance: Clearance | None, outcome: OutcomeView) -> Clearance | None:
    """The clearance, unless the case has changed since it was decided. The case is not locked in between."""
    same = clearance and outcome.proposal and outcome.proposal.revision == clearance.revision
    unblocked = all(each.code == Code.DEPENDENCY_PENDING for each in outcome.blockers)
    return clearance if same and unblocked and outcome.next in (Next.DISPATCH, Next.RETRY_READ, Next.BLOCKED) else None


def _ban(outcome: OutcomeView, clearance: Clearance | None) -> Ban | None:
    key, proposal = outcome.key, outcome.proposal
    own = [blocker for blocker in outcome.blockers if blocker.outcome == key]
    if outcome.status != OutcomeStatus.OPEN:
        why = "Already done" if outcome.status == OutcomeStatus.DONE else "No longer wanted"
        return Ban(why, key, proposal, detail=outcome.description)
    if elsewhere := next((each for each in own if each.code in DUPLICATE_CODES), None):
        return Ban("Repeats another send", key, proposal, detail=elsewhere.message)
    if clearance and clearance.duplicate:
        return Ban("Could be done twice", key, proposal, detail=clearance.duplicate)
    if proposal and proposal.refusals:
        return Ban("Refused", key, proposal, proposal.refusals[0].at)
    if proposal and proposal.declined:
        return Ban("Declined", key, proposal, proposal.declined.at, proposal.declined.reason)
    if proposal and proposal.withdrawn_at:
        return Ban("Withdrawn", key, proposal, proposal.withdrawn_at)
    if any(each.code == Code.ACTION_PROHIBITED for each in own):
        return Ban("Prohibited", key, proposal, detail=outcome.description)
    return None


def _sent(case: Case, reader: Reader) -> Iterator[Ban]:
    """Every write that has not failed, as it was sent: the proposal may have been revised since."""
    writes = case.attempts.filter(kind=Kind.WRITE).select_related("outcome", "revision__by", "revision__lowered_by")
    records = reader.read_as_written(attempt.revision.record_id for attempt in writes.all())
    for attempt in writes.order_by("dispatched_at"):
        if why := _WHY_NOT_AGAIN.get(attempt.status_at(reader.now)):
            effect = view_revision(case, attempt.revision, records)
            real = attempt.amount if attempt.amount_differs else None
            detail = (
                None if real is None else f"Found for {money.format_money(real, attempt.currency)}, not as approved."
            )
            yield Ban(why, attempt.outcome.key, effect, attempt.dispatched_at, detail)


def _refused(case: Case, record: RecoveryRecord, reader: Reader) -> Iterator[Ban]:
    in_force = {refusal.id: refusal for refusal in record.refusals if refusal.in_force}
    related = ("revision__by", "revision__lowered_by", "revision__proposal__outcome")
    rows = list(case.refusals.filter(pk__in=in_force).select_related(*related).order_by("at"))
    records = reader.read_many(row.revision.record_id for row in rows)
    for row in rows:
        effect = view_revision(case, row.revision, records)
        yield Ban("Refused", row.revision.proposal.outcome.key, effect, row.at, in_force[row.pk].reason)


def _step(outcome: OutcomeView, record: RecoveryRecord, clearance: Clearance | None, also_in: list[int]) -> Step:
    proposal = outcome.proposal
    approvals = proposal.approvals if proposal and proposal.status == ProposalStatus.APPROVED else []
    valid = [each for each in approvals if each.status == "valid"]
    ends = [*(each.expires_at for each in valid), record.deadline]
    return Step(outcome, [each.by for each in valid], min(filter(None, ends), default=None), clearance, also_in)


def _also_proposed_in(case: Case, outcome: OutcomeView, by: Actor) -> list[int]:
    revision = Revision.objects.get(current_of__case=case, current_of__outcome__key=outcome.key)
    alike = Proposal.objects.filter(
        current__refusal_key__in=hashes_of(case, revision).refusals, outcome__status=OutcomeStatus.OPEN
    )
    others = open_to(by).filter(pk__in=alike.values("case")).exclude(pk=case.pk)
    return list(others.order_by("number").values_list("number", flat=True)[:MAX_MENTIONS])
