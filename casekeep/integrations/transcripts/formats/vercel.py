"""The Vercel AI SDK's model messages and UI messages, from version 4 on."""

from collections.abc import Iterator
from typing import Any

from casekeep.integrations.transcripts.events import Event
from casekeep.integrations.transcripts.formats.common import (
    Message,
    as_object,
    call_id,
    first,
    kind_of,
    objects,
    read_call,
    read_result,
)
from casekeep.integrations.transcripts.values import keyword

MODEL_PARTS = ("tool-call", "tool-result", "tool-error")
APPROVAL_PARTS = ("tool-approval-request", "tool-approval-response")
DENIED = "The call was denied."


def read_part(part: Message, role: str) -> list[Event] | None:
    match kind_of(part):
        case "tool-call":
            return [read_call(part, role, hosted=part.get("providerExecuted") is True)]
        case "tool-result":
            value, failed = _output(first(part, "output", "result"))
            return [read_result(part | {"is_error": True} if failed else part, value)]
        case "tool-error":
            return [read_result(part | {"is_error": True}, part.get("error"))]
        case kind if kind in APPROVAL_PARTS or kind.startswith("data-"):
            return []
    return None


def _output(output: Any) -> tuple[Any, bool]:
    """A result and whether it is an error. From version 5, it is wrapped with its type."""
    kind = kind_of(as_object(output))
    if kind == "execution-denied":
        return output.get("reason") or DENIED, True
    if kind in ("text", "json", "content", "error-text", "error-json") and "value" in output:
        return output["value"], kind.startswith("error")
    return output, False


def rewrite(message: Message) -> list[Message] | None:
    """A UI message holds all the steps of a reply, and each call holds its own result."""
    parts = list(objects(message.get("parts") or message.get("content")))
    if parts and all(kind_of(part) in APPROVAL_PARTS for part in parts):
        return []
    if not any(map(_invocation, parts)):
        listed = objects(message.get("toolInvocations"))
        parts = [{"type": "tool-invocation", "toolInvocation": each} for each in listed]
        if not parts:
            return None
        parts.append({"type": "text", "text": message.get("content")})
    return [{"role": message.get("role"), "content": [each]} for part in parts for each in _model_parts(part)]


def _invocation(part: Message) -> Message:
    """The call in a UI message's part; empty if it holds none."""
    kind = kind_of(part)
    if kind == "tool-invocation" and "toolInvocation" in part:
        return as_object(part["toolInvocation"])
    if kind == "dynamic-tool":
        return part
    if kind.startswith("tool-") and "state" in part and kind not in (*MODEL_PARTS, *APPROVAL_PARTS):
        return {"toolName": part["type"].strip()[len("tool-") :]} | part
    return {}


def _model_parts(part: Message) -> Iterator[Message]:
    if not (call := _invocation(part)):
        yield part
        return
    state = keyword(call.get("state"))
    if state == "approval-requested":
        return
    named = {"toolCallId": call_id(call), "toolName": call.get("toolName")}
    given = first(call, "input", "args", "rawInput")
    yield named | {"type": "tool-call", "input": given, "providerExecuted": call.get("providerExecuted")}
    if state == "output-error":
        yield named | {"type": "tool-error", "error": call.get("errorText")}
    elif state == "output-denied" or as_object(call.get("approval")).get("approved") is False:
        yield named | {"type": "tool-error", "error": DENIED}
    elif (state == "output-available" and not call.get("preliminary")) or state == "result" or "result" in call:
        yield named | {"type": "tool-result", "output": {"type": "json", "value": first(call, "output", "result")}}
