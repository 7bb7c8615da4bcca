"""The agent that both LangGraph workers run. A script stands in for the model."""

from typing import Any

from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from benchmarks.duplicates.job import AMOUNT, Job


def run(job: Job, refund: Any, checkpointer: BaseCheckpointSaver) -> None:
    def model(state: MessagesState) -> MessagesState:
        if isinstance(state["messages"][-1], ToolMessage):
            return {"messages": [AIMessage("Refunded.")]}
        call = {"name": "refund", "args": {"order": job.order, "amount": AMOUNT}, "id": "call-1"}
        return {"messages": [AIMessage("", tool_calls=[call])]}

    builder = StateGraph(MessagesState).add_node(model).add_node(ToolNode([refund]))
    builder.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    # LangGraph recovers a thread when it is invoked with no input.
    request = None if job.recovering else {"messages": [("user", f"Please refund {job.order}.")]}
    config = {"configurable": {"thread_id": job.order}}
    state = builder.compile(checkpointer).invoke(request, config, durability="sync")
    print("waiting" if "__interrupt__" in state else "finished")
