"""Whether a case is ready for an agent, why one should be woken for it, and which of its approvals have run out."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from cases.models import Approval, Case, GateCheck
from cases.queries.approved_sends import ApprovedSend
from cases.queries.case_state import CaseState
from cases.queries.history import events_of
from cases.queries.outcome_history import OutcomeHistory
from cases.queries.questions import is_answerable
from cases.rules import readiness
from cases.rules.gate import Ruling
from cases.rules.readiness import READY, RESUMED, UNBLOCKED, Happening, Steps
from cases.rules.vocabulary import CaseStatus, Origin

APPROVAL_EXPIRED = "approval.expired"
# Stands for the whole case among what is held.
_CASE = ""


@dataclass(frozen=True)
class Readiness:
    ready: bool
    # What is stopped now, or was at an earlier check and has yet to be announced.
    held: list[str]
    # Why to wake an agent now. Empty if there is no need, or a worker has the lease.
    reasons: list[str]
    # Those of `held` that are no longer stopped.
    freed: list[str]


def only_ready(cases: QuerySet[Case], now: datetime, *, ready: bool = True) -> QuerySet[Case]:
    """The cases in which an agent could take a step now, or all the others."""
    unleased = Q(lease_expires_at__isnull=True) | Q(lease_expires_at__lte=now)
    condition = Q(unleased, status=CaseStatus.OPEN, pk__in=GateCheck.objects.filter(ready=True).values("pk"))
    return cases.filter(condition if ready else ~condition)


def readiness_of(state: CaseState, ruling: Ruling, sends: list[ApprovedSend], were_held: Collection[str]) -> Readiness:
    case = state.case
    if case.origin != Origin.LIVE:
        return Readiness(False, [], [], [])
    steps = _steps(state, ruling, sends)
    marks = {history.outcome.key: _mark(history) for history in state.histories.values()}
    held = {marks[key] for key in steps.held} | (set() if ruling.allows_lease else {_CASE})
    freed = {*(marks[key] for key in steps.open), *([_CASE] if steps.ready else [])}.intersection(were_held)
    reasons: set[str] = set()
    if steps.ready and not case.leased_to(state.now):
        reasons = readiness.reasons_in(_happenings(case), steps) or ({UNBLOCKED} if freed else set())
    return Readiness(steps.ready, sorted(held | freed), sorted(reasons), sorted(freed))


def newly_expired(state: CaseState) -> list[tuple[OutcomeHistory, Approval]]:
    """Approvals that ran out before their effect was sent, and that the journal does not yet say have."""
    expired = [
        (history, approval)
        for history in state.histories.values()
        for approval in history.approvals
        if approval.expires_at <= (approval.ended_at or state.now) and state.outcome_facts(history).awaits_attempt
    ]
    if not expired:
        return []
    noted = set(events_of(state.case.pk).filter(type=APPROVAL_EXPIRED).values_list("data__approval", flat=True))
    return [(history, approval) for history, approval in expired if str(approval.pk) not in noted]


def _steps(state: CaseState, ruling: Ruling, sends: list[ApprovedSend]) -> Steps:
    ours = {send.key for send in sends if not (send.spent or send.blockers)}
    # Casekeep sent these, and has no way to verify them.
    theirs = {
        history.outcome.key
        for history in state.histories.values()
        if history.proposal and history.attempts and history.attempts[-1].brokered
        if not history.proposal.current.destination.reads_back
    }
    steps = readiness.steps_in(ruling, left_to_casekeep=ours, left_to_worker=theirs)
    if steps.ready or not state.case.questions.filter(is_answerable(state.now), for_people=False).exists():
        return steps
    return readiness.steps_in(ruling, left_to_casekeep=ours, left_to_worker=theirs, asked=True)


def _mark(history: OutcomeHistory) -> str:
    """Names an outcome as its worker left it. Once a worker has moved it on, its being free is no news."""
    current = history.proposal.current if history.proposal else None
    revision = current.number if current and not current.withdrawn_at else 0
    return f"{history.outcome.pk} {revision} {len(history.attempts)}"


def _happenings(case: Case) -> Iterator[Happening]:
    events = events_of(case.pk)
    caught_up = events.filter(Q(type=READY) | Q(type=RESUMED, data__has_key="fence", actor__is_agent=True))
    start = Coalesce(Subquery(caught_up.order_by("-number").values("number")[:1]), 0)
    since = events.filter(number__gte=start, type__in=readiness.EVENTS).order_by("number")
    for type, data, by, by_agent in since.values_list("type", "data", "actor", "actor__is_agent"):
        yield Happening(type, data, by, bool(by_agent))
