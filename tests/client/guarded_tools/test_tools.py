"""A guarded tool in real graphs. Every count of effects is the ledger's."""

import asyncio
import json
import threading

import pytest
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, Send

from casekeep_client import Client, Refused
from casekeep_client.langgraph import guarded_step, guarded_tool
from tests.client.guarded_tools.conftest import GUARD, Rejected, agent, answers, asking, call, waiting

PAID = [("order-1", "40.00")]


def test_only_a_reviewer_approves_and_a_replay_or_a_fork_repeats_nothing(thread_of, shop):
    thread = thread_of(agent([shop.tool(readback=shop.find)]))
    state = thread.ask()
    [wait] = waiting(state)
    assert state["__interrupt__"][0].value["case"] == thread.case.id
    assert (wait["for"], wait["tool_call_id"]) == ("approval", "call-1")
    assert thread.case.read()["lease_holder"] is None
    for value in (True, {"approved": True}):
        assert waiting(thread.resume(Command(resume=value))) == [wait]
    assert shop.paid() == []

    thread.approve(wait)
    [answer] = answers(thread.resume(Command(resume="go")))
    assert json.loads(answer.content) == {"refunded": "40.00"}
    assert thread.case.outcome(wait["outcome"])["attempt"]["status"] == "succeeded"

    asked = thread.before("tools")
    assert answers(thread.graph.invoke(None, asked.config))[0].content == answer.content
    [changed] = answers(thread.graph.invoke(None, thread.edit(asked, call(amount="90.00"))))
    assert (changed.status, "already stands for refund of 40.00 USD" in changed.content) == ("error", True)
    # From further back the model asks anew, and it is the repeat window that stops it.
    [repeat] = waiting(thread.graph.invoke(None, thread.before("model").config))
    assert "effect_done" in [blocker["code"] for blocker in repeat["blockers"]]
    assert shop.paid() == PAID


def test_an_amount_changed_after_the_review_is_not_sent_and_the_reviewer_sees_the_difference(thread_of, shop, desk):
    thread = thread_of(agent([shop.tool()]))
    [reviewed] = waiting(thread.ask())
    thread.approve(reviewed)
    thread.edit(thread.graph.get_state(thread.config), call(amount="400.00"))
    [wait] = waiting(thread.resume())
    assert (wait["for"], wait["proposal"], wait["revision"]) == ("approval", reviewed["proposal"], 2)
    assert shop.paid() == []

    page = desk.read("review-proposal", wait["proposal"])
    assert "It stopped at a guarded call" in page and "approval_pending" not in page
    assert "Graph value" not in desk.read("admin:retention_record_changelist")
    assert "Graph value" in desk.read("admin:retention_record_changelist", q="graph_value")
    difference = page[page.index("Changed since revision 1") :]
    assert "40.00" in difference.split("<del>")[1].split("</del>")[0]
    assert "400.00" in difference.split("<ins>")[1].split("</ins>")[0]

    thread.approve(wait, amount="25.00")
    [answer] = answers(thread.resume())
    assert "lowered the amount. Done: refund of 25.00 USD" in answer.content
    assert shop.paid() == [("order-1", "25.00")]


def test_two_turns_that_reuse_a_call_id_are_two_effects(thread_of, shop, unreviewed):
    thread = thread_of(agent([shop.tool()]))
    thread.ask(call("order-1"))
    assert [answer.status for answer in answers(thread.ask(call("order-2")))] == ["success"] * 2
    assert shop.paid() == [*PAID, ("order-2", "40.00")]


def test_parallel_calls_share_the_lease_and_one_interrupt(thread_of, shop):
    thread = thread_of(agent([shop.tool()]))
    waits = waiting(thread.ask(*(call(f"order-{n}", id=f"call-{n}") for n in (1, 2, 3))))
    assert sorted(wait["tool_call_id"] for wait in waits) == ["call-1", "call-2", "call-3"]
    thread.approve(*waits[:2])
    shop.then = threading.Barrier(2, timeout=60).wait
    assert waiting(thread.resume(Command(resume=True))) == waits[2:]
    assert len(shop.paid()) == shop.calls == 2
    assert "dispatch.blocked" not in thread.case.events()


def test_under_asyncio_an_interrupt_waits_for_the_send_beside_it(thread_of, shop, unreviewed):
    async def refund(order: str, amount: str) -> dict:
        """Refund an order, slowly."""
        await asyncio.sleep(0.5)
        return shop.refund(order, amount)

    tools = [guarded_tool(refund, **GUARD), shop.tool(action="credit").model_copy(update={"name": "credit"})]
    thread = thread_of(agent(tools))
    request = asking(call(), call("order-2", id="call-2", name="credit"))
    [wait] = waiting(asyncio.run(thread.graph.ainvoke(request, thread.config)))
    assert (wait["tool_call_id"], shop.paid()) == ("call-2", PAID)
    thread.approve(wait)
    state = asyncio.run(thread.graph.ainvoke(None, thread.config))
    assert [answer.status for answer in answers(state)] == ["success"] * 2
    assert shop.paid() == [*PAID, ("order-2", "40.00")]


def test_parallel_subgraphs_wait_and_send_in_their_parents_case(thread_of, shop):
    builder = StateGraph(MessagesState).add_node("clerk", agent([shop.tool()]).compile())
    builder.add_conditional_edges(START, lambda _: [Send("clerk", asking(call(f"order-{n}"))) for n in (1, 2)])
    thread = thread_of(builder)
    waits = waiting(thread.ask())
    assert {wait["outcome"] for wait in waits} == {outcome["key"] for outcome in thread.case.read()["outcomes"]}
    thread.approve(*waits)
    assert len(answers(thread.resume())) == 2
    assert shop.paid() == [*PAID, ("order-2", "40.00")]


