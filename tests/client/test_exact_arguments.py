"""The function gets exactly what was approved, and nothing else inherits that approval."""

import decimal
import random
from dataclasses import replace
from decimal import Decimal

import pytest
from babel.numbers import list_currencies

from casekeep_client import ApprovalPending, ChangesRequested, DifferentEffect, Invalid, amounts
from casekeep_client.binding import Binding
from cases.rules import money
from tests.client.conftest import opened, raised


def bound(amount, currency="USD", **mapped):
    def pay(order, amount, currency):
        return amount

    return Binding(pay, "shop", "order", mapped).bind(("order-1", amount, currency), {})


def test_minor_units_follow_the_currency_as_the_server_does():
    shown = [bound(5250, currency, scale="minor").asked.amount for currency in ("JPY", "usd", "KWD")]
    assert shown == [5250, Decimal("52.50"), Decimal("5.250")]
    assert [code for code in list_currencies() if amounts.units_in(code, "minor") != 10 ** money.decimals(code)] == []
    dinars = bound(5250, "KWD", scale="minor")
    assert dinars.send(replace(dinars.asked, amount="1.125")) == 1125


@pytest.mark.parametrize(("currency", "scale"), [("JPY", 100), ("KWD", 100), ("USD", 1000)])
def test_a_fixed_scale_that_contradicts_the_currency_is_warned_of(currency, scale, caplog):
    with pytest.warns(UserWarning, match=f"contradicts {currency}.*scale='minor'"):
        bound(5000, currency, scale=scale)
    assert "scale='minor'" in caplog.text


def test_no_rounding_error_reaches_the_function():
    for cents in [829, *random.Random(1).sample(range(1, 10**7), 300)]:
        call = bound(cents / 100 * 100, scale=100)
        assert (call.asked.amount * 100, int(call.send(call.asked))) == (cents, cents)
    for given, passed in [(0.1 + 0.2, 0.3), ("4e1", "40"), (" 40.50", "40.50"), ("40.50", "40.50"), (40, 40)]:
        call = bound(given)
        assert repr(call.send(call.asked)) == repr(passed)
    with decimal.localcontext(prec=3):
        call = bound(123456, scale=100)
        assert (call.asked.amount, call.send(call.asked)) == (Decimal("1234.56"), 123456)


def test_an_amount_that_cannot_be_paid_is_refused_for_its_real_fault(casekeep, shop):
    with opened(casekeep) as case:
        inexact = str(raised(Invalid, shop.guarded(case), "order-1", 100.10 - 99.90))
        assert "decimals" in inexact and "negative" not in inexact
        assert "negative" in str(raised(Invalid, shop.guarded(case), "order-1", -1))


@pytest.mark.parametrize(
    ("details", "options"),
    [
        ({"refund": "40.00"}, {}),
        ("$40.00", {}),
        ([{"price": 25}, {"price": 15}], {}),
        ({"total": 40}, {"hidden": ["details"]}),
        ("Refund 4,000 cents.", {"hidden": ["details"], "scale": 100}),
        ({"micros": 40_000_000}, {"scale": 1_000_000}),
    ],
)
def test_the_old_amount_reaches_the_function_in_no_argument(casekeep, world, details, options):
    calls, units = [], options.get("scale", 1)

    def refund(order, amount, details):
        calls.append((amount, details))

    with opened(casekeep) as case:
        guarded = case.guard(refund, destination="shop", subject="order", currency="USD", **options)
        proposal = raised(ApprovalPending, guarded, "order-1", 40 * units, details).proposal
        world.reviewer.call("POST", f"/proposals/{proposal.id}/approve", {"revision": 1, "amount": "15.00"})
        assert "15.00" in raised(ChangesRequested, guarded, "order-1", 40 * units, details).reason
        assert (calls, case.read().outcomes["refund"].attempt) == ([], None)

        try:
            guarded("order-1", 15 * units, "Part of it.")
        except ApprovalPending as pending:
            world.approve(pending.proposal.raw)
            guarded("order-1", 15 * units, "Part of it.")
    assert calls == [(15 * units, "Part of it.")]


def test_a_second_order_does_not_replace_one_that_still_stands(casekeep, world, shop):
    with opened(casekeep) as case:
        refund = shop.guarded(case, rejects=KeyError)
        first = raised(ApprovalPending, refund, "order-1", 40).proposal
        assert "an `outcome` key of its own" in str(raised(DifferentEffect, refund, "order-2", 40))
        world.approve(first.raw)
        elsewhere = case.guard(shop.refund, destination="bank", subject="order", currency="USD")
        assert raised(DifferentEffect, elsewhere, "order-1", 40).effect == first.effect

        shop.fail_with(KeyError("There is no such order."))
        raised(KeyError, refund, "order-1", 40)
        assert raised(ApprovalPending, refund, "order-2", 40).proposal.revision == 2


def test_no_respelling_inherits_an_approval_or_a_saved_result(casekeep, world):
    calls = []

    def refund(order, amount, note):
        calls.append((order, note))

    def call(order="pi_3Ab", note=None, **named):
        how = {"destination": "shop", "subject": "order", "currency": "USD"} | named
        return case.guard(refund, outcome="refund", **how)(order, 40, note or {"to": "40", "rush": 1})

    targets = [{"order": "pi_3aB"}, {"order": "pi_3\u200bAb"}, {"destination": "Shop"}, {"action": "Refund"}]
    notes = [{"to": "40.00", "rush": 1}, {"to": "40", "rush": True}, {"to": "40", "rush": 1, "cc": None}]
    with opened(casekeep) as case:
        for note in notes:
            world.approve(raised(ApprovalPending, call).proposal.raw)
            raised(ApprovalPending, call, note=note)
        world.approve(raised(ApprovalPending, call).proposal.raw)
        for respelled in targets:
            raised(DifferentEffect, call, **respelled)
        assert call().called
        for respelled in [*targets, *({"note": note} for note in notes)]:
            raised(DifferentEffect, call, **respelled)
    assert calls == [("pi_3Ab", {"to": "40", "rush": 1})]


def test_a_parameter_that_is_only_named_like_a_credential_can_be_shown():
    def swap(wallet, token, api_key):
        pass

    call = Binding(swap, "chain", "wallet", {"shown": ["token"]}).bind(("wallet-1", "USDC", "made-up"), {})
    assert (call.asked.arguments, call.secrets) == ({"token": "USDC"}, ["made-up"])
    assert "`shown`" in str(raised(TypeError, Binding(swap, "chain", "token", {}).bind, ("wallet-1", "USDC", ""), {}))
