"""Nothing is sent before the message that asks for it is saved."""

import asyncio
import threading

import pytest
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

from casekeep_client import Unavailable
from casekeep_client.langgraph import guarded_step, node_checkpoints, saving
from cases.models import Proposal
from tests.client.guarded_tools.conftest import GUARD, agent, answers, asking, call, waiting

PAID = [("order-1", "40.00")]


def around(inner):
    return StateGraph(MessagesState).add_node("clerk", inner).add_edge(START, "clerk")


def run(thread, request, mode, **options):
    if mode == "async":
        return asyncio.run(thread.graph.ainvoke(request, thread.config, **options))
    return thread.graph.invoke(request, thread.config, **options)


@pytest.fixture
def slow_save(monkeypatch):
    """Holds up the checkpoint before the tools until the guard has begun to wait. It is then saved, or `lost`."""
    waited, post, sleep = threading.Event(), saving.Save._post, node_checkpoints.sleep
    waited.lost = False

    def held_up(save, transport, saves):
        if "branch:to:tools" in save._entry.get("channels", ()):
            for _ in range(3000):
                if waited.is_set():
                    break
                yield from sleep(0.01)
            if waited.lost:
                raise Unavailable("The save was lost.")
        yield from post(save, transport, saves)

    monkeypatch.setattr(saving.Save, "_post", held_up)
    monkeypatch.setattr(node_checkpoints, "sleep", lambda seconds: waited.set() or sleep(seconds))
    return waited


@pytest.mark.parametrize("mode", ["sync", "async"])
@pytest.mark.parametrize("nested", [False, True])
def test_a_call_whose_message_is_lost_is_never_sent(thread_of, shop, unreviewed, slow_save, mode, nested):
    builder = agent([shop.tool(readback=shop.find)])
    thread = thread_of(around(builder.compile()) if nested else builder)
    slow_save.lost = True
    if nested:
        assert "could not be saved" in waiting(run(thread, asking(call()), mode))[0]["message"]
    else:
        with pytest.raises(Unavailable, match="was lost"):
            run(thread, asking(call()), mode)
    assert shop.paid() == []

    slow_save.lost = False
    slow_save.clear()
    assert [answer.status for answer in answers(run(thread, None, mode))] == ["success"]
    assert slow_save.is_set() and shop.paid() == PAID


def test_a_step_waits_for_the_state_that_its_key_is_made_from(thread_of, shop, unreviewed, slow_save):
    def pay(state):
        guarded_step(shop.refund, outcome=state["messages"][-1].id, **GUARD)("order-1", "40.00")

    slow_save.lost = True
    with pytest.raises(Unavailable):
        thread_of(agent(pay)).ask()
    assert shop.paid() == []


def test_a_graph_that_saves_only_at_exit_stops_to_save(thread_of, shop, unreviewed):
    thread = thread_of(agent([shop.tool()]))
    [wait] = waiting(run(thread, asking(call()), "sync", durability="exit"))
    assert (wait["for"], shop.paid()) == ("saving", [])
    assert len(answers(run(thread, None, "sync", durability="exit"))) == 1
    assert shop.paid() == PAID


def test_a_blocking_step_in_an_async_node_does_not_wait_for_its_own_loop(thread_of, shop, unreviewed):
    async def pay(state):
        guarded_step(shop.refund, **GUARD)("order-1", "40.00")

    run(thread_of(around(pay)), asking(), "async")
    assert shop.paid() == PAID


def test_a_message_that_is_made_in_an_unsaved_subgraph_is_a_clear_error(thread_of, shop):
    unsaved = agent(ToolNode([shop.tool()])).compile(checkpointer=False)
    saved_inside_unsaved = around(agent(ToolNode([shop.tool()])).compile()).compile(checkpointer=False)
    for inner in (unsaved, saved_inside_unsaved):
        with pytest.raises(TypeError, match="checkpointer=False"):
            thread_of(around(inner)).ask()
    assert not Proposal.objects.exists()


def test_an_unsaved_subgraph_may_answer_a_message_that_its_parent_saved(thread_of, shop):
    thread = thread_of(agent(around(ToolNode([shop.tool()])).compile(checkpointer=False)))
    thread.approve(*waiting(thread.ask()))
    assert len(answers(thread.resume())) == 1
    assert (Proposal.objects.count(), shop.paid()) == (1, PAID)
