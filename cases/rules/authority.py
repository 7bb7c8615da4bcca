"""Whether a proposal has the approvals that it needs, as of now."""

from collections.abc import Iterator
from datetime import datetime

from cases.rules.blockers import WORKER, Code
from cases.rules.facts import ApprovalFacts, OutcomeFacts, ProposalFacts
from cases.rules.vocabulary import CaseStatus, OutcomeStatus, ProposalStatus
from core.errors import Blocker


def approvals_needed(proposal: ProposalFacts) -> int:
    return max(proposal.rule.approvals, int(proposal.needs_person))


def valid_approvals(proposal: ProposalFacts, now: datetime) -> list[ApprovalFacts]:
    """At most one for each approver: their latest."""
    standing = (
        approval
        for approval in proposal.approvals
        if not (approval.ended or approval.approver_lost_access or proposal.rule.stricter_than(approval.rule))
    )
    return list({approval.by: approval for approval in standing if approval.expires_at > now}.values())


def is_approved(proposal: ProposalFacts, now: datetime) -> bool:
    valid, group = valid_approvals(proposal, now), proposal.rule.group
    return len(valid) >= approvals_needed(proposal) and (not group or any(group in each.groups for each in valid))


def approved_until(proposal: ProposalFacts, now: datetime) -> datetime | None:
    """When the authority that it has now runs out. None if it rests on no approval."""
    valid, needed = valid_approvals(proposal, now), approvals_needed(proposal)
    ends = sorted((approval.expires_at for approval in valid), reverse=True)[needed - 1 : needed] if needed else []
    if group := proposal.rule.group:
        ends += sorted(approval.expires_at for approval in valid if group in approval.groups)[-1:]
    if proposal.repeats:
        ends += sorted(approval.expires_at for approval in valid if approval.allow_repeat)[-1:]
    return min(ends, default=None)


def authority_blockers(key: str, proposal: ProposalFacts, now: datetime) -> Iterator[Blocker]:
    if proposal.refused_by:
        yield Code.REFUSED.blocker(f"{proposal.refused_by} refused {proposal.action} for this subject.", outcome=key)
        return
    valid = valid_approvals(proposal, now)
    if proposal.rule.stricter_than(proposal.rule_then) and not valid:
        yield Code.POLICY_CHANGED.blocker(f"The rule for {proposal.action} has become stricter.", outcome=key)
    if is_approved(proposal, now):
        return
    others = [each for each in proposal.approvals if not each.ended and each.by not in {v.by for v in valid}]
    if proposal.changes_requested:
        yield Code.APPROVAL_PENDING.blocker(
            f"A reviewer asked for changes to “{key}”.", outcome=key, remedy="Propose it again.", cleared_by=WORKER
        )
    elif proposal.revoked:
        yield Code.APPROVAL_REVOKED.blocker(f"The approval of “{key}” was revoked.", outcome=key)
    elif any(approval.approver_lost_access for approval in others):
        yield Code.APPROVAL_REVOKED.blocker(f"An approver of “{key}” no longer has that authority.", outcome=key)
    elif any(approval.expires_at <= now for approval in others):
        yield Code.APPROVAL_EXPIRED.blocker(f"The approval of “{key}” has expired.", outcome=key)
    else:
        yield _pending(key, proposal, valid)


def proposal_status(case: CaseStatus, outcome: OutcomeFacts, now: datetime) -> ProposalStatus:
    proposal = outcome.proposal
    if outcome.status == OutcomeStatus.DONE:
        return ProposalStatus.DONE
    if outcome.status == OutcomeStatus.OPEN and not outcome.awaits_attempt:
        return ProposalStatus.DISPATCHED
    if proposal and proposal.refused_by:
        return ProposalStatus.REFUSED
    if proposal is None or case != CaseStatus.OPEN or outcome.status == OutcomeStatus.DROPPED:
        return ProposalStatus.WITHDRAWN
    codes = {blocker.code for blocker in authority_blockers(outcome.key, proposal, now)}
    if not codes:
        return ProposalStatus.APPROVED
    if proposal.changes_requested:
        return ProposalStatus.CHANGES_REQUESTED
    if Code.APPROVAL_REVOKED in codes:
        return ProposalStatus.REVOKED
    return ProposalStatus.EXPIRED if Code.APPROVAL_EXPIRED in codes else ProposalStatus.PENDING


def _pending(key: str, proposal: ProposalFacts, valid: list[ApprovalFacts]) -> Blocker:
    group = proposal.rule.group
    missing = "two approvals" if approvals_needed(proposal) - len(valid) > 1 else "approval"
    missing = "a second approval" if valid else missing
    if group and not any(group in approval.groups for approval in valid):
        who = f"a reviewer in the {group} group"
        return Code.APPROVAL_PENDING.blocker(f"“{key}” awaits {missing}, from {who}.", outcome=key, cleared_by=who)
    return Code.APPROVAL_PENDING.blocker(f"“{key}” awaits {missing}.", outcome=key)
