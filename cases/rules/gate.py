"""The gate: the one function that turns saved state and current facts into blockers."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from cases.rules import authority, blockers, money
from cases.rules.blockers import ADMINISTRATOR, REVIEWER, WORKER, Code
from cases.rules.facts import AskerFacts, CaseFacts, OutcomeFacts, ProposalFacts
from cases.rules.vocabulary import AttemptStatus, CaseStatus, Kind, Next, OutcomeStatus, Verdict
from core.errors import Blocker

ANYONE = AskerFacts()

_RECORD_CHANGES = {
    "corrected": (Code.RECORD_CORRECTED, "was corrected"),
    "stale": (Code.RECORD_CORRECTED, "was made from one that has been corrected"),
    "superseded": (Code.RECORD_SUPERSEDED, "was superseded"),
    "erased": (Code.RECORD_ERASED, "was erased or restricted"),
}
_AWAITING_APPROVAL = {Code.APPROVAL_PENDING, Code.APPROVAL_EXPIRED, Code.APPROVAL_REVOKED}


@dataclass(frozen=True)
class Ruling:
    case: CaseFacts
    now: datetime
    blockers: list[Blocker]

    @property
    def verdict(self) -> Verdict:
        return blockers.verdict_of(self.blockers)

    @property
    def allows_lease(self) -> bool:
        whole_case = (Code(blocker.code) for blocker in self.blockers if blocker.outcome is None)
        barred = any(code.verdict == Verdict.STOP or code == Code.LEASE_HELD for code in whole_case)
        return not (barred or self.case.sealed)

    def outcome(self, key: str) -> OutcomeFacts:
        return next(outcome for outcome in self.case.outcomes if outcome.key == key)

    def stopping(self, key: str) -> list[Blocker]:
        """The blockers that name this outcome, one that it depends on, or none."""
        reach = {None, key, *_ancestors(self.case, key)}
        harmless = (Code.CONTEXT_WITHHELD, Code.LEASE_HELD)
        return [blocker for blocker in self.blockers if blocker.outcome in reach and blocker.code not in harmless]

    def against_dispatch(self, key: str) -> list[Blocker]:
        return blockers.in_order([*self.stopping(key), *_dispatch_blockers(self.case, self.outcome(key), self.now)])

    def needs_fresh_read(self, key: str) -> list[Blocker]:
        """Only dispatch asks this, since it is dispatch that queues the read."""
        outcome, confirmed_at = self.outcome(key), self.case.confirmed_at
        within = outcome.proposal.rule.fresh_read if outcome.proposal and outcome.awaits_attempt else None
        if within is None or (confirmed_at and self.now - confirmed_at <= within):
            return []
        remedy = "A read is queued: dispatch again shortly. It needs a target or a source that a connector can read."
        message = f"Policy demands a fresh read of the owning system before “{key}”."
        return [Code.SOURCE_STALE.blocker(message, outcome=key, remedy=remedy, cleared_by="a connector", retry_after=2)]

    def next_for(self, key: str) -> Next:
        outcome = self.outcome(key)
        if statuses := outcome.unsettled:
            if statuses == [AttemptStatus.IN_FLIGHT]:
                return Next.AWAIT_RESULT
            return Next.VERIFY if statuses == [AttemptStatus.ACKNOWLEDGED] else Next.RECONCILE
        if outcome.status == OutcomeStatus.DONE:
            return Next.DONE
        if self.case.status != CaseStatus.OPEN or not outcome.awaits_attempt:
            return Next.STOPPED
        codes, proposal = {blocker.code for blocker in self.against_dispatch(key)}, outcome.proposal
        if proposal is None or proposal.changes_requested:
            return Next.BLOCKED if codes - _AWAITING_APPROVAL else Next.PROPOSE
        if codes:
            awaiting = codes & _AWAITING_APPROVAL and not codes - _AWAITING_APPROVAL - {Code.DEPENDENCY_PENDING}
            return Next.AWAIT_APPROVAL if awaiting else Next.BLOCKED
        return Next.RETRY_READ if proposal.failures and proposal.rule.kind == Kind.READ else Next.DISPATCH


def rule_on(case: CaseFacts, *, now: datetime, asker: AskerFacts = ANYONE) -> Ruling:
    found = [*ended(case.status)]
    for outcome in case.outcomes:
        found += unsettled(outcome)
    if case.status == CaseStatus.OPEN:
        found += [*_limit_blockers(case, now), *_evidence_blockers(case, now), *_asker_blockers(asker)]
        for outcome in case.outcomes:
            if outcome.awaits_attempt:
                found += _outcome_blockers(case, outcome, now)
    return Ruling(case, now, blockers.in_order(found))


def ended(status: str) -> Iterator[Blocker]:
    if status == CaseStatus.CANCELLED:
        yield Code.CASE_CANCELLED.blocker("This case was cancelled.")
    elif status == CaseStatus.CLOSED:
        yield Code.CASE_CLOSED.blocker("This case is closed.")


def unsettled(outcome: OutcomeFacts) -> list[Blocker]:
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


def _limit_blockers(case: CaseFacts, now: datetime) -> Iterator[Blocker]:
    if None in case.frozen:
        yield Code.FROZEN.blocker("All dispatch is frozen.")
    if case.deadline and case.deadline <= now:
        yield Code.DEADLINE_PASSED.blocker("The case's deadline has passed.")
    if case.budget is not None and case.spent and case.spent >= case.budget:
        yield Code.BUDGET_SPENT.blocker(f"The budget of {money.spoken(case.budget, case.currency)} is spent.")


def _evidence_blockers(case: CaseFacts, now: datetime) -> Iterator[Blocker]:
    if case.open_conflicts:
        yield Code.CONFLICT_OPEN.blocker("Readings of the evidence conflict.", cleared_by=case.owner or REVIEWER)
    if case.target_moved or any(source.changed and source.is_target for source in case.sources):
        yield Code.TARGET_CHANGED.blocker("The case's target has changed since it was read.")
    if any(source.changed and not source.is_target for source in case.sources):
        yield Code.SOURCE_CHANGED.blocker("A source has changed since it was read.")
    if any(source.stale(now) for source in case.sources):
        yield Code.SOURCE_STALE.blocker("A source was read longer ago than its max_age allows.")
    if case.sealed:
        message, remedy = "A subject of this case was erased or restricted.", "Settle its effects, and close it."
        yield Code.RECORD_ERASED.blocker(message, remedy=remedy, cleared_by=REVIEWER)
        return
    changes = dict(change for name, change in reversed(_RECORD_CHANGES.items()) if name in case.record_changes)
    for code, what in changes.items():
        yield code.blocker(f"A record that this case relies on {what}.")


def _asker_blockers(asker: AskerFacts) -> Iterator[Blocker]:
    if asker.withheld_records:
        yield Code.CONTEXT_WITHHELD.blocker("Some of this case's context is kept for other purposes, and is left out.")
    if asker.lease_held_by:
        yield Code.LEASE_HELD.blocker(f"{asker.lease_held_by} is working on it.", retry_after=asker.lease_seconds_left)


def _outcome_blockers(case: CaseFacts, outcome: OutcomeFacts, now: datetime) -> Iterator[Blocker]:
    key, proposal = outcome.key, outcome.proposal
    done = {other.key for other in case.outcomes if other.status == OutcomeStatus.DONE}
    if waits_for := ", ".join(f"“{earlier}”" for earlier in outcome.after if earlier not in done):
        yield Code.DEPENDENCY_PENDING.blocker(f"“{key}” comes after {waits_for}.", outcome=key)
    if proposal is None:
        return
    yield from authority.authority_blockers(key, proposal, now)
    yield from _scope_blockers(case, key, proposal)
    if proposal.slot_held:
        yield blockers.unsettled(proposal.slot_held, what=f"Another {proposal.action} for this subject", outcome=key)
    if proposal.failures > proposal.rule.retries and len(outcome.attempts) >= (outcome.last_attempt_allowed or 0):
        yield Code.RETRIES_SPENT.blocker(f"“{key}” has failed, and has no retries left.", outcome=key)
    if proposal.target_changed:
        remedy = "Read the target again, cite its version in a checkpoint, and propose again."
        yield Code.TARGET_CHANGED.blocker(f"The target changed after “{key}” was proposed.", outcome=key, remedy=remedy)
    if proposal.record_change and not case.sealed:
        code, what = _RECORD_CHANGES[proposal.record_change]
        yield code.blocker(f"The record of what “{key}” would do {what}.", outcome=key, remedy="Propose it again.")


def _scope_blockers(case: CaseFacts, key: str, proposal: ProposalFacts) -> Iterator[Blocker]:
    action = proposal.action
    if proposal.destination in case.frozen:
        yield Code.FROZEN.blocker(f"Dispatch to {proposal.destination} is frozen.", outcome=key)
    if not proposal.destination_enabled:
        yield Code.DESTINATION_REVOKED.blocker(f"The destination {proposal.destination} is disabled.", outcome=key)
    if proposal.rule.prohibited:
        message, remedy = f"The workflow's policy prohibits {action}.", "Propose something else, or change the policy."
        yield Code.ACTION_PROHIBITED.blocker(message, outcome=key, remedy=remedy, cleared_by=ADMINISTRATOR)
    elif action.casefold() in map(str.casefold, case.prohibited_actions):
        yield Code.ACTION_PROHIBITED.blocker(f"This case prohibits {action}.", outcome=key)
    elif case.allowed_tools is not None and action not in case.allowed_tools:
        yield Code.ACTION_PROHIBITED.blocker(f"This case's allowed tools do not include {action}.", outcome=key)


def _dispatch_blockers(case: CaseFacts, outcome: OutcomeFacts, now: datetime) -> Iterator[Blocker]:
    yield from finished(outcome)
    key, proposal = outcome.key, outcome.proposal
    if proposal is None or not outcome.awaits_attempt:
        return
    if proposal.repeats and not any(each.allow_repeat for each in authority.valid_approvals(proposal, now)):
        message = f"The same {proposal.action} has already been done or abandoned for this subject."
        yield Code.EFFECT_DONE.blocker(message, outcome=key, remedy="If a repeat is meant, approve it as a repeat.")
    amount, limit = proposal.amount, proposal.rule.limit
    if limit and (amount is None or proposal.currency != limit.currency or amount > limit.amount):
        message = f"Policy allows one {proposal.action} up to {money.spoken(limit.amount, limit.currency)}."
        yield Code.OVER_LIMIT.blocker(message, outcome=key, remedy="Propose an amount within it.", cleared_by=WORKER)
    if amount and case.budget is not None and (proposal.currency != case.currency or case.spent + amount > case.budget):
        left = money.spoken(case.budget - min(case.spent, case.budget), case.currency)
        message = f"“{key}” is for {money.spoken(amount, proposal.currency)}, and the budget has {left} left."
        yield Code.OVER_LIMIT.blocker(message, outcome=key)


def _ancestors(case: CaseFacts, key: str) -> set[str]:
    after = {outcome.key: outcome.after for outcome in case.outcomes}
    found: set[str] = set()
    pending = list(after[key])
    while pending:
        if (earlier := pending.pop()) not in found:
            found.add(earlier)
            pending += after.get(earlier, ())
    return found
