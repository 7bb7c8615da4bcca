"""What a tool and its model get when a reviewer edits or declines a call."""

import json

from casekeep_client.langgraph import guarded_tool
from tests.client.guarded_tools.conftest import GUARD, Rejected, agent, answers, call, waiting


def edited_thread(world, thread_of, function, **options):
    world.policy(default={"editable": ["note"]})
    thread = thread_of(agent([guarded_tool(function, **GUARD, **options)]))
    thread.approve(*waiting(thread.ask(call(note="Broken"))), arguments={"note": "Cracked"})
    return thread


def test_the_tool_gets_the_edit_and_the_model_is_told(world, thread_of):
    notes = []

    def refund(order: str, amount: str, note: str) -> dict:
        """Refund an order."""
        notes.append(note)
        return {"refunded": amount}

    thread = edited_thread(world, thread_of, refund)
    [answer], [replayed] = answers(thread.resume()), answers(thread.graph.invoke(None, thread.before("tools").config))
    assert json.loads(answer.content)["edited_arguments"] == {"note": "Cracked"}
    assert (replayed.content, notes) == (answer.content, ["Cracked"])


def test_a_replay_does_not_resend_an_edited_call_that_was_rejected(world, thread_of):
    notes = []

    def refund(order: str, amount: str, note: str) -> dict:
        """Refund an order."""
        notes.append(note)
        raise Rejected("Closed account.")

    thread = edited_thread(world, thread_of, refund, rejects=Rejected)
    for state in (thread.resume(), thread.graph.invoke(None, thread.before("tools").config)):
        assert "rejected it" in answers(state)[0].content
    assert notes == ["Cracked"]


def test_the_model_is_told_why_a_call_was_declined(world, thread_of, shop):
    thread = thread_of(agent([shop.tool()]))
    [wait] = waiting(thread.ask())
    world.decline({"id": wait["proposal"], "revision": wait["revision"]})
    [answer] = answers(thread.resume())
    assert (answer.status, "Not this one." in answer.content, shop.calls) == ("error", True, 0)
