"""Whether a proposal has the approvals that it needs, as of now."""

from collections.abc import Iterator
from datetime import datetime

from cases.rules import policy_blockers
from cases.rules.blockers import WORKER, Code, in_order
from cases.rules.facts import ApprovalFacts, OutcomeFacts, ProposalFacts
from cases.rules.vocabulary import CaseStatus, OutcomeStatus, ProposalStatus
from core.errors import Blocker


def approvals_needed(proposal: ProposalFacts) -> int:
    """How many approvals it needs where the policy is enforced."""
    over_a_cap = any(not overrun.blocks for overrun in proposal.overruns)
    return max(proposal.rule.approvals, int(proposal.needs_person or over_a_cap))


def because(proposal: ProposalFacts) -> str:
    """Which rule, tier or cap asks for its approvals."""
    reasons = [overrun.because for overrun in proposal.overruns if not overrun.blocks]
    if proposal.needs_person and not (reasons or proposal.rule.approvals):
        return "It has been put before a person, so it needs an approval whatever the policy says."
    if proposal.requirement and (proposal.rule.approvals or not reasons):
        reasons.insert(0, proposal.requirement.because)
    return " ".join(reasons)


def missing_group(proposal: ProposalFacts, valid: list[ApprovalFacts]) -> str | None:
    return next((group for group in proposal.groups if not any(group in each.groups for each in valid)), None)


def valid_approvals(proposal: ProposalFacts, now: datetime) -> list[ApprovalFacts]:
    """The approvals that are in force: at most one for each approver, their latest."""
    in_force = (
        approval
        for approval in proposal.approvals
        if not (approval.ended or approval.approver_lost_access or proposal.rule.stricter_than(approval.rule))
    )
    return list({approval.by: approval for approval in in_force if approval.expires_at > now}.values())


def is_approved(proposal: ProposalFacts, now: datetime) -> bool:
    valid = valid_approvals(proposal, now)
    return len(valid) >= approvals_needed(proposal) and not missing_group(proposal, valid)


def approved_until(proposal: ProposalFacts, now: datetime) -> datetime | None:
    """When the proposal stops being approved. None if it needs no approval."""
    valid, needed = valid_approvals(proposal, now), approvals_needed(proposal)
    ends = sorted((approval.expires_at for approval in valid), reverse=True)[needed - 1 : needed] if needed else []
    for group in proposal.groups:
        ends += sorted(approval.expires_at for approval in valid if group in approval.groups)[-1:]
    if proposal.approval_waived:
        ends = []
    if proposal.repeats:
        ends += sorted(approval.expires_at for approval in valid if approval.allow_repeat)[-1:]
    return min(ends, default=None)


def authority_blockers(key: str, proposal: ProposalFacts, now: datetime) -> Iterator[Blocker]:
    if proposal.refused_by:
        yield Code.REFUSED.blocker(f"{proposal.refused_by} refused {proposal.action} for this subject.", outcome=key)
    elif proposal.declined:
        yield Code.DECLINED.blocker(f"A reviewer declined “{key}”.", outcome=key)
    elif not proposal.approval_waived:
        yield from approval_blockers(key, proposal, now)


def approval_blockers(key: str, proposal: ProposalFacts, now: datetime) -> Iterator[Blocker]:
    """What it lacks in approvals, whatever the policy's mode."""
    valid = valid_approvals(proposal, now)
    if proposal.rule.stricter_than(proposal.rule_then) and not valid:
        yield Code.POLICY_CHANGED.blocker(f"The rule for {proposal.action} has become stricter.", outcome=key)
    if is_approved(proposal, now):
        return
    others = [each for each in proposal.approvals if not each.ended and each.by not in {v.by for v in valid}]
    if proposal.changes_requested and proposal.repeated_unchanged:
        message = f"A reviewer asked for changes to “{key}”, and it was proposed again unchanged."
        yield Code.APPROVAL_PENDING.blocker(message, outcome=key)
    elif proposal.changes_requested:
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


def would_block(key: str, proposal: ProposalFacts, now: datetime) -> list[str]:
    """The codes of the blockers that observe mode spares it."""
    if not proposal.observing or proposal.withdrawn:
        return []
    spared = [*policy_blockers.prohibition(key, proposal), *policy_blockers.over_caps(key, proposal)]
    spared += policy_blockers.over_limit(key, proposal)
    if proposal.approval_waived:
        spared += approval_blockers(key, proposal, now)
    return list(dict.fromkeys(blocker.code for blocker in in_order(spared)))


def proposal_status(case: CaseStatus, outcome: OutcomeFacts, now: datetime) -> ProposalStatus:
    proposal = outcome.proposal
    if outcome.status == OutcomeStatus.DONE:
        return ProposalStatus.DONE
    if outcome.status == OutcomeStatus.OPEN and not outcome.awaits_attempt:
        return ProposalStatus.DISPATCHED
    if proposal and proposal.refused_by and not proposal.withdrawn:
        return ProposalStatus.REFUSED
    if proposal and proposal.declined:
        return ProposalStatus.DECLINED
    if proposal is None or proposal.withdrawn or case != CaseStatus.OPEN or outcome.status == OutcomeStatus.DROPPED:
        return ProposalStatus.WITHDRAWN
    codes = {blocker.code for blocker in authority_blockers(outcome.key, proposal, now)}
    if not codes:
        return ProposalStatus.OBSERVED if would_block(outcome.key, proposal, now) else ProposalStatus.APPROVED
    if proposal.changes_requested:
        return ProposalStatus.CHANGES_REQUESTED
    if Code.APPROVAL_REVOKED in codes:
        return ProposalStatus.REVOKED
    return ProposalStatus.EXPIRED if Code.APPROVAL_EXPIRED in codes else ProposalStatus.PENDING


def _pending(key: str, proposal: ProposalFacts, valid: list[ApprovalFacts]) -> Blocker:
    why = because(proposal)
    missing = "two approvals" if approvals_needed(proposal) - len(valid) > 1 else "approval"
    missing = "a second approval" if valid else missing
    if group := missing_group(proposal, valid):
        who = f"a reviewer in the {group} group"
        message = f"“{key}” awaits {missing}, from {who}. {why}".strip()
        return Code.APPROVAL_PENDING.blocker(message, outcome=key, cleared_by=who)
    return Code.APPROVAL_PENDING.blocker(f"“{key}” awaits {missing}. {why}".strip(), outcome=key)
