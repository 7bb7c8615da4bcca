"""Tiers that reviewers' own decisions support."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple
from uuid import UUID

from cases.rules.policy import MAX_TIERS, Money, Policy, Tier
from cases.rules.simulation import Decision, Replayed, Route
from core.rules.names import normal_form

MIN_APPROVED = 20
CONFIDENCE = 0.95
_ANY_AMOUNT = Decimal(10**15)


@dataclass(frozen=True, kw_only=True)
class Suggestion:
    """No approval for an action up to an amount, and the evidence for it."""

    action: str
    currency: str
    up_to: Decimal
    # Up to that amount: how many were approved as asked, by how many people, and how many the tier would have freed.
    approved: int
    reviewers: int
    spared: int
    # Those that were refused or corrected, which are all for more.
    objections: int
    lowest_objection: Decimal | None

    @property
    def doubt(self) -> float:
        """The highest rate of objections that is still plausible, when none was seen in so many decisions."""
        return float(1 - (1 - CONFIDENCE) ** (1 / self.approved))

    def added_to(self, policy: Policy) -> Policy:
        return _with_tier(policy, self.action, self.up_to, self.currency)


class _Approved(NamedTuple):
    amount: Decimal
    approvers: frozenset[UUID]
    spared: bool


@dataclass
class _Evidence:
    approved: list[_Approved] = field(default_factory=list)
    objections: list[Decimal] = field(default_factory=list)


def suggest(rows: Iterable[Replayed], policy: Policy) -> list[Suggestion]:
    """At most one for each action and currency, those that spare the most reviews first."""
    evidence: defaultdict[tuple[str, str], _Evidence] = defaultdict(_Evidence)
    widest: dict[tuple[str, str], Policy] = {}
    for row in rows:
        past, effect = row.past, row.past.effect
        if effect.amount is None or past.decision is None:
            continue
        if past.decision != Decision.APPROVED:
            # A "no" to any spelling of the action counts against it.
            evidence[normal_form(effect.action), effect.currency].objections.append(effect.amount)
            continue
        if (key := (effect.action, effect.currency)) not in widest:
            widest[key] = _with_tier(policy, effect.action, _ANY_AMOUNT, effect.currency)
        frees = past.requirement(policy).approvals > past.requirement(widest[key]).approvals == 0
        spared = frees and row.judgement.route == Route.NEEDS_PERSON
        evidence[key].approved.append(_Approved(effect.amount, past.approvers, spared))
    found = (
        _suggestion(action, currency, evidence[action, currency].approved, evidence[normal_form(action), currency])
        for action, currency in widest
        if len(policy.rule_for(action).tiers) < MAX_TIERS
    )
    return sorted(filter(None, found), key=lambda each: (-each.spared, each.action, each.currency))


def _suggestion(action: str, currency: str, approved: list[_Approved], against: _Evidence) -> Suggestion | None:
    lowest = min(against.objections, default=None)
    below = [each for each in approved if lowest is None or each.amount < lowest]
    spared = sorted(each.amount for each in below if each.spared)
    if len(spared) < MIN_APPROVED:
        return None
    # The largest twentieth is left out, so that one large approval does not set the tier.
    up_to = spared[max(MIN_APPROVED, len(spared) - len(spared) // 20) - 1]
    within = [each for each in below if each.amount <= up_to]
    return Suggestion(
        action=action,
        currency=currency,
        up_to=up_to,
        approved=len(within),
        reviewers=len({approver for each in within for approver in each.approvers}),
        spared=sum(each.spared for each in within),
        objections=len(against.objections),
        lowest_objection=lowest,
    )


def _with_tier(policy: Policy, action: str, up_to: Decimal, currency: str) -> Policy:
    """The tier goes last, so that those which ask for more still come first. No other action's rule changes."""
    match, limit = policy.match(action), Money.model_construct(amount=up_to, currency=currency)
    rule = match.rule.model_copy(update={"tiers": [*match.rule.tiers, Tier(up_to=limit, approvals=0)]})
    name = match.name if match.source == "action" else action
    return policy.model_copy(update={"actions": policy.actions | {name: rule}})
