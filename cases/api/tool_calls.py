"""What a gateway asks before it proposes a call."""

from uuid import UUID

from django.db.models import Q

from cases.actions.proposals import effect_asked
from cases.queries import cases, recovery
from cases.queries.case_state import CaseState
from cases.queries.schemas import OutcomeView
from cases.queries.tool_calls import earlier_proposal
from cases.rules.inputs import ToolCall
from core.api.routes import Routes
from core.db import clock
from core.models import Actor
from core.rules.roles import WORKERS
from core.rules.types import Reply
from retention.queries.access import Reader

routes = Routes("Proposals", scoped=True)


class EarlierCall(Reply):
    outcome: OutcomeView | None
    reference: str | None
    """That of the outcome's case."""


@routes.post("cases/<uuid:case_id>/tool-calls/find", WORKERS)
def find_tool_call(by: Actor, case_id: UUID, body: ToolCall) -> EarlierCall:
    """Find the outcome that a gateway's call already has, in any case of this workflow.

    It is the same call if that was sent with no other write since, or else the same call still unsent.
    This changes nothing.
    """
    case, reader = cases.load(case_id, by), Reader(by, clock.now())
    proposal = earlier_proposal(case, effect_asked(case, body), body.tool_server, reader, by=by)
    if proposal is None:
        return EarlierCall(outcome=None, reference=None)
    state, task = CaseState(proposal.case, reader.now, among=Q(pk=proposal.outcome_id)), proposal.case.task_id
    [outcome] = recovery.read_outcomes(state, [state.histories[proposal.outcome_id]], reader)
    return EarlierCall(outcome=outcome, reference=reader.read_many([task]).text(task, "reference"))
