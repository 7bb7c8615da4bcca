"""Reads the messages of every supported shape as one list of events."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from casekeep.transcripts.values import clean, clean_text, identifier, keyword, parsed, tool_name

Message = dict[str, Any]

ROLES = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "customer": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "agent": "assistant",
    "model": "assistant",
    "tool": "tool",
    "function": "tool",
}
BODY_KEYS = ("content", "tool_calls", "function_call", "tool_call_id", "tool_messages", "parts")
# Tools that the provider runs, and that change nothing outside it.
HOSTED_READS = frozenset({"web_search", "web_fetch", "file_search", "tool_search", "image_generation"})
FOREIGN_CALL_KEYS = frozenset({"functionCall", "function_call", "toolUse", "toolCallId"})


class UnreadableRunError(Exception):
    """Importing this run could misstate what the agent did."""


@dataclass(frozen=True)
class Said:
    role: str
    text: str


@dataclass(frozen=True)
class Called:
    id: str
    name: str
    arguments: Any
    by_agent: bool = True
    hosted_read: bool = False


@dataclass(frozen=True)
class Answered:
    id: str
    name: str
    value: Any
    flagged: bool


Event = Said | Called | Answered


def role_of(message: Message) -> str:
    """Who wrote the message; nothing if that cannot be told."""
    if role := ROLES.get(keyword(message.get("role"))):
        return role
    kind = keyword(message.get("type"))
    if kind.endswith("_call_output") or "tool_call_id" in message:
        return "tool"
    if kind.endswith("_call") or kind == "reasoning":
        return "assistant"
    return ROLES.get(kind, "") if "content" in message else ""


def is_message(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    if not role_of(value):
        # Whoever made them, calls are not to be passed over in silence.
        return "role" in value and bool(value.get("tool_calls"))
    kind = keyword(value.get("type"))
    if kind.endswith(("_call", "_call_output")):
        return "call_id" in value or "arguments" in value or {"id", "status"} <= value.keys()
    if kind == "reasoning":
        return "summary" in value
    return any(key in value for key in BODY_KEYS)


def unwrap(value: Any) -> Message | None:
    """The message that a value is, or that a log entry holds as its only one."""
    if not isinstance(value, dict):
        return None
    if is_message(value):
        return value
    held: list[Message] = []
    for inner in value.values():
        if is_message(inner):
            held.append(inner)
        elif _holds_messages(inner):
            return None
    return held[0] if len(held) == 1 else None


def _holds_messages(value: Any, depth: int = 3) -> bool:
    if isinstance(value, dict):
        return depth > 0 and any(_holds_messages(inner, depth - 1) for inner in value.values())
    return isinstance(value, list) and any(map(is_message, value))


def read_turns(entries: list[Any]) -> list[list[Event]]:
    """The events of each turn. Calls made in parallel share a turn."""
    turns: list[list[Event]] = []
    in_batch = False
    for number, entry in enumerate(entries, start=1):
        message = unwrap(entry) or entry
        try:
            if not isinstance(message, dict):
                raise UnreadableRunError("is not an object")
            events = list(_events(message))
        except UnreadableRunError as error:
            raise UnreadableRunError(f"Message {number} {error}.") from None
        is_call_item = keyword(message.get("type")).endswith("_call")
        if in_batch and is_call_item:
            turns[-1] += events
        elif events:
            turns.append(events)
        in_batch = is_call_item and bool(turns)
    return turns


def _events(message: Message) -> Iterator[Event]:
    kind, role = keyword(message.get("type")), role_of(message)
    if kind.endswith("_call_output"):
        yield _answer(message, message.get("output"))
    elif kind.endswith("_call"):
        yield from _call_item(message, kind.removesuffix("_call"))
    elif role == "tool":
        yield from _tool_message(message)
    else:
        events = list(_spoken_message(message, role))
        if not role and any(isinstance(event, Called) for event in events):
            raise UnreadableRunError("calls a tool, but its role is neither assistant nor user")
        yield from events


def _tool_message(message: Message) -> Iterator[Event]:
    content = message.get("content")
    if isinstance(message.get("tool_messages"), list):
        yield from (_answer(m, m.get("content")) for m in _objects(message["tool_messages"]))
    elif any(keyword(block.get("type")).endswith("tool_result") for block in _objects(content)):
        yield from _blocks(content, "tool")
    else:
        yield _answer(message, content)


def _spoken_message(message: Message, role: str) -> Iterator[Event]:
    content = message.get("content", message.get("parts"))
    if text := _text(content).strip():
        yield Said(role, clean_text(text))
    in_blocks = list(_blocks(content, role))
    yield from in_blocks
    calls = parsed(message.get("tool_calls")) or []
    if isinstance(calls, dict):
        calls = [calls]
    if not isinstance(calls, list):
        raise UnreadableRunError("has tool calls that are not a list")
    if not calls and message.get("function_call"):
        calls = [parsed(message["function_call"])]
    # Frameworks repeat a provider's blocks in their own list of calls.
    seen = {event.id for event in in_blocks if isinstance(event, Called)}
    for call in calls:
        if (called := _call(call, role)).id not in seen:
            yield called


def _blocks(content: Any, role: str) -> Iterator[Event]:
    for block in _objects(content):
        kind = keyword(block.get("type"))
        if kind.endswith("tool_use") or kind in ("tool_call", "function_call"):
            yield _call(block, role)
        elif kind.endswith("tool_result"):
            yield _answer(block, block.get("content"))
        elif any(block.get(key) for key in FOREIGN_CALL_KEYS):
            raise UnreadableRunError("has a tool call in a shape that Casekeep does not read")


def _call(call: Any, role: str) -> Called:
    if not isinstance(call, dict):
        raise UnreadableRunError("has a tool call that is not an object")
    body = next(_objects([call.get("function"), call.get("custom")]), call)
    name = tool_name(body.get("name")) or tool_name(call.get("function"))
    if not name:
        raise UnreadableRunError("has a tool call with no name")
    return Called(
        id=_call_id(call),
        name=name,
        arguments=clean(parsed(_first(body, "arguments", "input", "args", "parameters"))),
        by_agent="user" not in (role, ROLES.get(keyword(call.get("requestor")))),
        hosted_read=keyword(call.get("type")) == "server_tool_use" and name in HOSTED_READS,
    )


def _call_item(item: Message, tool: str) -> Iterator[Event]:
    """A Responses item. Those that the provider ran carry their own result."""
    if tool in ("function", "custom_tool", "tool", "mcp"):
        yield _call(item, "assistant")
    else:
        arguments = clean(_first(item, "action", "actions", "operation", "code", "queries"))
        yield Called(_call_id(item), tool_name(tool) or "call", arguments, hosted_read=tool in HOSTED_READS)
    result = _first(item, "error", "output", "outputs", "results")
    ended = keyword(item.get("status")) in ("completed", "failed")
    if result is not None or (ended and "call_id" not in item and tool != "function"):
        yield _answer(item, result)


def _answer(holder: Message, content: Any) -> Answered:
    error = _first(holder, "is_error", "isError", "error")
    flagged = is_raised(error) or keyword(holder.get("status")) in ("error", "failed")
    value = _text(content) or content
    if is_raised(error) and error is not True and error != value:
        value = {"error": error, "content": value} if value else error
    return Answered(_call_id(holder), tool_name(holder.get("name")), clean(parsed(value)), flagged)


def is_raised(flag: Any) -> bool:
    """Whether an error field is set, even in an export that wrote every value as text."""
    return bool(flag) and keyword(flag) not in ("false", "none", "null", "0", "no")


def _call_id(holder: Message) -> str:
    return identifier(_first(holder, "tool_call_id", "tool_use_id", "call_id", "id"))


def _first(holder: Message, *keys: str) -> Any:
    return next((holder[key] for key in keys if holder.get(key) is not None), None)


def _objects(content: Any) -> Iterator[Message]:
    blocks = content if isinstance(content, list) else [content]
    return (block for block in blocks if isinstance(block, dict))


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    if not isinstance(content, list):
        return ""
    return "\n".join(
        block["text"]
        for block in _objects(content)
        if isinstance(block.get("text"), str)
        and keyword(block.get("type")) in ("", "text", "input_text", "output_text")
    )
