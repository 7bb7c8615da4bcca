"""The gate: the one function that turns saved state and current facts into blockers.

A new blocker gets its code in `blockers`, its facts in `facts`, and its rule in `case_blockers` or `outcome_blockers`.
"""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from cases.rules import blockers, case_blockers, outcome_blockers
from cases.rules.blockers import CONNECTOR, Code
from cases.rules.facts import AskerFacts, CaseFacts, OutcomeFacts
from cases.rules.vocabulary import AttemptStatus, CaseStatus, Kind, Next, OutcomeStatus, Verdict
from core.errors import Blocker

ANYONE = AskerFacts()

_AWAITING_APPROVAL = {Code.APPROVAL_PENDING, Code.APPROVAL_EXPIRED, Code.APPROVAL_REVOKED}


@dataclass(frozen=True)
class Ruling:
    """The gate's result for one case at one time."""

    case: CaseFacts
    now: datetime
    blockers: list[Blocker]
    # Those of them that stop no read and no undo.
    against_writes: frozenset[Blocker] = frozenset()

    @property
    def verdict(self) -> Verdict:
        return blockers.verdict_of(self.blockers)

    @property
    def allows_lease(self) -> bool:
        whole_case = (Code(blocker.code) for blocker in self.blockers if blocker.outcome is None)
        barred = any(code.verdict == Verdict.STOP or code == Code.LEASE_HELD for code in whole_case)
        return not (barred or self.case.restricted)

    def outcome(self, key: str) -> OutcomeFacts:
        return self._outcomes[key]

    @cached_property
    def _outcomes(self) -> dict[str, OutcomeFacts]:
        return {outcome.key: outcome for outcome in self.case.outcomes}

    def stopping(self, key: str) -> list[Blocker]:
        """The blockers that name this outcome, one that it depends on, or none."""
        reach = {None, key, *_ancestors(self._outcomes, key)}
        harmless = (Code.CONTEXT_WITHHELD, Code.LEASE_HELD)
        found = [blocker for blocker in self.blockers if blocker.outcome in reach and blocker.code not in harmless]
        if (proposal := self.outcome(key).proposal) and proposal.is_read_or_undo:
            return [blocker for blocker in found if blocker not in self.against_writes]
        return found

    def against_dispatch(self, key: str) -> list[Blocker]:
        """Every blocker that a dispatch of this outcome would meet, apart from the lease and a fresh read."""
        return blockers.in_order(
            [*self.stopping(key), *outcome_blockers.at_dispatch(self.case, self.outcome(key), self.now)]
        )

    def shown_with(self, key: str) -> list[Blocker]:
        """`against_dispatch` with all its codes, short enough to list beside every outcome of a long chain.

        Of the outcomes that it does not directly come after, only the first blocker with each further code is kept.
        """
        outcome, stopping = self.outcome(key), self.stopping(key)
        near = {None, key, *outcome.after}
        shown = [blocker for blocker in stopping if blocker.outcome in near]
        codes = {blocker.code for blocker in shown}
        further = {blocker.code: blocker for blocker in reversed(stopping) if blocker.code not in codes}
        return blockers.in_order(
            [*shown, *further.values(), *outcome_blockers.at_dispatch(self.case, outcome, self.now)]
        )

    def needs_fresh_read(self, key: str) -> list[Blocker]:
        """The blocker for a policy's `fresh_read`, if it is unmet. Only dispatch checks it, and queues the read."""
        outcome, confirmed_at = self.outcome(key), self.case.confirmed_at
        within = outcome.proposal.rule.fresh_read if outcome.proposal and outcome.awaits_attempt else None
        if within is None or (confirmed_at and self.now - confirmed_at <= within):
            return []
        remedy = "A read is queued: dispatch again shortly. It needs a target or a source that a connector can read."
        message = f"Policy demands a fresh read of the owning system before “{key}”."
        return [Code.SOURCE_STALE.blocker(message, outcome=key, remedy=remedy, cleared_by=CONNECTOR, retry_after=2)]

    def next_for(self, key: str) -> Next:
        """The next step for this outcome."""
        outcome = self.outcome(key)
        if statuses := outcome.unsettled:
            if statuses == [AttemptStatus.IN_FLIGHT]:
                return Next.AWAIT_RESULT
            return Next.VERIFY if statuses == [AttemptStatus.ACKNOWLEDGED] else Next.RECONCILE
        if outcome.status == OutcomeStatus.DONE:
            return Next.DONE
        if self.case.status != CaseStatus.OPEN or not outcome.awaits_attempt:
            return Next.STOPPED
        codes, proposal = {blocker.code for blocker in self.shown_with(key)}, outcome.proposal
        if proposal is None or proposal.changes_requested or proposal.key_spent or proposal.withdrawn:
            return Next.BLOCKED if codes - _AWAITING_APPROVAL - {Code.KEY_SPENT, Code.WITHDRAWN} else Next.PROPOSE
        if codes:
            awaiting = codes & _AWAITING_APPROVAL and not codes - _AWAITING_APPROVAL - {Code.DEPENDENCY_PENDING}
            return Next.AWAIT_APPROVAL if awaiting else Next.BLOCKED
        return Next.RETRY_READ if proposal.failures and proposal.rule.kind == Kind.READ else Next.DISPATCH


def evaluate(case: CaseFacts, *, now: datetime, asker: AskerFacts = ANYONE) -> Ruling:
    """Run the gate on a case."""
    found = [*case_blockers.ended(case.status)]
    for outcome in case.outcomes:
        found += outcome_blockers.unsettled(outcome)
    against_writes = []
    if case.status == CaseStatus.OPEN:
        against_writes = case_blockers.against_writes(case, now)
        found += [*case_blockers.while_open(case, asker, now), *against_writes]
        for outcome in case.outcomes:
            if outcome.awaits_attempt:
                found += outcome_blockers.before_attempt(case, outcome, now)
    return Ruling(case, now, blockers.in_order(found), frozenset(against_writes))


def _ancestors(outcomes: dict[str, OutcomeFacts], key: str) -> set[str]:
    found: set[str] = set()
    pending = list(outcomes[key].after)
    while pending:
        if (earlier := pending.pop()) not in found:
            found.add(earlier)
            pending += outcomes[earlier].after if earlier in outcomes else ()
    return found
