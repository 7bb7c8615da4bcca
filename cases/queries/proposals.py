"""Proposals, approvals and refusals as readers see them."""

from collections.abc import Iterator
from datetime import datetime
from uuid import UUID

from cases.models import Approval, Case, Proposal, Refusal, Revision
from cases.queries.attempts import name_of
from cases.queries.case_state import CaseState
from cases.queries.hashes import effect_of
from cases.queries.outcome_history import OutcomeHistory
from cases.queries.schemas import ApprovalView, DeclineView, ProposalView, RefusalView, RevisionView
from cases.rules import authority, money
from cases.rules.effects import Effect
from cases.rules.vocabulary import CaseStatus
from core.models import Actor
from retention.queries.access import Reader, Readings


def records_of(history: OutcomeHistory) -> Iterator[UUID | None]:
    """The IDs of the records that `view_proposal` needs."""
    if history.proposal:
        current = history.proposal.current
        yield from (current.record_id, current.rationale_id, current.changes_requested_id, current.decline_reason_id)
        yield from (refusal.reason_id for refusal in history.refusals)


def asks_for(case: Case, proposal: Proposal, effect: Effect) -> bool:
    """Whether this effect is exactly the proposal's, or the request that a reviewer lowered or edited into that."""
    current = proposal.current
    revisions = [current]
    if current.by_reviewer and not (current.changes_requested_at or current.revoked_at):
        unlowered = proposal.revisions.filter(lowered_by=None)
        revisions += unlowered.filter(number__gte=unlowered.filter(edited_by=None).latest("number").number)
    return any(effect_of(case, revision).is_exactly(effect) for revision in revisions)


def read_proposal(case: Case, proposal_id: UUID, reader: Reader) -> ProposalView:
    state = CaseState(case, reader.now, among=proposal_id)
    history, proposal = state.history_and_proposal(proposal_id)
    return view_proposal(state, history, proposal, reader.read_many(records_of(history)))


def read_revisions(case: Case, proposal_id: UUID, reader: Reader) -> list[RevisionView]:
    revisions = list(
        Revision.objects.filter(proposal=proposal_id).select_related("by", "lowered_by", "edited_by").order_by("number")
    )
    records = reader.read_many(each for revision in revisions for each in (revision.record_id, revision.rationale_id))
    return [view_revision(case, revision, records) for revision in revisions]


def view_revision(case: Case, revision: Revision, records: Readings) -> RevisionView:
    return RevisionView(
        revision=revision.number,
        action=revision.action,
        subject=records.text(revision.record_id, "subject"),
        destination=records.text(revision.record_id, "destination") or revision.destination_id,
        environment=case.environment,
        amount=None if revision.amount is None else money.format_amount(revision.amount, revision.currency),
        currency=revision.currency or None,
        arguments=records.fields(revision.record_id).get("arguments"),
        rationale=records.text(revision.rationale_id, "rationale"),
        target_version=records.text(revision.record_id, "target_version"),
        policy_version=revision.policy_version,
        by=name_of(revision.by),
        lowered_by=name_of(revision.lowered_by),
        edited_by=name_of(revision.edited_by),
        needs_colleague=revision.needs_colleague,
        at=revision.at,
        record=revision.record_id,
        undoes=revision.undoes or None,
    )


def view_proposal(state: CaseState, history: OutcomeHistory, proposal: Proposal, records: Readings) -> ProposalView:
    case, now, revision = state.case, state.now, proposal.current
    facts, outcome = state.proposal_facts(history, proposal), state.outcome_facts(history)
    if outcome.awaits_attempt:
        would_block = authority.would_block(outcome.key, facts, now)
    else:
        would_block = history.attempts[-1].would_block if history.attempts else []
    return ProposalView(
        **dict(view_revision(case, revision, records)),
        id=proposal.pk,
        case=case.pk,
        outcome=history.outcome.key,
        status=authority.proposal_status(CaseStatus(case.status), outcome, now),
        kind=facts.rule.kind,
        approvals_needed=authority.approvals_needed(facts),
        because=authority.because(facts),
        would_block=would_block,
        group=facts.rule.group,
        approvals=[view_approval(approval, revision.number, now) for approval in history.approvals],
        refusals=[view_refusal(refusal, records, now) for refusal in history.refusals],
        changes_requested=records.text(revision.changes_requested_id, "reason") if facts.changes_requested else None,
        declined=_view_decline(revision, records),
        withdrawn_at=revision.withdrawn_at,
        editable=facts.rule.editable,
        repeats=facts.repeats,
        sends_on_approval=revision.destination.send_on_approval,
    )


def _view_decline(revision: Revision, records: Readings) -> DeclineView | None:
    if revision.declined_at is None:
        return None
    reason = records.text(revision.decline_reason_id, "reason")
    return DeclineView(reason=reason, by=name_of(revision.declined_by), at=revision.declined_at)


def view_approval(approval: Approval, revision: int, now: datetime) -> ApprovalView:
    ran_out = approval.expires_at <= (approval.ended_at or now)
    return ApprovalView(
        id=approval.pk,
        revision=revision,
        by=approval.by.name,
        at=approval.at,
        expires_at=approval.expires_at,
        allow_repeat=approval.allow_repeat,
        policy_version=approval.policy_version,
        status="expired" if ran_out else "ended" if approval.ended_at else "valid",
    )


def view_edit_for_colleague(revision: Revision, by: Actor, now: datetime) -> ApprovalView:
    """The reply to an approval whose edit was saved, and which itself never came into force."""
    return ApprovalView(
        id=revision.pk,
        revision=revision.number,
        by=by.name,
        at=now,
        expires_at=now,
        allow_repeat=False,
        policy_version=revision.policy_version,
        status="needs_colleague",
    )


def view_refusal(refusal: Refusal, records: Readings, now: datetime) -> RefusalView:
    return RefusalView(
        id=refusal.pk,
        case=refusal.case_id,
        action=refusal.revision.action,
        reason=records.text(refusal.reason_id, "reason"),
        by=refusal.by.name,
        at=refusal.at,
        expires_at=refusal.expires_at,
        lifted_at=refusal.lifted_at,
        in_force=not refusal.lifted_at and (refusal.expires_at is None or refusal.expires_at > now),
    )
