"""Proposals, and reviewers' decisions on them."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest

from cases.actions import bulk_decisions, decisions, proposals, withdrawals
from cases.api.work import Leased
from cases.models import Approval, Proposal, Refusal, Revision
from cases.queries import cases
from cases.queries.proposals import read_proposal, read_revisions, view_approval, view_edit_for_colleague, view_refusal
from cases.queries.review import unrecallable_attempts, unrecalled_by
from cases.queries.schemas import ApprovalView, ProposalView, RefusalView, RevisionView
from cases.rules.inputs import BulkDecision, NewProposal
from cases.rules.policy import Amount
from core.api.endpoint import Known
from core.api.routes import Routes
from core.db import clock
from core.errors import Blocked
from core.models import Actor
from core.rules.roles import READERS, REVIEWERS, WORKERS
from core.rules.types import Count, Flag, Reason, Reply, Request, Text, Time
from retention.queries.access import Reader

routes = Routes("Proposals", scoped=True)

# A Python client that says no more of itself than this calls its function with the arguments that it proposed.
_AGENT_WITHOUT_EDITS = "casekeep-client"


class ProposalRequest(NewProposal, Leased):
    pass


class ApprovalRequest(Request):
    revision: Count
    expires_at: Time | None = None
    """It is brought forward if it is later than the policy allows."""
    allow_repeat: Flag = False
    amount: Amount | None = None
    """To approve less than was proposed. That makes the next revision, and approves it.

    If the arguments may still hold the full amount, it goes back to the worker with this as its ceiling: 409.
    """
    arguments: Any = None
    """All the arguments, as they should be sent. If they differ, that makes the next revision.

    It counts as your approval only if every changed argument is `editable`. Otherwise its status is `needs_colleague`.
    """
    overrule_decline: Flag = False
    """To approve a proposal that was declined."""


class WithdrawalRequest(Leased):
    reason: Text | None = None


class DecisionResult(Reply):
    id: UUID
    done: bool
    code: str | None
    """Why it was left out: its first blocker's code, or else the error's."""
    detail: str | None


class DecisionResults(Reply):
    results: list[DecisionResult]


class ChangesRequest(Reason):
    revision: Count


class RefusalRequest(ChangesRequest):
    expires_at: Time | None = None
    """By default, 30 days after the case closes."""


class ProposalHistory(ProposalView):
    revisions: list[RevisionView]


class Revocation(ProposalView):
    unrecalled: list[UUID]
    """Attempts whose permission was already given, and which are not settled."""


class RefusalMade(RefusalView):
    unrecalled: list[UUID]


def show_proposal(proposal: Proposal, by: Actor) -> ProposalView:
    return read_proposal(cases.load(proposal.case_id, by), proposal.pk, Reader(by, clock.now()))


def show_revocation(proposal: Proposal, by: Actor) -> Revocation:
    unrecalled = unrecallable_attempts().filter(outcome__proposal=proposal).values_list("pk", flat=True)
    return Revocation(**dict(show_proposal(proposal, by)), unrecalled=list(unrecalled))


def show_approval(approval: Approval | Revision, by: Actor) -> ApprovalView:
    if isinstance(approval, Revision):
        return view_edit_for_colleague(approval, by, clock.now())
    return view_approval(approval, approval.revision.number, clock.now())


def show_refusal(refusal: Refusal, by: Actor) -> RefusalMade:
    now = clock.now()
    view = view_refusal(refusal, Reader(by, now).read_many([refusal.reason_id]), now)
    return RefusalMade(**dict(view), unrecalled=list(unrecalled_by(refusal, by).values_list("pk", flat=True)))


@routes.post("cases/<uuid:case_id>/proposals", WORKERS, show=show_proposal, status=201)
def propose(by: Actor, case_id: UUID, body: ProposalRequest, request: HttpRequest) -> Proposal | Known[Proposal]:
    """Propose an effect for an outcome.

    Proposing again with other fields makes the next revision. With the same fields it gives 200 and changes nothing,
    and a reviewer's edit stands.
    """
    applies_edits = request.headers.get("User-Agent") != _AGENT_WITHOUT_EDITS
    proposal, revised = proposals.propose(
        case_id=case_id, lease=body.lease, asked=body, by=by, applies_edits=applies_edits
    )
    return proposal if revised else Known(proposal)


@routes.get("proposals/<uuid:proposal_id>", READERS)
def read_one_proposal(by: Actor, proposal_id: UUID) -> ProposalHistory:
    """Read a proposal, with all its revisions."""
    case, reader = cases.load(cases.case_id_of(Proposal, proposal_id), by), Reader(by, clock.now())
    current = read_proposal(case, proposal_id, reader)
    return ProposalHistory(**dict(current), revisions=read_revisions(case, proposal_id, reader))


@routes.post("proposals/<uuid:proposal_id>/approve", REVIEWERS, show=show_approval, status=201)
def approve(by: Actor, proposal_id: UUID, body: ApprovalRequest) -> Approval | Revision | Blocked:
    """Approve one revision.

    Nobody approves their own proposal, or one from an agent that they operate.
    """
    return decisions.approve(proposal_id=proposal_id, by=by, **dict(body))


@routes.post("proposals/<uuid:proposal_id>/request-changes", REVIEWERS, show=show_proposal)
def request_changes(by: Actor, proposal_id: UUID, body: ChangesRequest) -> Proposal:
    """Send a proposal back to the worker."""
    return decisions.request_changes(proposal_id=proposal_id, by=by, **dict(body))


@routes.post("proposals/<uuid:proposal_id>/decline", REVIEWERS, show=show_proposal, status=201)
def decline(by: Actor, proposal_id: UUID, body: ChangesRequest) -> Proposal:
    """Decline this proposal alone.

    The worker may propose something else, which then needs an approval.
    """
    return decisions.decline(proposal_id=proposal_id, by=by, **dict(body))


@routes.post("proposals/decide", REVIEWERS)
def decide_many(by: Actor, body: BulkDecision) -> DecisionResults:
    """Approve or decline many proposals.

    Each is decided by itself, under the rules for one. One that has changed or met an objection is left out.
    """
    decided = bulk_decisions.decide_many(asked=body, by=by)
    return DecisionResults(results=[DecisionResult(**vars(each)) for each in decided])


@routes.post("proposals/<uuid:proposal_id>/withdraw", WORKERS, show=show_proposal)
def withdraw(by: Actor, proposal_id: UUID, body: WithdrawalRequest) -> Proposal:
    """Take back a proposal that has not been sent.

    It leaves the inbox, and its approvals end.
    """
    return withdrawals.withdraw_proposal(proposal_id=proposal_id, by=by, **dict(body))


@routes.post("proposals/<uuid:proposal_id>/refuse", REVIEWERS, show=show_refusal, status=201)
def refuse(by: Actor, proposal_id: UUID, body: RefusalRequest) -> Refusal:
    """Refuse a proposal.

    This also blocks those for the same action and subject: later ones in its case, and all unsent ones in any other.
    """
    return decisions.refuse(proposal_id=proposal_id, by=by, **dict(body))


@routes.post("proposals/<uuid:proposal_id>/revoke", REVIEWERS, show=show_revocation)
def revoke(by: Actor, proposal_id: UUID, body: Reason) -> Proposal:
    """Take back a proposal's authority."""
    return decisions.revoke(proposal_id=proposal_id, reason=body.reason, by=by)


@routes.post("refusals/<uuid:refusal_id>/lift", REVIEWERS, show=show_refusal)
def lift_refusal(by: Actor, refusal_id: UUID, body: Reason) -> Refusal:
    """Lift a refusal.

    This approves nothing.
    """
    return decisions.lift_refusal(refusal_id=refusal_id, reason=body.reason, by=by)
