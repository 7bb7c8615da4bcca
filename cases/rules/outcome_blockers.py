"""The blockers that stop one outcome, and those that come after it."""

from collections.abc import Iterator
from datetime import datetime

from cases.rules import authority, blockers, money, policy_blockers, undo
from cases.rules.blockers import REVIEWER, Code
from cases.rules.case_blockers import RECORD_CHANGES
from cases.rules.facts import CaseFacts, OutcomeFacts, ProposalFacts
from cases.rules.vocabulary import AttemptStatus, OutcomeStatus
from core.errors import Blocker
from core.rules.names import normal_form


def unsettled(outcome: OutcomeFacts) -> list[Blocker]:
    """A blocker for each unsettled status among the outcome's attempts."""
    return [blockers.unsettled(status, what=f"“{outcome.key}”", outcome=outcome.key) for status in outcome.unsettled]


def finished(outcome: OutcomeFacts) -> Iterator[Blocker]:
    """Why nothing more may be done for an outcome, ever."""
    key = outcome.key
    if outcome.status == OutcomeStatus.DONE or AttemptStatus.SUCCEEDED in outcome.attempts:
        yield Code.EFFECT_DONE.blocker(f"“{key}” is already done.", outcome=key)
    elif outcome.status == OutcomeStatus.DROPPED:
        remedy = "Leave it, unless a reviewer amends the task to bring it back."
        yield Code.ACTION_PROHIBITED.blocker(f"“{key}” was dropped from the task.", outcome=key, remedy=remedy)
    elif AttemptStatus.ABANDONED in outcome.attempts:
        remedy = "Do not send it again. If it is still wanted, a reviewer can add a new outcome."
        yield Code.EFFECT_DONE.blocker(f"“{key}” was abandoned, and may have happened.", outcome=key, remedy=remedy)


def withdrawn(key: str) -> Blocker:
    return Code.WITHDRAWN.blocker(f"The proposal for “{key}” was withdrawn.", outcome=key)


def before_attempt(case: CaseFacts, outcome: OutcomeFacts, now: datetime) -> Iterator[Blocker]:
    """The blockers of an outcome that is waiting to be attempted. They count towards the verdict."""
    key, proposal = outcome.key, outcome.proposal
    yield from _dependency_blockers(case, outcome)
    if proposal is None or proposal.withdrawn:
        return
    if proposal.amount and case.budget is not None and case.spent and case.spent >= case.budget:
        message = f"The budget of {money.format_money(case.budget, case.currency)} is spent."
        yield Code.BUDGET_SPENT.blocker(message, outcome=key)
    yield from authority.authority_blockers(key, proposal, now)
    yield from _scope_blockers(case, key, proposal)
    if not proposal.observing:
        yield from policy_blockers.over_caps(key, proposal)
    if proposal.undoes:
        yield from undo.undo_blockers(case, key, action=proposal.action, undoes=proposal.undoes)
    if proposal.slot_held:
        yield blockers.unsettled(proposal.slot_held, what=f"Another {proposal.action} for this subject", outcome=key)
    if proposal.key_spent:
        message = f"{proposal.destination} turned “{key}” down, and gives every retry of this revision that answer."
        yield Code.KEY_SPENT.blocker(message, outcome=key)
    elif proposal.failures > proposal.rule.retries and len(outcome.attempts) >= (outcome.last_attempt_allowed or 0):
        yield Code.RETRIES_SPENT.blocker(f"“{key}” has failed, and has no retries left.", outcome=key)
    if proposal.target_changed:
        remedy = "Read the target again, cite its version in a checkpoint, and propose again."
        yield Code.TARGET_CHANGED.blocker(f"The target changed after “{key}” was proposed.", outcome=key, remedy=remedy)
    if proposal.record_change and not case.restricted:
        code, what = RECORD_CHANGES[proposal.record_change]
        what = "relies on a record that has since been changed" if proposal.record_change == "stale" else what
        yield code.blocker(f"The record of what “{key}” would do {what}.", outcome=key, remedy="Propose it again.")


def at_dispatch(case: CaseFacts, outcome: OutcomeFacts, now: datetime) -> Iterator[Blocker]:
    """The blockers that stop a dispatch, and are no part of the verdict."""
    yield from finished(outcome)
    key, proposal = outcome.key, outcome.proposal
    if proposal is None or not outcome.awaits_attempt:
        return
    if proposal.withdrawn:
        yield withdrawn(key)
        return
    if proposal.repeats and not any(each.allow_repeat for each in authority.valid_approvals(proposal, now)):
        message = (
            f"The same {proposal.action} for this subject has already been done, by an agent or by hand, or abandoned."
        )
        yield Code.EFFECT_DONE.blocker(message, outcome=key, remedy="If a repeat is meant, approve it as a repeat.")
    if not proposal.observing:
        yield from policy_blockers.over_limit(key, proposal)
    amount = proposal.amount
    if amount and case.budget is not None and (proposal.currency != case.currency or case.spent + amount > case.budget):
        left = money.format_money(case.budget - min(case.spent, case.budget), case.currency)
        message = f"“{key}” is for {money.format_money(amount, proposal.currency)}, and the budget has {left} left."
        yield Code.OVER_LIMIT.blocker(message, outcome=key)


def _dependency_blockers(case: CaseFacts, outcome: OutcomeFacts) -> Iterator[Blocker]:
    key = outcome.key
    undone = [other for other in case.outcomes if other.key in outcome.after and other.status != OutcomeStatus.DONE]
    message = f"“{key}” comes after {', '.join(f'“{other.key}”' for other in undone)}."
    if any(AttemptStatus.ABANDONED in other.attempts for other in undone):
        remedy = "That was abandoned, and will never be done. Amend the task, or close the case."
        yield Code.DEPENDENCY_PENDING.blocker(message, outcome=key, remedy=remedy, cleared_by=REVIEWER)
    elif undone:
        yield Code.DEPENDENCY_PENDING.blocker(message, outcome=key)


def _scope_blockers(case: CaseFacts, key: str, proposal: ProposalFacts) -> Iterator[Blocker]:
    if proposal.destination in case.frozen:
        yield Code.FROZEN.blocker(f"Sending to {proposal.destination} is frozen.", outcome=key)
    if not proposal.destination_enabled:
        yield Code.DESTINATION_REVOKED.blocker(f"The destination {proposal.destination} is disabled.", outcome=key)
    yield from prohibitions(case, key, proposal)


def prohibitions(case: CaseFacts, key: str, proposal: ProposalFacts) -> Iterator[Blocker]:
    """Why this action may not be done at all, so that nobody may approve it."""
    action = proposal.action
    if proposal.rule.prohibited and not proposal.observing:
        yield from policy_blockers.prohibition(key, proposal)
    elif normal_form(action) in map(normal_form, case.prohibited_actions):
        yield Code.ACTION_PROHIBITED.blocker(f"This case prohibits {action}.", outcome=key)
    elif case.allowed_tools is not None and action not in case.allowed_tools:
        yield Code.ACTION_PROHIBITED.blocker(f"This case's allowed tools do not include {action}.", outcome=key)
