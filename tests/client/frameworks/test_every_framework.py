"""What each adapter promises beyond the scenario's table."""

import pytest

from cases.models import Attempt, Proposal
from tests.client.frameworks.conftest import approve, call
from tests.client.frameworks.script import GUARD

pytestmark = pytest.mark.parametrize("framework", ["langchain", "openai", "pydantic"])
PAID = [("order-1", "40.00")]


def found(effect):
    return {"amount": effect.amount}


def test_only_a_reviewer_approves_and_the_model_then_reads_the_brief(start, shop, world):
    agent = start([call()], brief=True, subjects=["email:pat@example.com"])
    [wait] = agent.ask()
    assert (wait["for"], wait["tool_call_id"], agent.model.instructions) == ("approval", "call-1", "Be kind.")
    if not agent.approve_in_the_framework():
        # This run could not pause again, so the model was told, and the next one takes the request up.
        assert agent.model.heard[-1].startswith("Not finished. It waits for approval.")
        agent.model.turns = [[call("call-2")]]
        assert agent.ask()[0]["proposal"] == wait["proposal"]
    assert shop.paid == []

    approve(world, wait)
    assert agent.resume() == []
    assert (shop.paid, "R1" in agent.model.heard[-1]) == (PAID, True)
    assert agent.model.instructions.startswith("Be kind.") and wait["outcome"] in agent.model.instructions
    assert world.reviewer.get(f"/cases/{Proposal.objects.get().outcome.case_id}")["subjects"]


def test_parallel_async_calls_wait_and_go_each_by_itself(start, shop, world):
    async def refund(order: str, amount: str) -> dict:
        """Refund an order."""
        return shop.refund(order, amount)

    agent = start([call(), call("call-2", amount="5.00"), call("call-3", "order-2", "forty")], function=refund)
    first, second = sorted(agent.ask(), key=lambda wait: wait["tool_call_id"])
    approve(world, first)
    assert [wait["outcome"] for wait in agent.resume()] == [second["outcome"]]
    world.verify({"id": Attempt.objects.get().pk}, True)
    approve(world, second)
    assert agent.resume() == []
    assert shop.paid == [*PAID, ("order-1", "5.00")]
    assert [sum(text in heard for heard in agent.model.heard) for text in ("R1", "R2", "not a number")] == [1, 1, 1]


def test_a_reused_call_id_is_a_new_effect_once_the_model_has_heard_the_first(start, shop, unreviewed):
    agent = start([call()], [], [call(amount="5.00")], guard={"readback": found})
    for receipt in ("R1", "R2"):
        assert (agent.ask(), agent.model.heard[-1].replace('"', "'")) == ([], str({"receipt": receipt}))

    stranger = start([call(order="order-2")])
    assert (stranger.ask(), "R3" in stranger.model.heard[0]) == ([], True)
    assert shop.paid == [*PAID, ("order-1", "5.00"), ("order-2", "40.00")]


def test_a_model_that_lost_its_answer_is_told_before_it_may_ask_for_a_second_effect(start, shop, unreviewed):
    start([call()], guard={"readback": found}).ask()

    same = start([call("new-1")])
    assert same.ask() == []
    assert "Done earlier, and not sent again" in same.model.heard[0] and "R1" in same.model.heard[0]

    reworded = start([call("new-2", reason="Cracked")], [], [call("new-3", reason="Another lamp")])
    assert (reworded.ask(), shop.paid) == ([], PAID)
    [heard] = reworded.model.heard
    assert "already did a refund of 40.00 USD" in heard and "R1" not in heard
    assert (reworded.ask(), shop.paid) == ([], PAID * 2)


def test_a_lost_response_is_not_repeated_in_other_words_even_once_it_is_settled(start, shop, world, unreviewed):
    def lose():
        raise TimeoutError

    shop.then = lose
    start([call()]).ask()
    again = start([call("new-1", reason="Cracked")])
    [wait] = again.ask()
    assert wait["for"] == "reconciliation"
    world.verify({"id": wait["attempt"]}, True)
    assert again.resume() == []
    assert ("already did" in again.model.heard[0], shop.paid) == (True, PAID)


def test_a_mistake_leaves_no_tool_unguarded(start, shop):
    for guards, remedy in [
        ({"refnud": GUARD}, "no tool `refnud`"),
        ({"refund": True}, "`destination`"),
        ({"refund": GUARD | {"outcome": "refund"}}, "no `outcome`"),
        ({"refund": GUARD | {"amount": "total"}}, "has no `total`"),
    ]:
        with pytest.raises(TypeError, match=remedy):
            start([call()], guards=guards).ask()
    assert shop.paid == []


def test_a_replaced_request_does_not_come_back_once_its_replacement_was_sent(start, shop, world):
    first, second = start([call()]), start([call("new-1", reason="Cracked")], guard={"readback": found})
    first.ask()
    approve(world, *second.ask())
    assert (second.resume(), first.resume(), shop.paid) == ([], [], PAID)
    assert "already did a refund" in first.model.heard[0]


def test_a_request_in_other_words_replaces_an_unsent_one_and_two_live_ones_settle_down(start, shop, world):
    def pending():
        return {item["proposal"] for item in world.reviewer.get("/inbox")["results"]}

    first, second = start([call()]), start([call("new-1", reason="Cracked")])
    [old], [new] = first.ask(), second.ask()
    assert pending() == {new["proposal"]}
    approve(world, old, expect=409)

    assert [wait["proposal"] for wait in (*first.resume(), *second.resume())] == [old["proposal"], new["proposal"]]
    assert (pending(), shop.paid) == ({old["proposal"], new["proposal"]}, [])
