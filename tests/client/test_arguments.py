"""From a function's arguments to an effect, and back."""

from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from functools import partial
from types import SimpleNamespace

import httpx
import pytest

from casekeep_client import Case
from casekeep_client.binding import Binding
from casekeep_client.values import evidence
from tests.client.conftest import raised


@dataclass
class Address:
    town: str


def refund(order, amount, note=None):
    return amount


async def later(order):
    pass


def stream(order):
    yield


def test_every_kind_of_parameter_is_reviewed_and_passed_on():
    def ship(order, /, to, *items, on=date(2030, 1, 2), idempotency_key, **extra):
        return order, to, items, on, idempotency_key, extra

    tags = {"b", "a"}
    call = Binding(ship, "post", "order", {}).bind((7, Address("Leeds"), "lamp"), {"tags": tags, "password": "made-up"})
    tags.add("added during the wait")
    assert (call.asked.action, call.asked.subject, call.secrets) == ("ship", "7", ["made-up"])
    assert call.asked.arguments == {"to": {"town": "Leeds"}, "items": ["lamp"], "on": "2030-01-02", "tags": ["a", "b"]}
    sent = call.send(replace(call.asked, idempotency_key="k"))
    assert sent == (7, Address("Leeds"), ("lamp",), date(2030, 1, 2), "k", {"tags": {"a", "b"}, "password": "made-up"})


@pytest.mark.parametrize(
    ("given", "scale", "approved", "passed"),
    [
        (Decimal("40.1"), 1, "25.50", Decimal("25.50")),
        (40.2 - 0.1 + 1e-14, 1, "25.50", 25.5),
        ("40.10", 1, "25.50", "25.50"),
        (4010, 100, "25.50", 2550),
        ("4010", 100, "25.50", "2550"),
    ],
)
def test_a_lower_amount_arrives_in_the_type_that_was_given(given, scale, approved, passed):
    binding = Binding(
        partial(refund, note="x"), "shop", lambda order, amount: order, {"currency": "USD", "scale": scale}
    )
    call = binding.bind(("order-1", given), {})
    assert (call.asked.amount, call.asked.action) == (Decimal("40.10"), "refund")
    assert repr(call.send(replace(call.asked, amount=approved))) == repr(passed)


def test_an_argument_that_repeats_the_amount_is_lowered_with_it():
    def pay(order, total, amount):
        return total, amount

    call = Binding(pay, "shop", "order", {"amount": "total", "currency": "USD"}).bind(("order-1", 40, 40), {})
    assert call.send(replace(call.asked, amount="25.50", arguments={"amount": 25.5})) == (25.5, 25.5)


@pytest.mark.parametrize(
    ("function", "options", "arguments", "advice"),
    [
        (refund, {"subject": "order-1"}, (), "has no `order-1`"),
        (refund, {"currency": "usd"}, (), "a code such as 'USD'"),
        (refund, {"amount": None}, (), "name the parameter that has the amount"),
        (refund, {"hidden": ["db"]}, (), "has no `db`"),
        (refund, {"scale": 0}, (), "100 for cents"),
        (refund, {"reject": KeyError}, (), "no option `reject`"),
        (refund, {"rejects": Exception}, (), "covers a lost response"),
        (refund, {"rejects": "KeyError"}, (), "an exception class"),
        (refund, {"wait": True}, (), "number of seconds"),
        (lambda order: None, {}, (), "Pass `action`"),
        (later, {}, (), "client.aio"),
        (stream, {}, (), "A generator"),
        (refund, {}, ("order-1",), "missing the argument `amount`"),
        (refund, {}, (None, 1), "Say what it acts on"),
        (refund, {}, ("order-1", "forty"), "not a number"),
        (refund, {}, ("order-1", 1, object()), "list the parameter in `hidden`"),
        (refund, {}, ("order-1", 1, [{"X-Api-Key": "made-up"}]), "looks like a credential"),
    ],
)
def test_misuse_is_explained_before_anything_is_asked(function, options, arguments, advice):
    def misuse():
        case = Case(SimpleNamespace(during_pause=()), SimpleNamespace(id="", number=1))
        case.guard(function, **{"destination": "shop", "subject": "order", "currency": "USD"} | options)(*arguments)

    assert advice in str(raised((TypeError, ValueError), misuse))


def test_any_value_makes_a_receipt():
    loop = []
    loop.append(loop)
    assert evidence(loop) == "A list that could not be written down."
    assert evidence(httpx.Response(201, json={"id": 1})) == {"id": 1}
    assert evidence(httpx.Response(204)) == "<Response [204 No Content]>"
    assert evidence("x" * 2_000_000)["truncated"] == '"' + "x" * 199_999
