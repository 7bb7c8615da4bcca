"""Which proposals an outage packet may clear to be done by hand.

The gate judges each proposal alone, since dispatch takes them one at a time. Nothing does that during an outage, so
the packet must clear only what is safe if all of it is done.
"""

from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from graphlib import TopologicalSorter

from cases.models import Revision
from cases.queries.caps import TotalName, overruns_with, usage_by
from cases.queries.case_state import CaseState
from cases.queries.hashes import effect_of
from cases.rules import authority, caps, money
from cases.rules.blockers import Code
from cases.rules.facts import ProposalFacts
from cases.rules.policy import Cap
from cases.rules.vocabulary import Kind, OutcomeStatus


@dataclass(frozen=True)
class Clearance:
    """For a proposal that the gate would allow, now or once the outcomes that it comes after are done."""

    revision: int
    after: list[str]
    # Why it may not be done by hand after all.
    duplicate: str | None = None
    obstacle: str | None = None


class Clearances:
    """Decides the clearances of one packet. Give it every open case in order, so that all readers' packets agree."""

    def __init__(self) -> None:
        self._cleared_in: dict[tuple[str, ...], str] = {}
        self._used: defaultdict[TotalName, caps.Usage] = defaultdict(caps.Usage)

    def decide(self, state: CaseState, *, shown: bool) -> dict[str, Clearance]:
        """The case's clearances, by outcome key. `shown` is whether the reader may know of this case."""
        case, ruling = state.case, state.ruling()
        histories = {history.outcome.key: history for history in state.histories.values()}
        undone = {key for key, history in histories.items() if history.outcome.status != OutcomeStatus.DONE}
        after = {
            key: [each for each in histories[key].outcome.after if each in undone] for key in histories if key in undone
        }
        left = None if case.budget is None else case.budget - state.facts.spent
        decided, stuck = dict[str, Clearance](), set[str]()
        for key in TopologicalSorter(after).static_order():
            proposal, outcome = histories[key].proposal, ruling.outcome(key)
            waits_for = next((each for each in after[key] if each in stuck), None)
            blocked = any(each.code != Code.DEPENDENCY_PENDING for each in ruling.against_dispatch(key))
            if blocked or waits_for:
                stuck.add(key)
            if blocked or not (proposal and outcome.proposal):
                continue
            effect, is_write = effect_of(case, proposal.current), outcome.proposal.rule.kind == Kind.WRITE
            cost, duplicate, obstacle = (effect.amount if is_write else None) or Decimal(0), None, None
            if is_write and effect.slot in self._cleared_in:
                duplicate = f"The same action for this subject is cleared {self._cleared_in[effect.slot]}."
            elif authority.would_block(key, outcome.proposal, state.now):
                obstacle = "It is not approved: only observe mode would let a worker send it."
            elif waits_for:
                obstacle = f"“{waits_for}” is not cleared."
            elif cost and left is not None and cost > left:
                obstacle = f"What is cleared above leaves only {money.format_money(left, case.currency)} of the budget."
            elif cap := self._cap_passed(state, proposal.current, outcome.proposal):
                obstacle = f"With what is already cleared, it would pass the cap of {caps.describe(cap)}."
            elif is_write:
                for name, usage in usage_by(case, proposal.current).items():
                    self._used[name] += usage
                where = f"as “{key}” in case {case.number}" if shown else "in a case that is not in this packet"
                self._cleared_in[effect.slot], left = where, None if left is None else left - cost
            if duplicate or obstacle:
                stuck.add(key)
            decided[key] = Clearance(proposal.current.number, after[key], duplicate, obstacle)
        return decided

    def _cap_passed(self, state: CaseState, revision: Revision, facts: ProposalFacts) -> Cap | None:
        """A cap that would stop it, or ask for an approval that it lacks, once all that is cleared has been done."""
        approved = authority.valid_approvals(facts, state.now)
        overruns = overruns_with(state.case, revision, state.now, self._used)
        return next((each.cap for each in overruns if each.blocks or not approved), None)
