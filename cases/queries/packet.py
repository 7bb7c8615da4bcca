"""What a person needs to carry on with no server: first, what must not be done."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from django.db.models import QuerySet

from cases.models import Case
from cases.queries import cases
from cases.queries.proposals import view_revision
from cases.queries.recovery import recover
from cases.queries.shapes import OutcomeView, RecoveryRecord, RevisionView
from cases.rules.blockers import Code
from cases.rules.vocabulary import AttemptStatus, CaseStatus, Kind, Next, OutcomeStatus
from core import clock
from core.models import Actor
from retention.queries.access import Reader

BATCH = 100

_WHY_NOT_AGAIN = {
    AttemptStatus.SUCCEEDED: "Already done",
    AttemptStatus.ACKNOWLEDGED: "Accepted, not yet verified",
    AttemptStatus.UNKNOWN: "May have happened",
    AttemptStatus.DISPUTED: "Disputed: may have happened",
    AttemptStatus.ABANDONED: "Given up: may have happened",
    AttemptStatus.IN_FLIGHT: "Being sent",
}
_SENT_ELSEWHERE = {
    Code.EFFECT_DONE,
    Code.EFFECT_UNKNOWN,
    Code.EFFECT_DISPUTED,
    Code.EFFECT_UNVERIFIED,
    Code.EFFECT_IN_FLIGHT,
}


@dataclass(frozen=True)
class Ban:
    why: str
    outcome: str
    effect: RevisionView | None
    at: datetime | None = None
    detail: str | None = None


@dataclass(frozen=True)
class Permit:
    outcome: OutcomeView
    approvers: list[str]
    until: datetime | None


@dataclass(frozen=True)
class Sheet:
    record: RecoveryRecord
    bans: list[Ban]
    prohibited: list[str]
    permits: list[Permit]
    # Still to do, and not cleared to be done.
    waiting: list[OutcomeView]


def open_to(by: Actor) -> QuerySet[Case]:
    return cases.visible_to(by).filter(status=CaseStatus.OPEN)


def sheets(by: Actor) -> Iterator[Sheet]:
    """One case at a time, each as it stands when its turn comes."""
    rows, last = open_to(by).select_related("workflow", "folder__scope", "owner", "lease_holder"), 0
    while numbers := list(rows.filter(number__gt=last).order_by("number").values_list("number", flat=True)[:BATCH]):
        for last in numbers:
            if case := rows.filter(number=last).first():
                yield _sheet(case, Reader(by, clock.now()))


def _sheet(case: Case, reader: Reader) -> Sheet:
    record, _ = recover(case, reader.by, reader.now)
    bans = [*_sent(case, reader), *_refused(case, record, reader)]
    banned = {ban.outcome for ban in bans}
    permits, waiting = [], []
    for outcome in record.outcomes:
        elsewhere = next((each for each in outcome.blockers if each.code in _SENT_ELSEWHERE), None)
        if outcome.next == Next.DISPATCH and not outcome.blockers:
            permits.append(_permit(outcome, record))
        elif outcome.key in banned:
            continue
        elif outcome.status != OutcomeStatus.OPEN:
            why = "Already done" if outcome.status == OutcomeStatus.DONE else "No longer wanted"
            bans.append(Ban(why, outcome.key, outcome.proposal, detail=outcome.description))
        elif elsewhere:
            bans.append(Ban("Repeats another send", outcome.key, outcome.proposal, detail=elsewhere.message))
        elif outcome.proposal and outcome.proposal.refusals:
            bans.append(Ban("Refused", outcome.key, outcome.proposal, outcome.proposal.refusals[0].at))
        elif any(each.code == Code.ACTION_PROHIBITED for each in outcome.blockers):
            bans.append(Ban("Prohibited", outcome.key, outcome.proposal, detail=outcome.description))
        else:
            waiting.append(outcome)
    by_policy = [name for name, rule in case.workflow.policy.actions.items() if rule.prohibited]
    return Sheet(record, bans, list(dict.fromkeys([*record.prohibited_actions, *by_policy])), permits, waiting)


def _sent(case: Case, reader: Reader) -> Iterator[Ban]:
    """Every write that has not failed, as it was sent: the proposal may have been revised since."""
    writes = case.attempts.filter(kind=Kind.WRITE).select_related("outcome", "revision__by", "revision__lowered_by")
    records = reader.read_as_written(attempt.revision.record_id for attempt in writes.all())
    for attempt in writes.order_by("dispatched_at"):
        if why := _WHY_NOT_AGAIN.get(attempt.status_at(reader.now)):
            yield Ban(why, attempt.outcome.key, view_revision(case, attempt.revision, records), attempt.dispatched_at)


def _refused(case: Case, record: RecoveryRecord, reader: Reader) -> Iterator[Ban]:
    in_force = {refusal.id: refusal for refusal in record.refusals if refusal.in_force}
    related = ("revision__by", "revision__lowered_by", "revision__proposal__outcome")
    rows = list(case.refusals.filter(pk__in=in_force).select_related(*related).order_by("at"))
    records = reader.read_many(row.revision.record_id for row in rows)
    for row in rows:
        effect = view_revision(case, row.revision, records)
        yield Ban("Refused", row.revision.proposal.outcome.key, effect, row.at, in_force[row.pk].reason)


def _permit(outcome: OutcomeView, record: RecoveryRecord) -> Permit:
    valid = [each for each in outcome.proposal.approvals if each.status == "valid"] if outcome.proposal else []
    ends = [*(each.expires_at for each in valid), record.deadline]
    return Permit(outcome, [each.by for each in valid], min(filter(None, ends), default=None))
