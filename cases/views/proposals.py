"""Reviewing a proposal, revoking its authority, and lifting a refusal."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.utils import dateformat, timezone

from cases.actions import decisions
from cases.forms.decisions import CHANGES, REFUSE, ReviewForm
from cases.forms.fields import ReasonForm
from cases.models import Proposal, Refusal
from cases.queries import review
from cases.queries.cases import case_id_of
from cases.queries.proposals import read_revisions, view_refusal
from cases.queries.shapes import AttemptView, ProposalView, RevisionView
from cases.rules import money
from cases.rules.vocabulary import ProposalStatus
from cases.views.sight import CASE_READERS, Sight
from core.pages import PageRequest, page, posted, submit
from core.rules.roles import Role

_BOUND = ("action", "subject", "destination", "amount", "currency", "arguments", "target_version")
_PAST_DECIDING = {
    ProposalStatus.DISPATCHED: "It has been dispatched, so there is nothing left to approve.",
    ProposalStatus.DONE: "It is done.",
    ProposalStatus.WITHDRAWN: "It was withdrawn: its case has ended, or its outcome was dropped.",
    ProposalStatus.REFUSED: "A refusal is in force. It must be lifted before anyone can approve this.",
}


@page(*CASE_READERS)
def review_proposal(request: PageRequest, proposal_id: UUID) -> HttpResponse:
    sight, row, proposal = _load(request, proposal_id)
    barred = _why_not_approve(sight, row, proposal)
    form = ReviewForm(posted(request), proposal, may_approve=not barred or request.method == "POST")
    if form.is_bound:
        request.user.require(Role.REVIEWER)
    if done := submit(form, lambda: _decide(sight, proposal, form.cleaned_data), showing=proposal.revision):
        return sight.done(done.value)

    revisions = read_revisions(sight.case, proposal_id, sight.reader)
    seen = form.cleaned_data.get("revision") if form.is_bound else None
    compared = seen if seen and 0 < seen < proposal.revision else proposal.revision - 1
    earlier = next((each for each in revisions if each.revision == compared), None)
    return sight.render(
        "cases/proposal.html",
        form=form,
        record=sight.record,
        outcome=sight.outcome(proposal.outcome),
        proposal=proposal,
        rule=sight.case.workflow.policy.rule_for(proposal.action),
        barred=barred,
        settled=_PAST_DECIDING.get(proposal.status),
        earlier=earlier,
        before=_bound(earlier) if earlier else None,
        after=_bound(proposal),
        grants=[each for each in review.grants_in(sight.case, sight.reader) if each.outcome == proposal.outcome],
        refusals=review.refusals_like(sight.case, row.current, sight.reader),
    )


@page(Role.REVIEWER)
def revoke(request: PageRequest, proposal_id: UUID) -> HttpResponse:
    sight, _, proposal = _load(request, proposal_id)
    form = ReasonForm(posted(request))
    done = submit(form, lambda: decisions.revoke(proposal_id=proposal_id, by=request.user, **form.cleaned_data))
    unrecalled = _unrecalled(sight, proposal)
    if done:
        warning = " A permission that was already given could not be recalled." if unrecalled else ""
        return sight.done(f"You revoked the authority for “{proposal.outcome}”.{warning}")
    return sight.render(
        "cases/decision.html",
        title=f"Revoke the authority for “{proposal.outcome}”",
        effects=["Every approval of it ends now.", "Nothing more is sent for it until a reviewer approves it again."],
        unrecalled=unrecalled,
        proposal=proposal,
        form=form,
        submit="Revoke",
        destructive=True,
    )


@page(Role.REVIEWER)
def lift(request: PageRequest, refusal_id: UUID) -> HttpResponse:
    sight = Sight.of(request, case_id_of(Refusal, refusal_id))
    row = Refusal.objects.select_related("by", "revision", "lifted_by").get(pk=refusal_id)
    form = ReasonForm(posted(request))
    if row.lifted_by and form.is_bound:
        form.add_error(None, f"{row.lifted_by.name} has already lifted this refusal, so nothing was done.")
    if submit(form, lambda: decisions.lift_refusal(refusal_id=refusal_id, by=request.user, **form.cleaned_data)):
        return sight.done("You lifted the refusal. That approves nothing.")
    return sight.render(
        "cases/decision.html",
        title="Lift the refusal",
        effects=[
            "It stops blocking this action for this subject, in every case.",
            "The refused proposal goes back for review. The refusal stays in the history.",
        ],
        refusal=view_refusal(row, sight.reader.read_many([row.reason_id]), sight.reader.now),
        form=form,
        submit="Lift the refusal",
    )


def _load(request: PageRequest, proposal_id: UUID) -> tuple[Sight, Proposal, ProposalView]:
    sight = Sight.of(request, case_id_of(Proposal, proposal_id))
    row = Proposal.objects.select_related("outcome", "current__record").get(pk=proposal_id)
    proposal = sight.outcome(row.outcome.key).proposal
    assert proposal is not None
    return sight, row, proposal


def _why_not_approve(sight: Sight, row: Proposal, proposal: ProposalView) -> str | None:
    if decisions.has_a_hand_in(row, sight.reader.by):
        return "You, or an agent that you operate, proposed it. Ask a colleague."
    if proposal.subject is None:
        return "Its fields are erased or withheld from you, and nobody approves what they cannot read."
    return None


def _bound(revision: RevisionView) -> dict[str, Any]:
    return {name: getattr(revision, name) for name in _BOUND}


def _decide(sight: Sight, proposal: ProposalView, typed: dict[str, Any]) -> str:
    """Do it, and return the receipt."""
    key = proposal.outcome
    which = {"proposal_id": proposal.id, "revision": typed["revision"], "by": sight.reader.by}
    if typed["decision"] == CHANGES:
        decisions.request_changes(**which, reason=typed["reason"])
        return f"You asked for changes to “{key}”."
    if typed["decision"] == REFUSE:
        decisions.refuse(**which, reason=typed["reason"], expires_at=typed["refused_until"])
        sent = _unrecalled(sight, proposal)
        return f"You refused “{key}”." + (" It had already been dispatched, and cannot be recalled." if sent else "")
    approval = decisions.approve(
        **which,
        expires_at=typed["expires_at"],
        allow_repeat=typed.get("allow_repeat", False),
        amount=typed.get("amount"),
    )
    revision = approval.revision
    amount = "" if revision.amount is None else f" for {money.spoken(revision.amount, revision.currency)}"
    until = dateformat.format(timezone.localtime(approval.expires_at), "j M Y, H:i T")
    return f"You approved revision {revision.number} of “{key}”{amount}, until {until}."


def _unrecalled(sight: Sight, proposal: ProposalView) -> list[AttemptView]:
    return review.unsettled_among(review.beyond_recall().filter(outcome__proposal=proposal.id), sight.reader)
