"""A condition is checked when it is saved, compares amounts exactly, and is in doubt when it cannot be worked out."""

from decimal import Decimal

import pytest

from cases.rules.conditions import MAX_CHARACTERS, MAX_VALUES, compiled
from cases.rules.policy import Policy
from core.errors import Invalid
from core.rules.types import validate


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("amont > 50", "has no “amont”"),
        ("amount >", "not valid CEL at column 9"),
        (" ", "not valid CEL"),
        ("action", "neither true nor false"),
        ("amount", "neither true nor false"),
        ("action > 5", "not valid CEL"),
        ("amount > '50'", "mixes types"),
        ("amount * 2 > 50", "write 2.0 for 2"),
        ("action == 'a\0'", "invisible"),
        ("subject.matches('(')", "not a regular expression"),
        ("subject.matches(arguments.pattern)", "one quoted regular expression"),
        ("subject.matches('a' + subject)", "one quoted regular expression"),
        ("subject.matches('(a{30}){30}')", "too costly"),
        ("subject.matches('a{60}b{1,60}')", "too costly"),
        (r"subject.matches('\x5cpL+')", "too costly"),
        ("arguments.a.all(x, arguments.a.exists(y, x == y))", "loop inside a loop"),
        ("[1].all(x, ')' != '' && [1].all // )\n (y, true))", "loop inside a loop"),
        (r"[1].all(x, r'\')\'a' != '' && [1].all(y, true))", "not valid CEL"),
        ("size(['a'].map(x, x + x).map(x, x + x)) > 0", "too costly"),
        (" && ".join(["arguments.a.all(x, x > 0)"] * 4), "too costly"),
        (" || ".join(["amount > 1"] * 50), "too costly"),
        ("(" * 200 + "true" + ")" * 200, "not valid CEL"),
    ],
)
def test_a_faulty_or_costly_condition_is_refused_with_its_field_and_remedy(text, remedy):
    with pytest.raises(Invalid) as refused:
        validate(Policy, {"actions": {"refund": {"tiers": [{"when": text, "approvals": 0}]}}})
    [message] = refused.value.errors["actions.refund.tiers.0.when"]
    assert remedy in message


@pytest.mark.parametrize(
    ("text", "amount", "holds"),
    [
        ("amount > 50", "50.00", False),
        ("amount > 50", "50.01", True),
        ("amount == 50", "50.00", True),
        ("amount > 49.99", "49.99", False),
        ("amount >= 49.99", "49.9900", True),
        ("amount > 49.99", "49.991", True),
        ("amount <= 0.3", "0.30", True),
        ("amount > 9999999999999.98", "9999999999999.99", True),
        ("amount <= 999999999999999", "999999999999999.01", None),
    ],
)
def test_amounts_compare_exactly_or_not_at_all(text, amount, holds):
    assert compiled(text).holds({"amount": Decimal(amount)}) is holds


@pytest.mark.parametrize(
    ("text", "arguments", "holds"),
    [
        ("arguments.reason == 'damaged'", {"reason": "damaged"}, True),
        ("arguments.reason == 'damaged'", {}, None),
        ("arguments.reason == 'damaged'", ["damaged"], None),
        ("arguments.reason == 'damaged'", {"reason": "damaged\0 or not"}, None),
        ("arguments.reason == 'damaged'", {"reason": "\ud800"}, None),
        ("has(arguments.reason) && arguments.reason == 'damaged'", {}, False),
        ("arguments.note == '.all(x, .all('", {"note": None}, False),
        ("arguments.urgent", {"urgent": True}, True),
        ("arguments.urgent", {"urgent": "yes"}, None),
        ("arguments.n < 5", {"n": "4"}, None),
        ("arguments.n < 5", {"n": 2**70}, None),
        ("arguments.n < 5", {"n": Decimal("1e999")}, None),
        ("arguments.n.all(x, x.price <= 9.99)", {"n": [{"price": Decimal("9.99")}, {"price": 3}]}, True),
        ("arguments.n.filter(x, x > 1).all(x, x in arguments.n)", {"n": [1, 2, 3]}, True),
        ("arguments.n.all(x, x > 0)", {"n": [1] * 1500}, True),
        ("arguments.n.all(x, x in arguments.n)", {"n": [1] * 1500}, None),
        ("arguments.n.all(x, x > 0)", {"n": [1] * MAX_VALUES}, None),
        ("arguments.n.all(x, x.matches('^[a-z]{1,8}$'))", {"n": ["a"] * 100}, True),
        ("arguments.n.all(x, x.matches('^[a-z]{1,8}$'))", {"n": ["a"] * 300}, None),
        ("arguments.n.matches('^a+$')", {"n": "a" * MAX_CHARACTERS}, None),
    ],
)
def test_arguments_that_are_missing_mistyped_or_too_large_leave_it_in_doubt(text, arguments, holds):
    assert compiled(text).holds({"arguments": arguments}) is holds


def test_large_arguments_do_not_trouble_a_condition_that_does_not_read_them():
    assert compiled("amount < 5").holds({"amount": Decimal(1), "arguments": [0] * 100_000}) is True
