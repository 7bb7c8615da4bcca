"""OpenAI's Chat Completions messages, and the flat form of them. Other formats put their own parts in the content."""

from collections.abc import Callable, Iterator
from typing import Any

from casekeep.integrations.transcripts.events import (
    REFUSAL,
    Event,
    TextMessage,
    ToolCall,
    ToolResult,
    UnreadableRunError,
)
from casekeep.integrations.transcripts.formats.common import Message, objects, read_call, read_result, text_of
from casekeep.integrations.transcripts.values import clean_text, parsed

BODY_KEYS = ("content", "tool_calls", "function_call", "tool_call_id", "tool_messages", "parts")
ReadParts = Callable[[Any, str], list[Event]]


def read_message(message: Message, role: str, read_parts: ReadParts) -> Iterator[Event]:
    content = message.get("content", message.get("parts"))
    if role == "tool":
        yield from _results(message, content, read_parts)
        return
    if text := text_of(content).strip():
        yield TextMessage(role, clean_text(text))
    for holder in (message, *objects(content)):
        if isinstance(refusal := holder.get("refusal"), str) and refusal.strip():
            yield TextMessage(REFUSAL, clean_text(refusal.strip()))
    in_parts = read_parts(content, role)
    yield from in_parts
    # Frameworks repeat a provider's parts in their own list of calls.
    seen = {event.id for event in in_parts if isinstance(event, ToolCall)}
    yield from (call for call in _calls(message, role) if call.id not in seen)


def _results(message: Message, content: Any, read_parts: ReadParts) -> list[Event]:
    if isinstance(message.get("tool_messages"), list):
        return [read_result(each, each.get("content")) for each in objects(message["tool_messages"])]
    in_parts = read_parts(content, "tool")
    if any(isinstance(event, ToolResult) for event in in_parts):
        return in_parts
    return [read_result(message, message.get("content"))]


def _calls(message: Message, role: str) -> list[ToolCall]:
    calls = parsed(message.get("tool_calls") or message.get("toolCalls")) or []
    if isinstance(calls, dict):
        calls = [calls]
    if not isinstance(calls, list):
        raise UnreadableRunError("has tool calls that are not a list")
    if not calls and message.get("function_call"):
        calls = [parsed(message["function_call"])]
    return [read_call(call, role) for call in calls]
