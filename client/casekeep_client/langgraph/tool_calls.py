"""Identifying a tool call's effect, by the ID of the message that made the call and the call's own ID."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, ToolMessage
from langgraph.config import get_config
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolCallRequest

from casekeep_client.adapters.conversation import Answer, Conversation, call_key


def outcome_key(tool: str, call_id: str, message: AIMessage) -> str:
    """The call's outcome key. Models reuse call IDs, but a message keeps its ID through a re-run, an edit or a fork."""
    if not message.id:
        raise TypeError(
            f"The message that calls {tool} has no id, so a second run could not be told from a second request. "
            "Give the message an id, or give the state's messages the `add_messages` reducer."
        )
    if sum(call["id"] == call_id and call["name"] == tool for call in message.tool_calls) > 1:
        raise ValueError(f"Two calls of {tool} in one message have the same ID. Make them one at a time.")
    return call_key(tool, message.id, call_id)


def state_messages(messages_key: str) -> Sequence[Any]:
    """The messages in the running graph's state. One that was made inside the node would be new in each run."""
    states = []

    def keep_state(request: ToolCallRequest, execute: object) -> ToolMessage:
        states.append(request.state)
        return ToolMessage("", tool_call_id="")

    # A ToolNode that is given bare calls reads the state for them. LangGraph has no other public way to it.
    reader = ToolNode([], wrap_tool_call=keep_state)
    reader.invoke([{"type": "tool_call", "name": "", "args": {}, "id": ""}], get_config())
    state = states[0] if isinstance(states[0], Mapping) else vars(states[0])
    if messages_key not in state:
        raise TypeError(f"The graph's state has no `{messages_key}`. Name its messages in `messages_key`.")
    return state[messages_key] or ()


def calling_message(tool: str, call_id: str, messages: Sequence[Any]) -> AIMessage:
    for message in reversed(messages):
        if isinstance(message, ToolMessage) and message.tool_call_id == call_id and message.status == "success":
            break  # Any earlier call with this ID has had its answer.
        if isinstance(message, AIMessage) and any(call["id"] == call_id for call in message.tool_calls):
            return message
    raise TypeError(
        f"No message in the graph's state awaits this call of {tool}. "
        "Call the model in one node and the tool in the next, or use `guarded_step`."
    )


def conversation_of(messages: Sequence[Any], calling: AIMessage, *, is_saved: bool) -> Conversation:
    keys: dict[str | None, str] = {}
    answers = []
    for message in messages:
        if isinstance(message, AIMessage):
            keys |= _keys_of(message)
        elif isinstance(message, ToolMessage) and message.tool_call_id in keys:
            answers.append(Answer(keys[message.tool_call_id], str(message.content), message.status == "error"))
    return Conversation(answers, siblings=set(_keys_of(calling).values()), is_saved=is_saved)


def _keys_of(message: AIMessage) -> dict[str | None, str]:
    return {call["id"]: call_key(call["name"], message.id, call["id"]) for call in message.tool_calls}
