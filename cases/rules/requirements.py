"""What a policy asks of one effect. The gate, dispatch and simulation all get it from `requirement_for`."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from cases.rules import conditions
from cases.rules.effects import Effect
from cases.rules.lowering import understates_amount
from cases.rules.policy import ActionRule, Policy, RuleMatch, Tier

_APPROVALS = ("no approval", "one approval", "two approvals")


@dataclass(frozen=True, slots=True, kw_only=True)
class Requirement:
    """It takes no account of caps, or of the policy's mode."""

    match: RuleMatch
    # The action's rule as it applies to this effect: with the approvals and the group that it needs, and no tiers.
    rule: ActionRule
    # Each must have a member among the approvers. Only doubt can ask for more than one.
    groups: tuple[str, ...]
    # The number of the tier that fits, from 1.
    tier: int | None
    # A tier could not be judged, so the strictest holds.
    in_doubt: bool
    over_limit: bool
    # A sentence with no content in it.
    because: str

    @property
    def approvals(self) -> int:
        return self.rule.approvals

    @property
    def prohibited(self) -> bool:
        return self.rule.prohibited


class _Doubt(Exception):
    """A tier may or may not fit. Its text says why."""


def requirement_for(policy: Policy, effect: Effect, *, agent: str | None, content_known: bool = True) -> Requirement:
    """`agent` proposed it. Without `content_known`, as after an erasure, its subject and arguments are in doubt."""
    match = policy.match(effect.action)
    rule, number, in_doubt = match.rule, None, False
    try:
        number = _fitting_tier(rule.tiers, effect, _variables(effect, agent, content_known))
    except _Doubt as doubt:
        in_doubt, approvals, groups = True, rule.most_approvals, rule.all_groups
        because = f"Under {match.words}, {doubt}, so the strictest holds: {_needs(approvals, groups)}."
    else:
        level = rule.tiers[number - 1] if number else rule
        approvals, groups = level.approvals, (level.group,) if level.group else ()
        if isinstance(level, Tier):
            because = f"Tier {number} of {match.words} ({level.words}) asks for {_needs(approvals, groups)}."
        else:
            lead = f"No tier fits, so {match.words}" if rule.tiers else _sentence(match.words)
            because = f"{lead} asks for {_needs(approvals, groups)}."
    if rule.tiers:
        rule = rule.model_copy(update={"approvals": approvals, "group": next(iter(groups), None), "tiers": []})
    over_limit = exceeds_limit(rule, effect.amount, effect.currency)
    if rule.prohibited:
        because = f"{_sentence(match.words)} prohibits it."
    elif rule.limit and over_limit:
        because = f"{_sentence(match.words)} allows at most {rule.limit.words} at a time."
    return Requirement(
        match=match, rule=rule, groups=groups, tier=number, in_doubt=in_doubt, over_limit=over_limit, because=because
    )


def exceeds_limit(rule: ActionRule, amount: Decimal | None, currency: str) -> bool:
    """An amount that the limit cannot compare is over it."""
    limit = rule.limit
    return limit is not None and (amount is None or currency != limit.currency or amount > limit.amount)


def _fitting_tier(tiers: list[Tier], effect: Effect, variables: dict[str, Any]) -> int | None:
    for number, tier in enumerate(tiers, 1):
        holds = conditions.compiled(tier.when).holds(variables) if tier.when else True
        if holds is None:
            raise _Doubt(f"the condition of tier {number} cannot be worked out")
        if not holds:
            continue
        if tier.up_to is None:
            return number
        if effect.amount is None:
            raise _Doubt(f"tier {number} needs an amount and this has none")
        if effect.currency != tier.up_to.currency:
            raise _Doubt(f"tier {number} is in {tier.up_to.currency} and this is in {effect.currency}")
        if understates_amount(effect):
            raise _Doubt(f"tier {number} needs one amount and the arguments give a larger one")
        if effect.amount <= tier.up_to.amount:
            return number
    return None


def _variables(effect: Effect, agent: str | None, content_known: bool) -> dict[str, Any]:
    """What a condition sees. Whatever the effect lacks is left out."""
    variables = {
        "action": effect.action,
        "destination": effect.destination,
        "environment": effect.environment,
        "amount": effect.amount,
        "currency": effect.currency or None,
        "agent": agent,
    }
    if content_known:
        variables |= {"subject": effect.subject, "arguments": effect.arguments}
    return {name: value for name, value in variables.items() if value is not None}


def _needs(approvals: int, groups: tuple[str, ...]) -> str:
    return _APPROVALS[approvals] + (f", with one from {' and one from '.join(groups)}" if groups else "")


def _sentence(words: str) -> str:
    return words[0].upper() + words[1:]
