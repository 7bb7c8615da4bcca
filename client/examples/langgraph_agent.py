"""A LangGraph agent whose refunds go through Casekeep. Run it, approve the refund in the inbox, and run it again.

    export CASEKEEP_URL=http://127.0.0.1:8000 CASEKEEP_TOKEN=$(casekeep add_token refund-bot)
    python langgraph_agent.py

A script stands in for the model, and the file `refunds.jsonl` for a payment service.
"""

import json
from pathlib import Path

from langchain_core.messages import AIMessage, ToolMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from casekeep_client import Client
from casekeep_client.langgraph import CasekeepSaver, guarded_tool


def refund(order: str, amount: str, reason: str) -> dict:
    """Pay a customer back for an order."""
    entry = {"order": order, "amount": amount, "reason": reason}
    with Path("refunds.jsonl").open("a") as ledger:
        print(json.dumps(entry), file=ledger)
    return entry


def model(state):
    if isinstance(last := state["messages"][-1], ToolMessage):
        return {"messages": [AIMessage(f"About your refund: {last.content}")]}
    arguments = {"order": "order-3001", "amount": "40.00", "reason": "Arrived broken"}
    return {"messages": [AIMessage("", tool_calls=[{"name": "refund", "args": arguments, "id": "call-1"}])]}


# These two lines are all that Casekeep changes in the graph.
tools = [guarded_tool(refund, destination="shop", subject="order", currency="USD")]
checkpointer = CasekeepSaver(Client(), workflow="returns")

builder = StateGraph(MessagesState).add_node(model).add_node(ToolNode(tools))
builder.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
graph = builder.compile(checkpointer)

config = {"configurable": {"thread_id": "ticket-3001", "casekeep_subjects": ["email:pat@example.com"]}}
# With no input, a thread goes on from where it stopped.
request = None if graph.get_state(config).values else {"messages": [("user", "My lamp arrived broken.")]}
state = graph.invoke(request, config, durability="sync")

if "__interrupt__" in state:
    for wait in state["__interrupt__"][0].value["waiting"]:
        print(f"Waiting for {wait['for']}: {wait['message']}")
else:
    print(state["messages"][-1].content)
