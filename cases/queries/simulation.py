"""What a policy would have made of a workflow's history, beside the policy in force."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta

from cases.models import Workflow
from cases.queries.past_proposals import History
from cases.queries.spellings import may_use_workflow, workflow_for
from cases.rules.policy import Policy
from cases.rules.simulation import Count, Replay, Replayed
from core.errors import Forbidden
from core.models import Actor
from core.rules.roles import Role
from core.rules.types import checked_key

HISTORY_READERS = (Role.REVIEWER, Role.MANAGER, Role.PRIVACY)


@dataclass
class Totals:
    """Counts of replayed proposals, in all and for each action."""

    counts: Counter[Count] = field(default_factory=Counter)
    by_action: defaultdict[str, Counter[Count]] = field(default_factory=lambda: defaultdict(Counter))

    def add(self, row: Replayed) -> None:
        self.counts.update(row.counts)
        self.by_action[row.past.effect.action].update(row.counts)


def load_workflow(name: str, by: Actor) -> Workflow:
    """The workflow that a name means. One that is not stored has the safe defaults, and no history."""
    if not may_use_workflow(by, checked_key(name)):
        raise Forbidden("You are not entitled to this workflow. Ask an administrator.", code="not_entitled")
    return workflow_for(name)


def replay(history: History, policy: Policy, *, in_force: Policy) -> Iterator[Replayed]:
    """Each proposal of the period, oldest first, as both policies judge it."""
    history.reader.by.require(*HISTORY_READERS)
    tried, present = Replay(policy), None if policy == in_force else Replay(in_force)
    lead_in = max((cap.window for cap in (*policy.caps, *in_force.caps)), default=timedelta())
    for past in history.proposals(lead_in=lead_in):
        judgement = tried.judge(past)
        before = present.judge(past) if present else judgement
        if past.in_period and not past.by_hand:
            yield Replayed(past, judgement, before)


def simulate(
    history: History, policy: Policy, *, in_force: Policy, each: Callable[[Replayed], None] = lambda row: None
) -> Totals:
    totals = Totals()
    for row in replay(history, policy, in_force=in_force):
        totals.add(row)
        each(row)
    return totals
