"""The kinds of tool that can be guarded, and the mistakes that are named before anything is sent."""

import operator
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, InjectedToolCallId, StructuredTool, Tool, tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolNode, ToolRuntime
from langgraph.types import Command

from casekeep_client.langgraph import guarded_tool
from cases.models import Proposal
from tests.client.guarded_tools.conftest import GUARD, agent, answers, asking, call, waiting

SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}, "amount": {"type": "string"}}}


class Desk(MessagesState):
    customer: str


def kinds(shop):
    @tool(response_format="content_and_artifact", parse_docstring=True)
    def injected(
        order: str,
        amount: str,
        customer: Annotated[str, InjectedState("customer")],
        state: Annotated[dict, InjectedState],
        call_id: Annotated[str, InjectedToolCallId],
        runtime: ToolRuntime,
        config: RunnableConfig,
    ):
        """Refund an order.

        Args:
            order: Its number.
            amount: In dollars.
        """
        shop.refund(order, amount)
        return f"Paid {state['customer']} in {config['configurable']['thread_id']}", [call_id, runtime.tool_call_id]

    class Subclassed(BaseTool):
        name: str = "subclassed"
        description: str = "Refund an order."

        def _run(self, order: str, amount: str, run_manager=None):
            return shop.refund(order, amount)

    described = StructuredTool(name="described", description="Refund.", args_schema=SCHEMA, func=shop.refund)
    return [injected, Subclassed(), described]


def test_existing_tools_look_the_same_to_the_model_and_answer_the_same_twice(thread_of, shop, world):
    world.policy(actions={each.name: {"approvals": 0} for each in kinds(shop)})
    guarded = [guarded_tool(each, **GUARD) for each in kinds(shop)]
    assert list(map(convert_to_openai_tool, guarded)) == list(map(convert_to_openai_tool, kinds(shop)))

    thread = thread_of(agent(guarded, Desk))
    calls = [call(each.name, id=each.name, name=each.name) for each in guarded]
    first = answers(thread.graph.invoke(asking(*calls) | {"customer": "customer-7"}, thread.config))
    again = answers(thread.graph.invoke(None, thread.before("tools").config))
    assert [(each.content, each.artifact) for each in again] == [(each.content, each.artifact) for each in first]
    assert (first[0].content, first[0].artifact) == ("Paid customer-7 in ticket-1", ["injected"] * 2)
    assert len(shop.paid()) == 3
    reviewed = {each["proposal"]["action"]: each["proposal"]["arguments"] for each in thread.case.read()["outcomes"]}
    assert reviewed == {"injected": {"customer": "customer-7"}, "subclassed": {}, "described": {}}


def test_a_hand_written_tool_node_works_and_a_call_with_no_stable_key_is_refused(thread_of, shop):
    refund = shop.tool()

    def by_hand(state):
        return {"messages": [refund.invoke(each) for each in state["messages"][-1].tool_calls]}

    class Unnumbered(TypedDict):
        messages: Annotated[list, operator.add]

    def both_at_once(state):
        return ToolNode([refund]).invoke({"messages": [AIMessage("", tool_calls=[call()], id="made-here")]})

    def run(builder, name, request):
        return thread_of(builder).graph.invoke(request, {"configurable": {"thread_id": name}})

    with pytest.raises(TypeError, match="has no id"):
        run(agent(ToolNode([refund]), Unnumbered, id=None), "no id", asking(call()))
    with pytest.raises(TypeError, match="`messages_key`"):
        run(agent(ToolNode([shop.tool(messages_key="chat")])), "other key", asking(call()))
    earlier = [AIMessage("", tool_calls=[call()]), ToolMessage("Paid.", tool_call_id="call-1")]
    with pytest.raises(TypeError, match="Call the model in one node"):
        builder = StateGraph(MessagesState).add_node(both_at_once).add_edge(START, "both_at_once")
        run(builder, "one node", {"messages": earlier})
    twins = answers(run(agent([refund]), "same id", asking(call(), call("order-2"))))
    assert ["one at a time" in answer.content for answer in twins] == [True, True]
    assert not Proposal.objects.exists()
    assert [wait["for"] for wait in waiting(run(agent(by_hand), "by hand", asking(call())))] == ["approval"]
    assert shop.paid() == []


def test_a_guarded_tool_does_nothing_outside_a_casekeep_thread(shop):
    with pytest.raises(TypeError, match="CasekeepSaver"):
        shop.tool().invoke(call()["args"])
    with pytest.raises(TypeError, match="CasekeepSaver"):
        graph = agent(ToolNode([shop.tool()])).compile(InMemorySaver())
        graph.invoke(asking(call()), {"configurable": {"thread_id": "1"}})
    assert shop.calls == 0


def commanding(order: str, amount: str) -> Command:
    """Refund an order."""


@pytest.mark.parametrize(
    ("wrap", "remedy"),
    [
        (lambda shop: shop.tool(outcome="refund"), "no `outcome`"),
        (lambda shop: shop.tool(reject=ValueError), "no option `reject`"),
        (lambda shop: shop.tool(amount="total"), "has no `total`"),
        (lambda shop: guarded_tool(commanding, **GUARD), "guarded_step"),
        (lambda shop: guarded_tool(Tool("refund", str, "Refund."), **GUARD), "Guard its function"),
    ],
)
def test_a_mistake_in_wrapping_is_named_at_once(shop, wrap, remedy):
    with pytest.raises(TypeError, match=remedy):
        wrap(shop)
