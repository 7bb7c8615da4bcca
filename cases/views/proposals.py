"""Reviewing a proposal, revoking its authority, and lifting a refusal."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils import dateformat, timezone

from cases.actions import decisions
from cases.forms.decisions import CHANGES, DECLINE, EDIT, REFUSE, ReviewForm
from cases.forms.fields import ReasonForm
from cases.models import Proposal, Refusal, Revision
from cases.queries import review
from cases.queries.cases import case_id_of
from cases.queries.precedents import precedents_of
from cases.queries.proposals import read_revisions, view_refusal
from cases.queries.schemas import AttemptView, ProposalView, RevisionView
from cases.rules import money
from cases.rules.blockers import Code
from cases.rules.brief.structure import Item, ItemKind, Topic
from cases.rules.vocabulary import ProposalStatus
from cases.views.binding import lock_case_of_route, outcome_state
from cases.views.brief import brief_sections
from cases.views.case_page import CASE_READERS, CasePage
from cases.views.policy_sentences import tier_words
from cases.views.steps import Button
from core.errors import Blocked, Conflict
from core.rules.roles import Role
from core.web.binding import digest, form_page, shows
from core.web.display import quantities
from core.web.display.values import label
from core.web.pages import PageRequest, posted

_APPROVED_FIELDS = ("action", "subject", "destination", "amount", "currency", "arguments", "target_version")
_NOTHING_TO_DECIDE = {
    ProposalStatus.DISPATCHED: "It has been sent, so there is nothing left to approve.",
    ProposalStatus.DONE: "It is done.",
    ProposalStatus.WITHDRAWN: "It was withdrawn: its case has ended, or its outcome was dropped.",
    ProposalStatus.REFUSED: "A refusal is in force. It must be lifted before anyone can approve this.",
}
_WITHDRAWN_BY_AGENT = "The agent withdrew it, so there is nothing to decide."
_EVIDENCE_KINDS = {
    *(ItemKind.SUMMARY, ItemKind.FINDING, ItemKind.SOURCE, ItemKind.CONFLICT, ItemKind.OPEN_QUESTION, ItemKind.ANSWER),
    *(ItemKind.DECISION, ItemKind.HANDOFF_NOTE, ItemKind.PINNED_RECORD),
}


@form_page(*CASE_READERS, lock=lock_case_of_route)
def review_proposal(request: PageRequest, proposal_id: UUID) -> HttpResponse:
    """With `queue` in its address, a decision leads to the next item that waits."""
    case_page, row, proposal = _load(request, proposal_id)
    why_not_approve = _why_not_approve(case_page, row, proposal)
    revisions = read_revisions(case_page.case, proposal_id, case_page.reader)
    asked = next(each for each in reversed(revisions) if not (each.lowered_by or each.edited_by))
    form = ReviewForm(
        posted(request), proposal, asked=asked, may_approve=not why_not_approve or request.method == "POST"
    )
    if form.is_bound:
        request.user.require(Role.REVIEWER)
    for_subject, for_people = precedents_of(case_page.case, proposal, case_page.reader)
    sent = (each for each in (*for_subject.rows, *for_people.rows) if each.status)
    paid = {each.id: each.amount for each in sent if each.amount or each.action == proposal.action}
    sends = row.current.destination.send_on_approval
    state = {"Revision": proposal.revision, "Earlier payments": digest(paid), "Sent on approval": sends}
    shown = shows(request, state | outcome_state(case_page, proposal.outcome))
    rename = {"expires_at": "refused_until"} if request.POST.get("decision") == REFUSE else None
    if done := shown.submit(form, lambda: _decide(case_page, proposal, form), rename=rename):
        level, receipt = done.value
        if "queue" in request.GET:
            amount = f", {quantities.money(proposal.amount, proposal.currency or '')}" if proposal.amount else ""
            messages.add_message(request, level, f"{case_page.case}{amount}. {receipt}")
            return redirect("inbox-next")
        messages.add_message(request, level, receipt)
        return redirect("case", case_page.case.pk)

    seen = shown.earlier.get("Revision")
    compared = seen if seen and 0 < seen < proposal.revision else proposal.revision - 1
    earlier = next((each for each in revisions if each.revision == compared), None)
    grants = review.grants_in(case_page.case, case_page.reader)
    rule = case_page.case.workflow.policy.rule_for(proposal.action)
    outcome = case_page.outcome(proposal.outcome)
    # That it awaits a decision goes without saying.
    obvious = {Code.APPROVAL_PENDING} if proposal.status == ProposalStatus.PENDING else set()
    return case_page.render(
        "cases/proposal.html",
        form=form,
        # After a colleague's decline, the same choice would overrule them, which is not what was chosen.
        chosen=None if proposal.declined and shown.earlier != shown.state else form["decision"].value(),
        record=case_page.record,
        outcome=outcome,
        obstacles=[each for each in outcome.blockers if each.code not in obvious],
        proposal=proposal,
        sends_on_approval=sends,
        asked=asked,
        rule=rule,
        tiers=[tier_words(tier) for tier in rule.tiers],
        evidence=_evidence(case_page),
        for_subject=for_subject,
        for_people=for_people,
        why_not_approve=why_not_approve,
        settled=_WITHDRAWN_BY_AGENT if proposal.withdrawn_at else _NOTHING_TO_DECIDE.get(proposal.status),
        earlier=earlier,
        before=_approved_fields(earlier) if earlier else None,
        after=_approved_fields(proposal),
        grants=[each for each in grants if each.outcome == proposal.outcome],
    )


@form_page(Role.REVIEWER, lock=lock_case_of_route)
def revoke(request: PageRequest, proposal_id: UUID) -> HttpResponse:
    case_page, _, proposal = _load(request, proposal_id)
    form = ReasonForm(posted(request))
    shown = shows(request, outcome_state(case_page, proposal.outcome))
    done = shown.submit(form, lambda: decisions.revoke(proposal_id=proposal_id, by=request.user, **form.cleaned_data))
    unrecalled = _unrecalled(case_page, proposal)
    if done:
        warning = " A permission that was already given could not be recalled." if unrecalled else ""
        return case_page.done(f"You revoked the authority for “{proposal.outcome}”.{warning}")
    effects = ["Every approval of it ends now.", "Nothing more is sent for it until a reviewer approves it again."]
    title = f"Revoke the authority for “{proposal.outcome}”"
    return case_page.render_form(
        form, title, "Revoke", effects=effects, unrecalled=unrecalled, proposal=proposal, destructive=True
    )


@form_page(Role.REVIEWER, lock=lock_case_of_route)
def lift(request: PageRequest, refusal_id: UUID) -> HttpResponse:
    case_page = CasePage.of(request, case_id_of(Refusal, refusal_id))
    row = Refusal.objects.select_related("by", "revision", "lifted_by").get(pk=refusal_id)
    form = ReasonForm(posted(request))

    def lift_refusal() -> None:
        if row.lifted_by:
            raise Conflict(f"{row.lifted_by.name} has already lifted this refusal, so nothing was done.")
        decisions.lift_refusal(refusal_id=refusal_id, by=request.user, **form.cleaned_data)

    if shows(request, {"Case": label(case_page.case.status), "Lifted by": row.lifted_by}).submit(form, lift_refusal):
        return case_page.done("You lifted the refusal. That approves nothing.")
    effects = [
        "It stops blocking this action for this subject, in every case.",
        "The refused proposal goes back for review."
        if case_page.is_open
        else "This case has ended, so its proposal is not reviewed again unless the case is reopened.",
        "The refusal stays in the history.",
    ]
    refusal = view_refusal(row, case_page.reader.read_many([row.reason_id]), case_page.reader.now)
    return case_page.render_form(form, "Lift the refusal", "Lift the refusal", effects=effects, refusal=refusal)


def _load(request: PageRequest, proposal_id: UUID) -> tuple[CasePage, Proposal, ProposalView]:
    case_page = CasePage.of(request, case_id_of(Proposal, proposal_id))
    row = Proposal.objects.select_related("outcome", "current__record", "current__destination").get(pk=proposal_id)
    proposal = case_page.outcome(row.outcome.key).proposal
    assert proposal is not None
    return case_page, row, proposal


def _why_not_approve(case_page: CasePage, row: Proposal, proposal: ProposalView) -> str | None:
    blockers = case_page.outcome(proposal.outcome).blockers
    if banned := [
        each for each in blockers if each.code == Code.ACTION_PROHIBITED and each.outcome == proposal.outcome
    ]:
        return f"{banned[0].message} No approval would let it be sent."
    if decisions.is_involved_in(row, case_page.reader.by):
        return "You, or an agent that you operate, proposed or rewrote it. Ask a colleague."
    if proposal.subject is None:
        return "Its fields are erased or withheld from you, and nobody approves what they cannot read."
    return None


def _evidence(case_page: CasePage) -> list[tuple[Topic, list[tuple[Item, list[Button]]]]]:
    """The parts of the brief that say what is known, and on whose word."""
    summaries = {each.id for each in case_page.record.context if each.kind == "summary"}
    sections = (
        (topic, [(item, buttons) for item, buttons in rows if item.kind in _EVIDENCE_KINDS or item.record in summaries])
        for topic, rows in brief_sections(case_page)
    )
    return [(topic, rows) for topic, rows in sections if rows]


def _approved_fields(revision: RevisionView) -> dict[str, Any]:
    return {name: getattr(revision, name) for name in _APPROVED_FIELDS}


def _decide(case_page: CasePage, proposal: ProposalView, form: ReviewForm) -> tuple[int, str]:
    """Carry out the decision, and return the level and text of the message to show."""
    key, data = proposal.outcome, form.cleaned_data
    common: dict[str, Any] = {"proposal_id": proposal.id, "revision": proposal.revision, "by": case_page.reader.by}
    if data["decision"] == CHANGES:
        decisions.request_changes(**common, reason=data["reason"])
        return messages.SUCCESS, f"You asked for changes to “{key}”."
    if data["decision"] == DECLINE:
        decisions.decline(**common, reason=data["reason"])
        return messages.SUCCESS, f"You declined “{key}”."
    if data["decision"] == REFUSE:
        decisions.refuse(**common, reason=data["reason"], expires_at=data["refused_until"])
        sent = " It had already been sent, and cannot be recalled." if _unrecalled(case_page, proposal) else ""
        return messages.SUCCESS, f"You refused “{key}”.{sent}"
    approval = decisions.approve(
        **common,
        expires_at=data["expires_at"],
        allow_repeat=data.get("allow_repeat", False),
        amount=data.get("amount"),
        arguments=form.edits.arguments(data) if data["decision"] == EDIT else None,
        # The form is bound to the decline that the page showed.
        overrule_decline=proposal.declined is not None,
    )
    if isinstance(approval, Revision):
        return messages.WARNING, f"You edited “{key}”. It is not approved: a colleague must approve that change."
    if isinstance(approval, Blocked):
        # Not the blocker's own text: that names the arguments, and a flash message must hold no content.
        refusal = f"“{key}” is not approved: its arguments could not be lowered with certainty."
        return messages.WARNING, f"{refusal} It went back to the worker, with your amount as its ceiling."
    revision = approval.revision
    amount = "" if revision.amount is None else f" for {money.format_money(revision.amount, revision.currency)}"
    until = dateformat.format(timezone.localtime(approval.expires_at), "j M Y, H:i T")
    sends = " Casekeep sends it once it has all its approvals." if revision.destination.send_on_approval else ""
    return messages.SUCCESS, f"You approved revision {revision.number} of “{key}”{amount}, until {until}.{sends}"


def _unrecalled(case_page: CasePage, proposal: ProposalView) -> list[AttemptView]:
    return review.unsettled_among(
        review.unrecallable_attempts().filter(outcome__proposal=proposal.id), case_page.reader
    )
