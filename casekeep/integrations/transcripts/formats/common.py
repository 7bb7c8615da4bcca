"""The roles, calls, results and text that most formats spell alike."""

from collections.abc import Iterator
from typing import Any

from casekeep.integrations.transcripts.events import ToolCall, ToolResult, UnreadableRunError
from casekeep.integrations.transcripts.values import clean, identifier, is_flag_set, keyword, parsed, tool_name

Message = dict[str, Any]

ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human", "customer"), "user"),
    **dict.fromkeys(("assistant", "ai", "agent", "model"), "assistant"),
    **dict.fromkeys(("tool", "function", "toolresult"), "tool"),
}
# Tools that the provider runs, and that change nothing outside it.
HOSTED_READS = frozenset({"web_search", "web_fetch", "file_search", "tool_search", "image_generation"})


def read_call(call: Any, role: str, *, hosted: bool = False) -> ToolCall:
    if not isinstance(call, dict):
        raise UnreadableRunError("has a tool call that is not an object")
    body = next(objects([call.get("function"), call.get("custom")]), call)
    name = tool_name(body.get("name")) or tool_name(call.get("function")) or tool_name(call.get("toolName"))
    if not name:
        raise UnreadableRunError("has a tool call with no name")
    return ToolCall(
        id=call_id(call),
        name=name,
        arguments=clean(parsed(first(body, "arguments", "input", "args", "parameters"))),
        by_agent="user" not in (role, ROLES.get(keyword(call.get("requestor")))),
        hosted_read=hosted and name in HOSTED_READS,
    )


def read_result(holder: Message, content: Any) -> ToolResult:
    error = first(holder, "is_error", "isError", "error")
    flagged = is_flag_set(error) or keyword(holder.get("status")) in ("error", "failed")
    value = text_of(content) or content
    if is_flag_set(error) and error is not True and error != value:
        value = {"error": error, "content": value} if value else error
    name = tool_name(first(holder, "name", "toolName"))
    return ToolResult(call_id(holder), name, clean(parsed(value)), flagged)


def call_id(holder: Message) -> str:
    return identifier(first(holder, "tool_call_id", "tool_use_id", "call_id", "toolCallId", "id"))


def first(holder: Message, *keys: str) -> Any:
    return next((holder[key] for key in keys if holder.get(key) is not None), None)


def objects(content: Any) -> Iterator[Message]:
    """The objects in a list, or the value itself if it is one."""
    parts = content if isinstance(content, list) else [content]
    return (part for part in parts if isinstance(part, dict))


def as_object(value: Any) -> Message:
    return value if isinstance(value, dict) else {}


def kind_of(holder: Message) -> str:
    return keyword(holder.get("type"))


def text_of(content: Any) -> str:
    if isinstance(content, str):
        return content
    if not isinstance(content, list):
        return ""
    return "\n".join(
        part["text"]
        for part in objects(content)
        if isinstance(part.get("text"), str) and kind_of(part) in ("", "text", "input_text", "output_text")
    )
