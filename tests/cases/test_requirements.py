"""Which rule and tier an effect meets."""

import random
from decimal import Decimal

import pytest

from cases.rules.effects import Effect
from cases.rules.policy import ActionRule, Policy, strictest_policy, strictest_rule
from cases.rules.requirements import requirement_for
from core.errors import Invalid
from core.rules.types import validate


def up_to(amount, approvals, currency="USD", **more):
    return {"up_to": {"amount": str(amount), "currency": currency}, "approvals": approvals, **more}


TIERED = {"approvals": 2, "group": "finance", "tiers": [up_to(50, 0), up_to(500, 1)]}


def asked(policy, action="refund", amount="40", currency="USD", arguments=None, **known):
    money = {"amount": Decimal(amount), "currency": currency} if amount else {}
    names = {"destination": "payments", "environment": "production", "action": action, "subject": "order-1"}
    effect = Effect(**names, **money, arguments=arguments or {})
    return requirement_for(Policy.model_validate(policy), effect, agent="agent", **known)


@pytest.mark.parametrize(
    ("amount", "currency", "approvals", "tier", "because"),
    [
        ("50.00", "USD", 0, 1, "Tier 1 of the rule for refund (up to 50.00 USD) asks for no approval."),
        ("50.01", "USD", 1, 2, "Tier 2 of the rule for refund (up to 500.00 USD) asks for one approval."),
        ("501", "USD", 2, None, "No tier fits, so the rule for refund asks for two approvals, with one from finance."),
        ("1", "EUR", 2, None, "tier 1 is in USD and this is in EUR, so the strictest holds"),
        (None, "", 2, None, "tier 1 needs an amount and this has none"),
    ],
)
def test_the_first_tier_that_fits_gives_the_approvals(amount, currency, approvals, tier, because):
    found = asked({"actions": {"refund": TIERED}}, amount=amount, currency=currency)
    assert (found.approvals, found.tier, found.groups) == (approvals, tier, ("finance",) * (approvals == 2))
    assert because in found.because


@pytest.mark.parametrize(("argument", "approvals"), [("40.00", 0), (4000, 0), (2, 0), ("400.00", 2), (40000, 2)])
def test_an_amount_that_the_arguments_exceed_fits_no_tier(argument, approvals):
    assert asked({"default": TIERED}, amount="40", arguments={"amount": argument}).approvals == approvals


def test_a_condition_on_the_currency_gives_each_its_own_tier():
    tiers = [up_to(50, 0, when="currency == 'USD'"), up_to(5000, 0, "JPY", when="currency == 'JPY'")]
    policy = {"default": {"tiers": tiers}}
    assert [asked(policy, currency=code).approvals for code in ("USD", "JPY", "EUR")] == [0, 0, 1]


def test_erased_content_leaves_a_condition_on_it_in_doubt():
    policy = {"default": {"tiers": [{"when": "!has(arguments.gift)", "approvals": 0}]}}
    assert (asked(policy).approvals, asked(policy, content_known=False).approvals) == (0, 1)


@pytest.mark.parametrize(
    ("action", "approvals", "source"),
    [
        ("get_secret", 2, "action"),
        ("get_order", 0, "pattern"),
        ("GET_order", 0, "pattern"),
        ("g\u00adet_order", 1, "pattern"),
        ("get_sec\u00adret", 2, "action"),
        ("wipe_disk", 2, "pattern"),
        ("wi\u00adpe_disk", 2, "pattern"),
        ("a[1]", 0, "pattern"),
        ("a1", 1, "default"),
        ("*", 0, "action"),
    ],
)
def test_an_entry_comes_before_patterns_and_a_respelling_gains_nothing(action, approvals, source):
    patterns = [{"match": "get_*", "kind": "read"}, {"match": "wipe_*", "approvals": 2}]
    patterns += [{"match": "wipe_disk", "approvals": 0}, {"match": "a[?]", "approvals": 0}]
    found = asked({"actions": {"get_secret": {"approvals": 2}, "*": {"approvals": 0}}, "patterns": patterns}, action)
    assert (found.approvals, found.match.source) == (approvals, source)


