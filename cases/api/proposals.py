"""Proposals, and reviewers' decisions on them."""

from uuid import UUID

from cases.actions import decisions, proposals
from cases.api.work import Leased
from cases.models import Approval, Proposal, Refusal
from cases.queries import cases
from cases.queries.proposals import read_proposal, read_revisions, view_approval, view_refusal
from cases.queries.review import beyond_recall
from cases.queries.shapes import ApprovalView, ProposalView, RefusalView, RevisionView
from cases.rules.inputs import NewProposal
from cases.rules.policy import Amount
from core import clock
from core.api.endpoint import Known
from core.api.routes import Routes
from core.models import Actor
from core.rules.roles import READERS, REVIEWERS, WORKERS
from core.rules.types import Count, Flag, Reason, Request, Time
from retention.queries.access import Reader

routes = Routes("Proposals", scoped=True)


class ProposalRequest(NewProposal, Leased):
    pass


class ApprovalRequest(Request):
    revision: Count
    expires_at: Time | None = None
    """It is brought forward if it is later than the policy allows."""
    allow_repeat: Flag = False
    amount: Amount | None = None
    """To approve less than was proposed. That makes the next revision, and approves it."""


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
    return Revocation(**dict(show_proposal(proposal, by)), unrecalled=_unrecalled(proposal.pk))


def show_approval(approval: Approval, by: Actor) -> ApprovalView:
    return view_approval(approval, approval.revision.number, clock.now())


def show_refusal(refusal: Refusal, by: Actor) -> RefusalMade:
    now = clock.now()
    view = view_refusal(refusal, Reader(by, now).read_many([refusal.reason_id]), now)
    return RefusalMade(**dict(view), unrecalled=_unrecalled(refusal.revision.proposal_id))


def _unrecalled(proposal_id: UUID) -> list[UUID]:
    return list(beyond_recall().filter(outcome__proposal=proposal_id).values_list("pk", flat=True))


@routes.post("cases/<uuid:case_id>/proposals", WORKERS, show=show_proposal, status=201)
def propose(by: Actor, case_id: UUID, body: ProposalRequest) -> Proposal | Known[Proposal]:
    """Propose an effect for an outcome.

    Proposing again with other fields makes the next revision. With the same fields it gives 200 and changes nothing.
    """
    proposal, revised = proposals.propose(case_id=case_id, lease=body.lease, asked=body, by=by)
    return proposal if revised else Known(proposal)


@routes.get("proposals/<uuid:proposal_id>", READERS)
def read_one_proposal(by: Actor, proposal_id: UUID) -> ProposalHistory:
    """Read a proposal, with all its revisions."""
    case, reader = cases.load(cases.case_id_of(Proposal, proposal_id), by), Reader(by, clock.now())
    current = read_proposal(case, proposal_id, reader)
    return ProposalHistory(**dict(current), revisions=read_revisions(case, proposal_id, reader))


@routes.post("proposals/<uuid:proposal_id>/approve", REVIEWERS, show=show_approval, status=201)
def approve(by: Actor, proposal_id: UUID, body: ApprovalRequest) -> Approval:
    """Approve one revision.

    Nobody approves their own proposal, or one from an agent that they operate.
    """
    return decisions.approve(proposal_id=proposal_id, by=by, **dict(body))


@routes.post("proposals/<uuid:proposal_id>/request-changes", REVIEWERS, show=show_proposal)
def request_changes(by: Actor, proposal_id: UUID, body: ChangesRequest) -> Proposal:
    """Send a proposal back to the worker."""
    return decisions.request_changes(proposal_id=proposal_id, by=by, **dict(body))


@routes.post("proposals/<uuid:proposal_id>/refuse", REVIEWERS, show=show_refusal, status=201)
def refuse(by: Actor, proposal_id: UUID, body: RefusalRequest) -> Refusal:
    """Refuse a proposal.

    This also blocks later ones for the same action and subject, in any case.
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
