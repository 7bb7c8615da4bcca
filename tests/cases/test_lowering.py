"""Approving less never sends the larger amount, and never lets it be asked for twice."""

from decimal import Decimal

import pytest

from cases.models import Attempt
from cases.rules.effects import Effect
from cases.rules.lowering import CannotLower, lowered
from tests.cases.test_handoff_pages import desk_of


def lower(arguments, amount="40.00", currency="USD"):
    names = {"destination": "payments", "environment": "production", "action": "refund", "subject": "order-40"}
    effect = Effect(**names, amount=Decimal(amount), currency=currency, arguments=arguments)
    return lowered(effect, to=Decimal(15)).arguments


def paid_less(world, **fields):
    case = world.open(**fields)
    proposal = case.propose(arguments={"amount": "40.00"})
    world.approve(proposal, amount="15.00")
    world.verify(case.report(case.dispatch(proposal), "accepted"), True)
    return case


@pytest.mark.parametrize(
    "arguments",
    [
        {"refund": "40.00"},
        {"refund_usd": 40},
        {"x": 40.0},
        {"x": 4000},
        {"x": "-40"},
        {"x": "4e1"},
        {"display": "$40.00"},
        {"note": "Refunding USD40 for the lamp."},
        {"note": "40,00 zurück"},
        {"note": "返金は\uff14\uff10です"},
        {"note": "4\u200b0"},
        {"amount": "40.00", "payout": {"amount": "40.00"}},
        {"amount": "35.00"},
        {"items": [{"sku": "lamp", "price": 25}, {"sku": "bulb", "price": 10}]},
        {"items": [{"sku": "lamp", "n": 2, "each": 20}]},
        {"lines": [2500, 1500]},
        {"lamp": 25, "shipping": 15},
        {"lamp": "33.50"},
        {"amountMicros": "40000000"},
        ["order-1", "40.00"],
        "40.00",
    ],
    ids=str,
)
def test_arguments_that_may_hold_the_amount_are_not_lowered(arguments):
    with pytest.raises(CannotLower, match=r"at most 15\.00 USD"):
        lower(arguments)


@pytest.mark.parametrize("written", ["1,250.50", "1.250,50", "1 250,50", "1'250.50", "125050"])
def test_the_amount_is_known_in_any_notation(written):
    with pytest.raises(CannotLower, match="repeats the full amount"):
        lower({"note": f"Refund {written} today."}, amount="1250.50")


@pytest.mark.parametrize(("given", "becomes"), [("40.00", "15.00"), ("40", "15.00"), (40, 15), (40.0, 15)])
def test_a_plain_amount_is_rewritten_beside_arguments_that_are_not_money(given, becomes):
    others = {"order": "order-40", "items": [1008292230], "quantity": 2, "fee": "0.00", "notify": True, "id": "a40f"}
    others |= {"note": "Broken on arrival, 3 days late.", "card": None, "currency": "USD"}
    assert lower({"amount": given, **others}) == {"amount": becomes, **others}


def test_what_cannot_be_lowered_goes_back_to_the_worker_with_the_ceiling(world):
    case = world.open()
    proposal = case.approved(arguments={"refund": "40.00"})
    assert "at most 15.00 USD" in world.approve(proposal, 409, amount="15.00")["detail"]
    outcome = case.outcome()
    assert (outcome["next"], outcome["proposal"]["status"]) == ("propose", "changes_requested")
    assert "at most 15.00 USD" in outcome["proposal"]["changes_requested"]
    case.dispatch(proposal, 409)
    attempt = case.sent("accepted", amount="15.00", arguments={"refund": "15.00"})
    world.verify(attempt, True)
    other = world.open()
    assert other.dispatch(other.approved(arguments={"refund": "40.00"}), 409).blockers == {"effect_done"}


def test_the_page_tells_a_reviewer_that_it_went_back(world, desk):
    case = world.open()
    proposal = case.propose(arguments={"display": "$40.00"})
    reply = desk.do("review-proposal", proposal["id"], decision="less", amount="15.00")
    assert "went back to the worker" in reply.text and "You approved" not in reply.text
    assert case.outcome()["proposal"]["status"] == "changes_requested"


@pytest.mark.parametrize("approved", ["40.00", "25.00"])
def test_a_request_that_was_lowered_and_paid_is_a_repeat_whatever_is_approved_of_it(world, approved):
    paid_less(world)
    other = world.open()
    proposal = other.propose(arguments={"amount": "40.00"})
    revision = world.approve(proposal, amount=approved)["revision"]
    assert proposal["repeats"] and other.dispatch(proposal, 409).blockers == {"effect_done"}
    world.approve({**proposal, "revision": revision}, allow_repeat=True)
    other.dispatch(proposal)


def test_it_stays_a_repeat_after_an_erasure_until_the_window_ends(world):
    paid_less(world, subjects=["email:pat@example.com"])
    world.request("erasure", "email:pat@example.com")
    world.run("propagation")
    assert world.open().propose(arguments={"amount": "40"})["repeats"]
    world.wait(days=8)
    world.run("propagation")
    assert Attempt.objects.get().lowered_from == []


def test_the_review_page_shows_what_was_paid_as_far_as_its_reader_may_know(world, desk):
    number = paid_less(world, workflow="returns").read()["number"]
    proposal = world.open().propose(amount="25.00")
    page = desk.read("review-proposal", proposal["id"])
    assert "Earlier, for order-1" in page and "15.00" in page and f"case {number}</a>" in page
    page = desk_of(world.add_person(workflows=["refunds"])).read("review-proposal", proposal["id"])
    assert f"case {number}</a>" not in page and "15.00" not in page
