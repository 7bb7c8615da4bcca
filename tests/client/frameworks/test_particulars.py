"""What is particular to one framework."""

import asyncio
import re

import pytest
from pydantic import BaseModel

from casekeep_client import Client
from cases.models import Attempt, Case
from tests.client.frameworks.conftest import approve, call
from tests.client.frameworks.script import GUARD
from tests.reconciliation.payments import Payments
from tests.support.instance import CHECKOUT

PAID = [("order-1", "40.00")]


def only(*frameworks):
    return pytest.mark.parametrize("framework", frameworks)


@only("langchain")
def test_the_middleware_works_in_the_case_of_a_casekeep_saver(start, shop, world, casekeep):
    from casekeep_client.langgraph import CasekeepSaver

    agent = start([call()], checkpointer=CasekeepSaver(casekeep, workflow="threads"))
    approve(world, *agent.ask())
    assert (agent.resume(), shop.paid, Case.objects.get().workflow.name) == ([], PAID, "threads")


@only("langchain")
@pytest.mark.parametrize(("sends", "status"), [(True, "withdrawn"), (False, "pending")])
def test_a_saved_request_that_the_model_has_left_is_not_sent_on_approval(start, world, casekeep, stub, sends, status):
    from casekeep_client.langgraph import CasekeepSaver

    Payments(world, stub, "shop").connect(brokered=True, send_on_approval=sends)
    agent = start([call()], [call("call-2", amount="25.00")], checkpointer=CasekeepSaver(casekeep, workflow="threads"))
    waits = *agent.ask(), *agent.ask()
    assert [world.reviewer.get(f"/proposals/{wait['proposal']}")["status"] for wait in waits] == [status, "pending"]


@only("pydantic")
def test_a_conversation_takes_any_number_of_calls_and_closes_when_idle(start, shop, world, unreviewed, monkeypatch):
    monkeypatch.setattr("cases.queries.outcomes.MAX_OUTCOMES", 1)
    world.destination("shop", accepts=["receipt"])
    agent = start([call()], [], [call("call-2", "order-2")], brief=True)
    agent.ask()
    world.wait(days=4)
    world.run("escalation")
    assert Case.objects.get().status == "closed"
    assert (agent.ask(), len(shop.paid), Case.objects.get().status) == ([], 2, "open")


def test_a_step_works_under_another_checkpointer(shop, world, casekeep):
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph

    from casekeep_client.langgraph import guarded_step

    def pay(state):
        guarded_step(shop.refund, workflow="refunds", client=casekeep, **GUARD)("order-1", "40.00")

    graph = StateGraph(MessagesState).add_node(pay).add_edge(START, "pay").compile(InMemorySaver())
    config = {"configurable": {"thread_id": "ticket-1"}}
    approve(world, *graph.invoke({"messages": []}, config)["__interrupt__"][0].value["waiting"])
    for request in (None, {"messages": []}):
        assert ("__interrupt__" in graph.invoke(request, config), shop.paid) == (False, PAID)


@pytest.mark.parametrize(("framework", "option"), [("openai", "needs_approval"), ("pydantic", "requires_approval")])
def test_the_policy_replaces_a_tools_own_approval_and_the_guard_fills_in_the_key(start, world, unreviewed, option):
    def refund(order: str, amount: str, idempotency_key: str = "") -> str:
        """Refund an order."""
        return idempotency_key

    agent = start([call(idempotency_key="mine")], function=refund, tool_options={option: True})
    assert agent.ask() == []
    assert (agent.model.heard, [*agent.model.parameters]) == (
        [world.agent.get(f"/attempts/{Attempt.objects.get().pk}")["idempotency_key"]],
        ["order", "amount"],
    )


@only("openai")
def test_a_call_that_times_out_pauses_the_run_when_the_model_asks_again(start, shop, unreviewed):
    from agents import AgentHooks, RunContextWrapper

    seen = []

    class Hooks(AgentHooks):
        async def on_llm_start(self, *args):
            seen.append("model")

        async def on_tool_start(self, *args):
            seen.append("tool")

    async def refund(context: RunContextWrapper, order: str, amount: str) -> dict:
        """Refund an order."""
        shop.refund(order, amount)
        raise TimeoutError(context.context["ticket"])

    agent = start([call()], [call("call-2", amount="40")], function=refund, hooks=Hooks())
    assert [wait["for"] for wait in agent.ask()] == ["reconciliation"]
    assert agent.model.heard[0].startswith("Not finished. It waits for reconciliation. Do not ask for it again")
    assert (shop.paid, seen) == (PAID, ["model", "tool", "model"])


