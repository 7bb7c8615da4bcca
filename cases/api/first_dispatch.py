"""Proposing and dispatching in one request."""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import Q

from cases.actions import first_dispatch
from cases.actions.first_dispatch import AlreadyProposed, BlockedProposal
from cases.api.attempts import Permission, replay_permission, show_permission
from cases.api.proposals import ProposalRequest
from cases.models import Attempt, Outcome, Proposal
from cases.queries import cases, recovery
from cases.queries.case_state import CaseState
from cases.queries.schemas import OutcomeView
from core.api.endpoint import Known
from core.api.problems import BlockerDetails
from core.api.routes import Routes
from core.db import clock
from core.errors import Blocker
from core.models import Actor
from core.rules.roles import WORKERS
from core.rules.types import Reply, Text
from retention.queries.access import Reader

routes = Routes("Attempts", scoped=True)


class FirstDispatchRequest(ProposalRequest):
    description: Text | None = None
    """Of the outcome, if the case does not have it yet. By default, the action."""


class FirstDispatch(Reply):
    proposal: UUID | None
    """The proposal that this request made. Null if the outcome already had one."""
    permission: Permission | None
    blockers: list[BlockerDetails]
    """What stopped the dispatch. A replay has none: see the outcome's."""
    outcome: OutcomeView | None
    """Given when there is no permission."""


def show_first_dispatch(result: Attempt | BlockedProposal | AlreadyProposed, by: Actor) -> FirstDispatch:
    if isinstance(result, Attempt):
        return _permitted(result, show_permission(result, by))
    if isinstance(result, BlockedProposal):
        return _not_permitted(result.proposal, by, result.blockers)
    return _not_permitted(result.outcome, by)


def replay_first_dispatch(row: Attempt | Proposal, by: Actor) -> FirstDispatch:
    return _permitted(row, replay_permission(row, by)) if isinstance(row, Attempt) else _not_permitted(row, by)


def _permitted(attempt: Attempt, permission: Permission) -> FirstDispatch:
    return FirstDispatch(proposal=attempt.revision.proposal_id, permission=permission, blockers=[], outcome=None)


def _not_permitted(row: Proposal | Outcome, by: Actor, blockers: Sequence[Blocker] = ()) -> FirstDispatch:
    proposal_id, outcome_id = (row.pk, row.outcome_id) if isinstance(row, Proposal) else (None, row.pk)
    case, reader = cases.load(row.case_id, by), Reader(by, clock.now())
    state = CaseState(case, reader.now, among=Q(pk=outcome_id))
    [outcome] = recovery.read_outcomes(state, [state.histories[outcome_id]], reader)
    return FirstDispatch(proposal=proposal_id, permission=None, blockers=recovery.details(blockers), outcome=outcome)


@routes.post(
    "cases/<uuid:case_id>/dispatch", WORKERS, show=show_first_dispatch, replay=replay_first_dispatch, status=201
)
def propose_and_dispatch(
    by: Actor, case_id: UUID, body: FirstDispatchRequest
) -> Attempt | BlockedProposal | Known[AlreadyProposed]:
    """Propose an outcome's first effect, and ask for permission to send it.

    It adds the outcome if need be. Send only if `permission` is given and says `may_send`. If anything stands in the
    way, the proposal stays and the reply has every blocker. If the outcome already has a proposal, this gives 200
    and changes nothing.
    """
    result = first_dispatch.propose_and_dispatch(
        case_id=case_id, lease=body.lease, asked=body, description=body.description or body.action, by=by
    )
    return Known(result) if isinstance(result, AlreadyProposed) else result
