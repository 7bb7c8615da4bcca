"""A thread outgrows the limit on a case's outcomes, which is 4 here."""

import json
from uuid import uuid4

import pytest

from cases.models import Case
from cases.queries import outcomes
from tests.client.guarded_tools.conftest import agent, answers, call, waiting

LIMIT = 4


@pytest.fixture(autouse=True)
def small_limit(monkeypatch, world):
    # A prepared query is compiled once in a process, and must get the real limit.
    outcomes.outcomes_of(Case(id=uuid4()))
    for module in ("cases.queries.outcomes", "cases.queries.case_state", "cases.actions.outcomes"):
        monkeypatch.setattr(f"{module}.MAX_OUTCOMES", LIMIT)


def test_it_goes_on_and_forgets_none_of_its_earlier_calls(thread_of, shop, world, unreviewed):
    world.open(reference="ticket-1", outcomes=[], budget={"amount": "300.00", "currency": "USD"}, resume=False)
    thread = thread_of(agent([shop.tool()]))
    for number in range(7):
        assert answers(thread.ask(call(f"order-{number}")))[-1].status == "success"
    case = thread.case
    record = case.read()
    assert (len(record["outcomes"]), record["outcomes_omitted"], record["spent"]) == (LIMIT, 3, {"USD": "280.00"})
    assert "budget has 20.00 USD left" in answers(thread.ask(call("order-7")))[-1].content

    [replayed] = answers(thread.graph.invoke(None, thread.before("tools").config))
    assert (json.loads(replayed.content), len(shop.paid())) == ({"refunded": "40.00"}, 7)

    first = world.agent.get(f"{case.path}/outcomes?limit={LIMIT}")
    oldest, *others = first["results"] + world.agent.get(first["next"].partition("/api/v1")[2])["results"]
    assert world.agent.get(f"/proposals/{oldest['proposal']['id']}")["subject"] == "order-0"
    for outcome in others[:6]:
        world.verify(outcome["attempt"], True)
    assert world.reviewer.post(f"{case.path}/close", 409, disposition="Done.").blockers == {"effect_unverified"}

    world.verify(oldest["attempt"], True, observed={"amount": "400.00"})
    assert "effect_disputed" in case.read().blockers


def test_only_pending_calls_take_room(thread_of, shop, world):
    thread = thread_of(agent([shop.tool()]))
    waits = [waiting(thread.ask(call(f"order-{number}")))[0] for number in range(LIMIT)]
    assert "Finish some of them first" in answers(thread.ask(call("order-9")))[-1].content
    world.refuse({"id": waits[1]["proposal"], "revision": 1})
    [newest] = waiting(thread.ask(call("order-9")))
    shown = [outcome["key"] for outcome in thread.case.read()["outcomes"]]
    assert shown == [wait["outcome"] for wait in (waits[0], *waits[2:], newest)]


def test_a_case_that_is_no_thread_keeps_the_limit(world):
    case = world.open(*"abcd")
    for key in "abcd":
        case.leased(f"outcomes/{key}/complete", result="Done.")
    assert "Open another case" in str(case.leased("outcomes", 400, key="e", description="One more."))
