"""Taking an ended case up again. No approval, lease or token comes back."""

from uuid import UUID

from cases.actions.turns import Turn, turn_on
from cases.models import Case
from cases.queries.resting import was_closed_as_idle
from cases.queries.standing import Standing
from cases.rules.vocabulary import CaseStatus, Origin
from core.errors import Conflict
from core.models import Actor
from core.rules.roles import Role
from core.transactions import action
from retention.actions.folders import set_closed
from retention.models import Record


@action
def reopen(*, case_id: UUID, reason: str, by: Actor) -> Case:
    by.require(Role.REVIEWER)
    with turn_on(case_id, by) as turn:
        case = turn.case
        if case.status == CaseStatus.OPEN:
            return case
        if case.origin == Origin.TRANSCRIPT:
            raise Conflict("This case is imported history. Open a new case to do more.", code="imported")
        _reopen(turn, turn.store.write("reason", {"reason": reason}))
        return case


def wake(turn: Turn) -> None:
    """Reopen a thread's case if it was closed only for being idle. What anyone chose to end stays ended."""
    if was_closed_as_idle(turn.case) and not turn.store.seal.restricted:
        _reopen(turn, None)


def _reopen(turn: Turn, reason: Record | None) -> None:
    case = turn.case
    turn.revise(status=CaseStatus.OPEN, ended_at=None, ending=None)
    set_closed(case.folder, None, now=turn.now)
    case.refusals.filter(follows_case=True, expires_at__gt=turn.now).update(expires_at=None)
    standing = Standing(case, turn.now)
    for line in standing.lines.values():
        facts = standing.outcome_facts(line)
        if line.proposal and facts.proposal and facts.awaits_attempt and not facts.proposal.refused_by:
            waits = facts.proposal.rule.approvals or facts.proposal.needs_person
            line.proposal.review_at = turn.now if waits else None
            line.proposal.save(update_fields=["review_at"])
    turn.note("case.reopened", record=reason)
