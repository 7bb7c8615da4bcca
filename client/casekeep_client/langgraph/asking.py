"""Which effect a tool call stands for: the message that asked, with the call's ID."""

import hashlib
import json

from langchain_core.messages import AIMessage, ToolMessage
from langgraph._internal._constants import CONFIG_KEY_READ
from langgraph.config import get_config


def outcome_key(tool: str, call_id: str, messages_key: str) -> str:
    """Models reuse a call's ID from turn to turn, and a re-run, an edit or a fork keeps the message's."""
    message = _asking_message(tool, call_id, messages_key)
    if not message.id:
        raise TypeError(
            f"The message that calls {tool} has no id, so a second run could not be told from a second request. "
            "Give the message an id, or give the state's messages the `add_messages` reducer."
        )
    if sum(call["id"] == call_id and call["name"] == tool for call in message.tool_calls) > 1:
        raise ValueError(f"Two calls of {tool} in one message have the same ID. Make them one at a time.")
    return f"{tool}-{hashlib.sha256(json.dumps([message.id, call_id]).encode()).hexdigest()[:12]}"


def _asking_message(tool: str, call_id: str, messages_key: str) -> AIMessage:
    """From the state as the node was given it. A message made inside the node would be made anew in each run."""
    try:
        messages = get_config()["configurable"][CONFIG_KEY_READ](messages_key)
    except KeyError:
        raise TypeError(f"The graph's state has no `{messages_key}`. Name its messages in `messages_key`.") from None
    for message in reversed(messages or ()):
        if isinstance(message, ToolMessage) and message.tool_call_id == call_id and message.status == "success":
            break  # Any earlier call with this ID has had its answer.
        if isinstance(message, AIMessage) and any(call["id"] == call_id for call in message.tool_calls):
            return message
    raise TypeError(
        f"No message in the state's `{messages_key}` awaits this call of {tool}. "
        "Call the model in one node and the tool in the next, or use `guarded_step`."
    )
