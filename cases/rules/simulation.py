"""What a policy would make of an effect, or of past proposals in turn. It asks the rules that dispatch asks."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import Any, Self
from uuid import UUID

from cases.rules import authority, caps, money
from cases.rules.caps import Overrun, Usage
from cases.rules.effects import Effect
from cases.rules.facts import ProposalFacts
from cases.rules.policy import Amount, Cap, Currency, Policy
from cases.rules.requirements import Requirement, requirement_for
from core.errors import Invalid
from core.rules.types import Name, Request, ShortText


class Route(StrEnum):
    AUTOMATIC = "automatic"
    NEEDS_PERSON = "needs_person"
    BLOCKED = "blocked"


class Decision(StrEnum):
    APPROVED = "approved"
    # Lowered, edited, sent back or revoked.
    CORRECTED = "corrected"
    REFUSED = "refused"
    # By a spot check, after it was sent.
    FOUND_WRONG = "found_wrong"


class Count(StrEnum):
    """What a simulation counts. A proposal is in several."""

    PROPOSALS = "proposals"
    AUTOMATIC = "automatic"
    NEEDS_PERSON = "needs_person"
    BLOCKED = "blocked"
    CHANGED = "changed"
    AUTOMATIC_REFUSED = "automatic_refused"
    AUTOMATIC_CORRECTED = "automatic_corrected"
    AUTOMATIC_UNDECIDED = "automatic_undecided"
    APPROVED = "approved"
    OBJECTED = "objected"
    UNREADABLE = "unreadable"
    WITH_AMOUNT = "with_amount"


@dataclass(frozen=True, slots=True)
class Judgement:
    """What a policy makes of an effect, where it is enforced."""

    route: Route
    approvals: int
    groups: tuple[str, ...]
    because: str

    @property
    def summary(self) -> str:
        """It differs between two judgements exactly where they treat the effect differently."""
        if self.route != Route.NEEDS_PERSON:
            return self.route.value
        approvals = "one approval" if self.approvals == 1 else "two approvals"
        return f"{approvals} ({', '.join(sorted(self.groups))})" if self.groups else approvals


class TrialEffect(Request):
    """An effect that nobody has proposed. A subject, destination or arguments that are left out are empty."""

    action: Name
    subject: ShortText | None = None
    destination: Name | None = None
    amount: Amount | None = None
    currency: Currency | None = None
    arguments: Any = None
    environment: Name | None = None
    """Left out, the policy's usual one."""
    agent: Name | None = None
    """The name of the agent that proposes it."""

    def effect(self, policy: Policy, *, prefix: str) -> Effect:
        if (self.amount is None) != (self.currency is None):
            missing = "amount" if self.amount is None else "currency"
            raise Invalid({prefix + missing: "Give both an amount and its currency, or neither."})
        currency = self.currency or ""
        return Effect(
            destination=self.destination or "",
            environment=self.environment or policy.environment,
            action=self.action,
            subject=self.subject or "",
            amount=None if self.amount is None else money.exact(self.amount, currency, field=f"{prefix}amount"),
            currency=currency,
            arguments={} if self.arguments is None else self.arguments,
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Sent:
    """One attempt at a past proposal."""

    # Its real amount, then the approved one.
    sums: tuple[tuple[Decimal | None, str], ...]
    failed_at: datetime | None


@dataclass(frozen=True, slots=True, kw_only=True)
class PastProposal:
    """What a worker asked for, and what came of it."""

    id: UUID
    case: UUID
    case_number: int
    at: datetime
    effect: Effect
    agent: str | None
    data_subjects: tuple[int, ...]
    # Otherwise its subject and arguments are erased, expired or withheld from the reader.
    readable: bool
    imported: bool
    # A person did it outside Casekeep. It uses up caps, and no policy could have stopped it.
    by_hand: bool
    in_period: bool
    decision: Decision | None
    approvers: frozenset[UUID]
    sent: tuple[Sent, ...]

    def requirement(self, policy: Policy) -> Requirement:
        return requirement_for(policy, self.effect, agent=self.agent, content_known=self.readable)


@dataclass(frozen=True, slots=True)
class Replayed:
    past: PastProposal
    judgement: Judgement
    in_force: Judgement

    @property
    def changed(self) -> bool:
        return self.judgement.summary != self.in_force.summary

    @property
    def counts(self) -> list[Count]:
        automatic, decision = self.judgement.route == Route.AUTOMATIC, self.past.decision
        applies = {
            Count.CHANGED: self.changed,
            Count.AUTOMATIC_REFUSED: automatic and decision == Decision.REFUSED,
            Count.AUTOMATIC_CORRECTED: automatic and decision in (Decision.CORRECTED, Decision.FOUND_WRONG),
            Count.AUTOMATIC_UNDECIDED: automatic and decision is None,
            Count.APPROVED: decision == Decision.APPROVED,
            Count.OBJECTED: decision not in (None, Decision.APPROVED),
            Count.UNREADABLE: not self.past.readable,
            Count.WITH_AMOUNT: self.past.effect.amount is not None,
        }
        return [Count.PROPOSALS, Count(self.judgement.route), *(count for count in applies if applies[count])]

    def without_arguments(self) -> Self:
        """Small enough to keep a page of."""
        return replace(self, past=replace(self.past, effect=replace(self.past.effect, arguments={})))


def judge_alone(policy: Policy, trial: TrialEffect, *, prefix: str = "") -> Judgement:
    """Judge an effect as if no cap had been used. `prefix` goes before the name of a field that is at fault."""
    effect = trial.effect(policy, prefix=prefix)
    requirement = requirement_for(policy, effect, agent=trial.agent)
    covering = caps.covering(policy.caps, effect.action, requirement.rule.kind)
    overruns = [caps.overrun(cap, [Usage()], effect.amount, effect.currency) for cap in covering]
    return _judge(effect, requirement, overruns)


def _judge(effect: Effect, requirement: Requirement, overruns: Sequence[Overrun | None]) -> Judgement:
    facts = ProposalFacts(
        action=effect.action,
        destination=effect.destination,
        rule_then=requirement.rule,
        rule=requirement.rule,
        requirement=requirement,
        overruns=tuple(filter(None, overruns)),
    )
    approvals = authority.approvals_needed(facts)
    stops = [requirement.because] if requirement.prohibited or requirement.over_limit else []
    if stops := stops + [each.because for each in facts.overruns if each.blocks]:
        return Judgement(Route.BLOCKED, approvals, facts.groups, " ".join(stops))
    route = Route.NEEDS_PERSON if approvals else Route.AUTOMATIC
    return Judgement(route, approvals, facts.groups, authority.because(facts))


# A cap's place in the policy, the imported case if there is one, and one of `caps.keys_for`.
_Total = tuple[int, UUID | None, str]


class Replay:
    """Judges past proposals, oldest first, and keeps what they would have used of each cap.

    Whatever goes through by itself is taken to be sent when it was asked for. Whatever needs a person is taken to be
    sent only if it really was. A transcript has no times to go by, so its calls are summed within their own run.
    """

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self._used: defaultdict[_Total, Usage] = defaultdict(Usage)
        # A heap of what is in use, by when it ends. The number only breaks ties.
        self._charges: list[tuple[datetime, int, _Total, Usage]] = []
        self._charged = 0

    def judge(self, past: PastProposal) -> Judgement:
        self._release(past.at)
        requirement = past.requirement(self.policy)
        counters = list(self._counters(past, requirement))
        judgement = _judge(past.effect, requirement, [self._overrun(past, cap, totals) for cap, totals in counters])
        sent = () if judgement.route == Route.BLOCKED and not past.by_hand else past.sent
        if judgement.route == Route.AUTOMATIC and not past.by_hand:
            sent = self._as_asked(past)
        for cap, totals in counters:
            for each in sent:
                self._charge(past, each, cap, totals)
        return judgement

    @staticmethod
    def _as_asked(past: PastProposal) -> tuple[Sent, ...]:
        """With no reviewer, nothing would have been held back or lowered."""
        if past.sent and past.decision != Decision.CORRECTED:
            return past.sent
        return (Sent(sums=((past.effect.amount, past.effect.currency),), failed_at=None),)

    def _counters(self, past: PastProposal, requirement: Requirement) -> Iterator[tuple[Cap, list[_Total]]]:
        for index, cap in enumerate(self.policy.caps):
            if caps.covering([cap], past.effect.action, requirement.rule.kind):
                keys = caps.keys_for(
                    cap, subject=past.effect.subject, data_subjects=past.data_subjects, agent=past.agent, case=past.case
                )
                yield cap, [(index, past.case if past.imported else None, key) for key in keys]

    def _overrun(self, past: PastProposal, cap: Cap, totals: list[_Total]) -> Overrun | None:
        if cap.per == "subject" and not past.readable:
            return Overrun(cap, f"The cap is {caps.describe(cap)}, and the subject of this cannot be read.")
        used = [self._used.get(total, Usage()) for total in totals]
        return caps.overrun(cap, used, past.effect.amount, past.effect.currency)

    def _charge(self, past: PastProposal, sent: Sent, cap: Cap, totals: list[_Total]) -> None:
        usage, ends_at = caps.usage_of(caps.currency_of(cap), *sent.sums), past.at + cap.window
        for total in totals:
            self._used[total] += usage
            self._charged += 1
            heapq.heappush(self._charges, (min(ends_at, sent.failed_at or ends_at), self._charged, total, usage))

    def _release(self, now: datetime) -> None:
        while self._charges and self._charges[0][0] <= now:
            *_, total, usage = heapq.heappop(self._charges)
            self._used[total] -= usage
            if not self._used[total].count:
                del self._used[total]
