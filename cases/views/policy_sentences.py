"""A policy read back in plain sentences."""

from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal

from cases.rules import simple_conditions
from cases.rules.policy import UNLISTED_ACTION, ActionRule, Cap, Policy, Tier
from cases.rules.vocabulary import Kind
from core.web.display import quantities

MODES = {
    "enforce": "The policy stops what it does not allow, and asks people where it says so.",
    "observe": "Its approvals, limits, prohibitions and caps stop nothing. What they would have stopped is recorded.",
}
CAP_SCOPES = {
    "subject": "for each subject (such as an order)",
    "data_subject": "for each person (such as a customer)",
    "agent": "for each agent",
    "case": "for each case",
    "workflow": "for the whole workflow",
}


def rules_in_order(policy: Policy) -> Iterator[tuple[str, list[str]]]:
    """Each rule's name and sentences, in the order in which an action's rule is looked for."""
    for name, rule in sorted(policy.actions.items()):
        yield name, list(rule_sentences(rule))
    for pattern in policy.patterns:
        yield f"Names like {pattern.match}", list(rule_sentences(pattern))
    others = "Any other action" if policy.actions or policy.patterns else "Every action"
    yield others, list(rule_sentences(policy.default or UNLISTED_ACTION))


def rule_sentences(rule: ActionRule) -> Iterator[str]:
    """What a rule asks. A period or a number of retries is mentioned only where it is not the usual one."""
    if rule.prohibited:
        yield "Never allowed, even with approval."
        return
    if rule.kind == Kind.READ:
        yield "A read, which changes nothing."
    for index, tier in enumerate(rule.tiers):
        yield _sentence(f"{'otherwise, ' if index else ''}{tier_words(tier)}")
    yield _sentence(f"{'in every other case, ' if rule.tiers else ''}{_needs(rule.approvals, rule.group)}")
    if rule.limit:
        yield f"Never more than {rule.limit.words} at once."
    if rule.needs_rationale:
        yield "The agent must say why."
    if rule.sample:
        yield f"A reviewer checks {percent(rule.sample)}% of the automatic ones afterwards."
    if rule.fresh_read:
        yield f"Its target must have been read within {_period(rule.fresh_read)}."
    if rule.undo:
        yield f"It is undone by {rule.undo}."
    if rule.approval_ttl != UNLISTED_ACTION.approval_ttl:
        yield f"An approval lasts {_period(rule.approval_ttl)}."
    if not rule.repeat_window:
        yield "Repeats are not blocked."
    elif rule.repeat_window != UNLISTED_ACTION.repeat_window:
        yield f"Repeats are blocked for {_period(rule.repeat_window)}."
    if rule.retries != UNLISTED_ACTION.retries:
        yield f"After a failure, it may be retried {quantities.counted(rule.retries, 'time')}."


def tier_words(tier: Tier) -> str:
    words = _needs(tier.approvals, tier.group)
    if tier.up_to:
        words += f" up to {tier.up_to.words}"
    if tier.when:
        words += f" when {simple_conditions.parse(tier.when) or f'the condition “{tier.when}” holds'}"
    return words


def cap_sentence(cap: Cap) -> str:
    most = [cap.amount.words] if cap.amount else []
    if cap.count is not None:
        most.append(quantities.counted(cap.count, "effect"))
    counting = ", ".join(cap.actions) if cap.actions else "every write"
    beyond = "a person must approve" if cap.then == "approve" else "nothing more is sent"
    return (
        f"At most {' and '.join(most)} {CAP_SCOPES[cap.per]} within {_period(cap.window)}, counting {counting}. "
        f"Beyond that, {beyond}."
    )


def percent(share: float) -> str:
    return f"{Decimal(str(share)).scaleb(2).normalize():f}"


def _needs(approvals: int, group: str | None) -> str:
    if approvals == 2:
        return f"two people approve{f' (one from {group})' if group else ''}"
    return f"one person{f' from {group}' if group else ''} approves" if approvals else "automatic"


def _sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."


def _period(period: timedelta) -> str:
    return quantities.duration(period, units=4)