def test_an_unknown_outcome_never_reaches_the_model_until_it_is_settled(thread_of, shop, world, unreviewed):
    thread = thread_of(agent([shop.tool()]))
    shop.lose_answers()
    state = thread.ask(call(), call("order-2", id="call-2"))
    found, given_up = sorted(waiting(state), key=lambda wait: wait["tool_call_id"])
    assert (found["for"], given_up["for"], answers(state)) == ("reconciliation", "reconciliation", [])
    thread.edit(thread.before("tools"), call(amount="1.00"))
    assert waiting(thread.resume()) == [found]

    world.verify({"id": found["attempt"]}, True)
    world.resolve({"id": given_up["attempt"]}, "abandoned")
    done, unknown = answers(thread.graph.invoke(None, thread.before("tools").config))
    assert done.content == "Done: refund of 40.00 USD for order-1."
    assert "Do not ask for it again" in unknown.content
    assert shop.paid() == [*PAID, ("order-2", "40.00")]


def assert_not_done(state, *reasons):
    for answer, reason in zip(answers(state), reasons, strict=True):
        assert answer.status == "error" and answer.content.startswith("Not done.") and reason in answer.content


def test_a_reviewers_no_goes_to_the_model_with_its_reason_and_a_rejection_is_not_sent_again(thread_of, shop, world):
    world.policy(actions={"refund": {"approvals": 0}})
    shop.ledger.reject({shop.reference: "The card is closed."})
    credit = shop.tool(action="credit").model_copy(update={"name": "credit"})
    thread = thread_of(agent([shop.tool(rejects=[Rejected]), credit]))
    state = thread.ask(call(), *(call(f"order-{n}", id=f"call-{n}", name="credit") for n in (2, 3)))
    refused, sent_back = sorted(waiting(state), key=lambda wait: wait["tool_call_id"])
    world.refuse({"id": refused["proposal"], "revision": 1})
    world.reviewer.post(f"/proposals/{sent_back['proposal']}/request-changes", revision=1, reason="Only half.")
    assert_not_done(thread.resume(), "The card is closed.", "Not owed.", "Only half.")
    assert (shop.calls, shop.paid()) == (1, [])


def test_what_cannot_be_proposed_or_allowed_goes_to_the_model_with_its_remedy(thread_of, shop, world):
    world.policy(actions={"refund": {"limit": {"amount": "100.00", "currency": "USD"}}})
    state = thread_of(agent([shop.tool()])).ask(*(call(amount=each, id=each) for each in ("500", "forty", "0.001")))
    assert_not_done(state, "Propose an amount within it.", "not a number", "amount")
    assert shop.calls == 0


def test_a_dead_agents_lease_is_taken_over_but_a_persons_is_not(thread_of, shop, world):
    thread = thread_of(agent([shop.tool()]))
    thread.approve(*waiting(thread.ask()))
    case = thread.case
    case.resume(by=world.reviewer)
    [wait] = waiting(thread.resume())
    assert (wait["for"], wait["blockers"][0]["code"], shop.paid()) == ("unblocking", "lease_held", [])
    case.leased("pause")
    assert case.resume(by=world.substitute)["lease"]
    assert len(answers(thread.resume())) == 1
    assert shop.paid() == PAID


def test_a_plain_python_worker_finishes_what_the_graph_began(thread_of, shop, world, live_server):
    thread = thread_of(agent([shop.tool()]))
    [wait] = waiting(thread.ask())
    thread.approve(wait)
    with Client(live_server.url, world.substitute.token) as client, client.case(id=thread.case.id) as case:
        [key] = [key for key, outcome in case.record.outcomes.items() if outcome.next == "dispatch"]
        case.finish(key, lambda effect: shop.refund(effect.subject, str(effect.amount)), readback=shop.find)
        case.close("Refunded.")
    [answer] = answers(thread.resume())
    assert json.loads(answer.content) == {"refunded": "40.00"}
    assert "case_closed" in answers(thread.ask(call("order-2")))[-1].content
    assert shop.paid() == PAID


def test_a_person_finishes_what_the_graph_began(thread_of, shop, world, desk):
    thread = thread_of(agent([shop.tool()]))
    [wait] = waiting(thread.ask())
    thread.approve(wait)
    shop.refund("order-1", "40.00")
    desk.do("record-manual-effect", thread.case.id, wait["outcome"], evidence="Paid at the bank.", result="accepted")
    world.verify(thread.case.outcome(wait["outcome"])["attempt"], True)
    world.reviewer.post(f"{thread.case.path}/close", disposition="Refunded by hand.")
    [answer] = answers(thread.resume())
    assert (answer.status, answer.content) == ("success", "Paid at the bank.")
    assert shop.paid() == PAID


def test_a_step_in_an_ordinary_node_waits_sends_once_and_raises_a_refusal(thread_of, shop, world):
    async def credit(order, amount):
        return shop.refund(order, amount)

    async def pay(state):
        result = await asyncio.to_thread(guarded_step(shop.refund, **GUARD), "order-1", "40.00")
        assert result.receipt == {"refunded": "40.00"}
        await guarded_step(credit, **GUARD, outcome="goodwill")("order-2", "5.00")

    thread = thread_of(StateGraph(MessagesState).add_node(pay).add_edge(START, "pay"))
    thread.approve(*waiting(asyncio.run(thread.graph.ainvoke(asking(), thread.config))))
    [wait] = waiting(asyncio.run(thread.graph.ainvoke(None, thread.config)))
    assert wait["outcome"] == "goodwill"
    world.refuse({"id": wait["proposal"], "revision": 1})
    with pytest.raises(Refused, match="Not owed"):
        asyncio.run(thread.graph.ainvoke(None, thread.config))
    assert shop.paid() == PAID
