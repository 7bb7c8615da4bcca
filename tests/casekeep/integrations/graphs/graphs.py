"""Small real graphs."""

import operator
from typing import Annotated, Any, TypedDict

from langchain_core.messages import AIMessage
from langgraph.channels import DeltaChannel
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import interrupt

PAT = "email:pat@example.com"


def thread(id="thread-1", **configurable):
    return {"configurable": {"thread_id": id, **configurable}, "recursion_limit": 1000}


def chain(state, saver, *nodes):
    return StateGraph(state).add_sequence(nodes).add_edge(START, nodes[0][0]).compile(saver)


def chat(saver):
    def reply(state):
        return {"messages": [AIMessage(f"You said: {state['messages'][-1].content}")]}

    return chain(MessagesState, saver, ("reply", reply))


def asking(saver):
    def ask(state):
        return {"messages": [AIMessage(interrupt({"question": "Refund the lamp?", "amount": "40.00"}))]}

    return chain(MessagesState, saver, ("ask", ask))


def say(graph, text, config):
    return said(graph.invoke({"messages": [("user", text)]}, config, durability="sync"))


def said(values):
    return [message.content for message in values.get("messages", [])]


class Box(TypedDict, total=False):
    step: int
    value: Any
    log: Annotated[list, operator.add]


def box(saver):
    return chain(Box, saver, ("count", lambda state: {"step": state.get("step", 0) + 1}))


def loop(state, saver, update, steps):
    builder = StateGraph(state).add_edge(START, "work")
    builder.add_node("work", lambda now: {"step": now["step"] + 1, **update(now)}, input_schema=state)
    return builder.add_conditional_edges("work", lambda now: "work" if now["step"] % steps else END).compile(saver)


def with_delta(saver, steps, **options):
    def extend(items, batches):
        return [*items, *(item for batch in batches for item in batch)]

    state = TypedDict("Delta", {"step": int, "items": Annotated[list, DeltaChannel(extend, **options)]})  # noqa: UP013
    return loop(state, saver, lambda now: {"items": [now["step"]]}, steps)
