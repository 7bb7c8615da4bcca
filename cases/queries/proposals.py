"""Proposals, approvals and refusals as readers see them."""

from collections.abc import Iterator
from datetime import datetime
from uuid import UUID

from cases.models import Approval, Case, Proposal, Refusal, Revision
from cases.queries.attempts import name_of
from cases.queries.lines import Line
from cases.queries.shapes import ApprovalView, ProposalView, RefusalView, RevisionView
from cases.queries.standing import Standing
from cases.rules import authority, money
from cases.rules.vocabulary import CaseStatus
from retention.queries.access import Reader, Readings


def records_of(line: Line) -> Iterator[UUID | None]:
    """What `view_proposal` needs to have been read."""
    if line.proposal:
        yield from (line.proposal.current.record_id, line.proposal.current.changes_requested_id)
        yield from (refusal.reason_id for refusal in line.refusals)


def read_proposal(case: Case, proposal_id: UUID, reader: Reader) -> ProposalView:
    standing = Standing(case, reader.now)
    line, proposal = standing.line_of(proposal_id)
    return view_proposal(standing, line, proposal, reader.read_many(records_of(line)))


def read_revisions(case: Case, proposal_id: UUID, reader: Reader) -> list[RevisionView]:
    revisions = list(
        Revision.objects.filter(proposal=proposal_id).select_related("by", "lowered_by").order_by("number")
    )
    records = reader.read_many(revision.record_id for revision in revisions)
    return [view_revision(case, revision, records) for revision in revisions]


def view_revision(case: Case, revision: Revision, records: Readings) -> RevisionView:
    return RevisionView(
        revision=revision.number,
        action=revision.action,
        subject=records.text(revision.record_id, "subject"),
        destination=revision.destination_id,
        environment=case.environment,
        amount=None if revision.amount is None else money.written(revision.amount, revision.currency),
        currency=revision.currency or None,
        arguments=records.fields(revision.record_id).get("arguments"),
        target_version=records.text(revision.record_id, "target_version"),
        policy_version=revision.policy_version,
        by=name_of(revision.by),
        lowered_by=name_of(revision.lowered_by),
        at=revision.at,
        record=revision.record_id,
    )


def view_proposal(standing: Standing, line: Line, proposal: Proposal, records: Readings) -> ProposalView:
    case, now, revision = standing.case, standing.now, proposal.current
    facts = standing.proposal_facts(line, proposal)
    return ProposalView(
        **dict(view_revision(case, revision, records)),
        id=proposal.pk,
        case=case.pk,
        outcome=line.outcome.key,
        status=authority.proposal_status(CaseStatus(case.status), standing.outcome_facts(line), now),
        kind=facts.rule.kind,
        approvals_needed=authority.approvals_needed(facts),
        group=facts.rule.group,
        approvals=[view_approval(approval, revision.number, now) for approval in line.approvals],
        refusals=[view_refusal(refusal, records, now) for refusal in line.refusals],
        changes_requested=records.text(revision.changes_requested_id, "reason") if facts.changes_requested else None,
        repeats=facts.repeats,
    )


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