def test_a_respelling_does_not_escape_a_prohibiting_default():
    policy = {"actions": {"refund": {"approvals": 0}}, "default": {"prohibited": True}}
    assert [asked(policy, action).prohibited for action in ("refund", "ref\u00adund", "pay")] == [False, True, True]


def test_a_starred_action_and_an_unreachable_tier_are_warned_of():
    policy = Policy.model_validate({"actions": {"*": {}, "refund": {"tiers": [up_to(500, 1), up_to(50, 0)]}}})
    star, tier = policy.warnings()
    assert "use default" in star
    assert "Tier 2 of actions.refund is never reached" in tier
    assert Policy.model_validate({"default": TIERED}).warnings() == []
    other_currency = {"tiers": [up_to(50, 0)], "limit": {"amount": "500", "currency": "JPY"}}
    (currency,) = Policy.model_validate({"default": other_currency}).warnings()
    assert "Tier 1 of default is never reached: the limit stops every amount that is not in JPY" in currency


@pytest.mark.parametrize(
    ("policy", "field"),
    [
        ({"mode": "watch"}, "mode"),
        ({"default": {"sample": 1.5}}, "default.sample"),
        ({"default": {"sample": True}}, "default.sample"),
        ({"default": {"tiers": [up_to(5, 0, group="finance")]}}, "default.tiers.0"),
        ({"default": {"tiers": [up_to("5.001", 0)]}}, "default.tiers.0.up_to.amount"),
        ({"patterns": [{"approvals": 0}]}, "patterns.0.match"),
        ({"caps": [{"per": "case", "window": "P1D", "then": "block"}]}, "caps.0"),
        ({"caps": [{"per": "case", "window": "PT0S", "count": 1, "then": "block"}]}, "caps.0"),
    ],
)
def test_a_fault_names_its_field(policy, field):
    with pytest.raises(Invalid) as refused:
        validate(Policy, policy).check_amounts()
    assert list(refused.value.errors) == [field]


def test_the_strictest_of_two_policies_keeps_what_either_asks():
    cap = {"per": "case", "window": "P1D", "count": 1, "then": "block"}
    one = {"mode": "observe", "default": {"approvals": 0, "sample": 0.5, "editable": ["a", "b"]}, "caps": [cap]}
    other = {"patterns": [{"match": "pay*", "approvals": 2, "needs_rationale": True}], "caps": [cap]}
    both = strictest_policy([Policy.model_validate(one), Policy.model_validate(other)])
    rule = Policy.model_validate(both.model_dump(mode="json")).rule_for("payout")
    assert (both.mode, len(both.caps)) == ("enforce", 1)
    assert (rule.approvals, rule.needs_rationale, rule.sample, rule.editable) == (2, True, 0.5, [])


def test_combining_or_comparing_rules_never_misses_what_an_effect_needs():
    chance = random.Random(14)

    def level():
        approvals = chance.randrange(3)
        return {"approvals": approvals, "group": chance.choice([None, "finance"]) if approvals else None}

    def rule():
        fits = [up_to(10, 0), up_to(50, 0), {"when": "arguments.gift"}, {"when": "amount > 20"}]
        return ActionRule(**level(), tiers=[each | level() for each in chance.sample(fits, chance.randrange(3))])

    for _ in range(400):
        old, new = rule(), rule()
        effect = {"amount": chance.choice([None, "5", "30", "90"]), "currency": chance.choice(["USD", "USD", "EUR"])}
        effect["arguments"] = chance.choice([{}, {"gift": True}, {"gift": False}])
        before, after, both = (asked({"default": each}, **effect) for each in (old, new, strictest_rule([old, new])))
        assert both.approvals >= max(before.approvals, after.approvals)
        assert set(both.groups) >= {*before.groups, *after.groups}
        assert new.stricter_than(old) or not after.rule.stricter_than(before.rule)
        assert not old.stricter_than(old)