@only("openai")
def test_a_repeat_pauses_the_run_until_it_is_approved_as_one(start, shop, world, unreviewed):
    agent = start([call()], [call("call-2")], guard={"readback": lambda effect: {"amount": effect.amount}})
    [wait] = agent.ask()
    assert (wait["blockers"][0]["code"], shop.paid) == ("effect_done", PAID)
    approve(world, wait, allow_repeat=True)
    assert (agent.resume(), shop.paid, Attempt.objects.count()) == ([], PAID * 2, 2)


class Refund(BaseModel):
    order: str
    amount: str


@only("pydantic")
def test_a_models_fields_are_reviewed_and_a_tool_return_keeps_its_metadata(start, shop, world):
    from pydantic_ai import ToolReturn

    def refund(request: Refund) -> ToolReturn:
        """Refund an order."""
        return ToolReturn(shop.refund(request.order, request.amount), metadata="kept")

    agent = start([call()], function=refund)
    approve(world, *agent.ask(), amount="25.00")
    assert (agent.resume(), shop.paid) == ([], [("order-1", "25.00")])
    [answer] = agent.result.all_messages()[-2].parts
    assert (answer.content["result"], answer.metadata) == ({"receipt": "R1"}, "kept")


@only("pydantic")
def test_a_tool_with_only_a_schema_gets_what_the_model_wrote(start, unreviewed):
    from pydantic_ai import Tool

    schema = {
        "type": "object",
        "properties": {name: {"type": "string"} for name in ("order", "amount", "from", "note")},
    }
    agent = start([call(**{"from": "till"})], function=Tool.from_schema(lambda **given: given, "refund", "", schema))
    assert agent.ask() == []
    assert agent.model.heard == [str({"order": "order-1", "amount": "40.00", "from": "till"})]


@only("pydantic")
def test_a_request_to_retry_may_be_a_rejection_but_a_time_out_never_is(start, unreviewed):
    from pydantic_ai import ModelRetry

    async def refund(order: str, amount: str) -> dict:
        """Refund an order."""
        if order == "order-1":
            raise ModelRetry("No such order.")
        await asyncio.Event().wait()

    turns = [call()], [call("call-2", "order-2")]
    agent = start(*turns, function=refund, guard={"rejects": ModelRetry}, tool_options={"timeout": 0.01})
    assert [wait["for"] for wait in agent.ask()] == ["reconciliation"]
    assert "rejected it: ModelRetry: No such order." in agent.model.heard[0]


@only("langchain", "openai", "pydantic")
def test_a_call_waits_while_casekeep_is_down(start, shop, casekeep, stub, monkeypatch):
    down = Client(stub(lambda heard: None).url, "token", retry_for=0)
    monkeypatch.setattr(casekeep, "transport", down.transport)
    with down:
        assert ([wait["for"] for wait in start([call()], brief=True).ask()], shop.paid) == (["unblocking"], [])


def test_the_client_imports_no_private_module_of_a_framework():
    private = re.compile(r"^\s*(from|import) (lang\w+|agents|pydantic\w*)\b.*[. ]_[a-zA-Z]", re.MULTILINE)
    assert [path.name for path in (CHECKOUT / "client").rglob("*.py") if private.search(path.read_text())] == []


@only("langchain")
def test_a_streamed_agent_shows_one_answer_for_one_call(start, unreviewed):
    agent = start([call()])
    streamed = agent.agent.stream({"messages": ["Please."]}, agent.config, stream_mode="messages")
    assert [message.content for message, _ in streamed if message.type == "tool"] == ['{"receipt": "R1"}']


@only("openai")
def test_a_streamed_run_knows_what_its_model_has_heard(start, shop, unreviewed):
    from agents import Runner

    agent = start(
        [call()], [call("call-2", amount="5.00")], guard={"readback": lambda effect: {"amount": effect.amount}}
    )

    async def stream():
        async for _ in Runner.run_streamed(agent.agent, "Please.", context=agent.context).stream_events():
            pass

    asyncio.run(stream())
    assert shop.paid == [*PAID, ("order-1", "5.00")]
