"""The guard meets a reviewer's edit or decline, and a worker withdraws, asks and answers."""

import asyncio
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum

import pytest
from django.db import connection
from pydantic import BaseModel

from casekeep_client import ApprovalPending, ChangesRequested, Declined, NotFound
from casekeep_client.binding import Binding, ToolInputs
from casekeep_client.edits import CannotApply, as_approved
from casekeep_client.shapes import Effect
from cases.models import Attempt
from tests.client.conftest import STEP_BY_STEP, opened, raised


class Speed(Enum):
    SLOW, FAST = "slow", "fast"


@dataclass
class Parcel:
    speed: Speed
    on: date


class Address(BaseModel):
    city: str


@pytest.fixture
def editable(world):
    world.policy(default={"editable": ["note"]})


@pytest.mark.parametrize(
    ("given", "approved", "expected"),
    [
        ("007", "008", "008"),
        (None, "a", "a"),
        (True, False, False),
        (1.5, 2, 2.0),
        (Decimal("1.50"), "2.50", Decimal("2.50")),
        (timedelta(seconds=1), "PT2.000000S", timedelta(seconds=2)),
        ((Speed.SLOW,), ["slow", "fast"], (Speed.SLOW, Speed.FAST)),
        ({1: Decimal(1)}, {"1": "2", "b": 3}, {1: Decimal(2), "b": 3}),
        ({"a"}, ["a", "b"], {"a", "b"}),
        (
            Parcel(Speed.SLOW, date(2030, 1, 1)),
            {"speed": "fast", "on": "2030-01-02"},
            Parcel(Speed.FAST, date(2030, 1, 2)),
        ),
        (Address(city="Oslo"), {"city": "Bergen"}, Address(city="Bergen")),
    ],
)
def test_an_edit_takes_the_type_that_was_passed(given, approved, expected):
    value = as_approved(given, approved)
    assert (value, type(value)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("given", "approved"),
    [
        ("a", 1),
        (1, True),
        (Speed.SLOW, "warp"),
        (date.min, "soon"),
        (Address(city="Oslo"), {"city": "Oslo", "to": "x"}),
    ],
)
def test_an_edit_that_the_type_cannot_hold_is_not_applied(given, approved):
    with pytest.raises(CannotApply):
        as_approved(given, approved)


@pytest.mark.parametrize(
    ("edit", "unapplied"),
    [({"note": "b"}, []), ({"order": "2"}, ["order"]), ({"password": "b"}, ["password"]), ({"cc": "b"}, ["cc"])],
)
def test_an_edit_reaches_neither_the_subject_nor_what_is_hidden(edit, unapplied):
    def send(order, note, password):
        raise AssertionError

    binding = Binding(send, "shop", lambda order, **_: f"order-{order}", {})
    call = binding.bind(("1",), {"note": "a", "password": "secret"}, ToolInputs(schema=["password"]))
    assert call.unapplied(Effect(**vars(call.asked) | {"arguments": call.asked.arguments | edit})) == unapplied


def test_the_function_gets_the_edit_once(world, editable, casekeep, shop):
    with opened(casekeep) as case:
        pending = raised(ApprovalPending, shop.guarded(case), "order-1", 40)
        world.approve(pending.proposal.raw, arguments={"note": "Cracked"}, amount="15.00")
        first, again = (shop.guarded(case)("order-1", 40) for _ in range(2))
    assert [(call["note"], call["amount"]) for call in shop.calls] == [("Cracked", 15)]
    assert first.effect.arguments == again.effect.arguments == {"note": "Cracked"}


def test_an_async_function_gets_an_edit_made_just_before_its_dispatch(world, network, shop):
    world.policy(default={"approvals": 0, "editable": ["note"]})

    def edit_first(deliver):
        proposal = world.agent.get(f"/cases/{world.agent.get('/cases')['results'][0]['id']}")["outcomes"][0]["proposal"]
        world.approve(proposal, arguments={"note": "Cracked"})
        connection.close()
        return deliver()

    async def refund(order, note):
        return shop.refund(order, 1, note)

    async def work():
        async with opened(network.client.aio) as case:
            await case.guard(refund, destination="shop", subject="order", **STEP_BY_STEP)("order-1", "Broken")

    assert world.reviewer
    network.on("/dispatch", edit_first)
    asyncio.run(work())
    assert [call["note"] for call in shop.calls] == ["Cracked"]


def test_the_guard_stops_before_dispatch_at_an_edit_that_it_cannot_apply(world, editable, casekeep, shop):
    with opened(casekeep) as case:
        pending = raised(ApprovalPending, shop.guarded(case), "order-1", 40)
        world.approve(pending.proposal.raw, arguments={"note": ["Cracked"]})
        assert "`note`" in raised(ChangesRequested, shop.guarded(case), "order-1", 40).reason
        assert not Attempt.objects.exists()
        assert shop.guarded(case)("order-1", 40, ["Cracked"]).called


def test_a_declined_or_withdrawn_call_makes_way_for_another(world, casekeep, shop):
    with opened(casekeep) as case:
        refund = shop.guarded(case)
        raised(NotFound, case.withdraw, "refund")
        world.decline(raised(ApprovalPending, refund, "order-1", 40).proposal.raw)
        assert raised(Declined, shop.guarded(case, wait=30), "order-1", 40).reason == "Not this one."
        raised(ApprovalPending, refund, "order-2", 40)
        case.withdraw("refund", "Wrong order.")
        assert case.read().outcomes["refund"].proposal.status == "withdrawn"
        raised(ApprovalPending, refund, "order-3", 40)
    assert not shop.calls


def test_questions_go_both_ways(world, casekeep):
    with opened(casekeep) as case:
        asked = case.ask("Card or credit?", choices=["Card", "Credit"], wait=0.01)
        assert (asked.status, asked.answer, asked.choices) == ("open", None, ["Card", "Credit"])
        world.reviewer.post(f"/questions/{asked.id}/answer", text="Card")
        assert case.read_question(asked.id, wait=30).answer == "Card"
        world.reviewer.post(f"/cases/{case.id}/questions", text="Is there a photo?")

    async def answer():
        async with opened(casekeep.aio) as case:
            [question] = (each for each in case.record.questions if each.to == "agent")
            return await case.answer(question.id, "Yes.")

    assert asyncio.run(answer()).answered_by == "agent"
