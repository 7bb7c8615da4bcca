"""Tells messages from other JSON, and reads those of every format as events."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from casekeep.integrations.transcripts.events import Event, TextMessage, ToolCall, UnreadableRunError
from casekeep.integrations.transcripts.formats import (
    anthropic,
    chat_completions,
    gemini,
    genai_messages,
    langchain,
    pi,
    pydantic_ai,
    responses,
    vercel,
)
from casekeep.integrations.transcripts.formats.common import ROLES, Message, kind_of, objects
from casekeep.integrations.transcripts.unread import UNREAD_CALL, holds_call
from casekeep.integrations.transcripts.values import keyword

# The first to know a message or a part reads it.
REWRITERS = (langchain.rewrite, vercel.rewrite, gemini.rewrite, genai_messages.rewrite, pi.rewrite, pydantic_ai.rewrite)
PART_READERS = (
    anthropic.read_part,
    genai_messages.read_part,
    langchain.read_part,
    vercel.read_part,
    pi.read_part,
    gemini.read_part,
)
# How hosts mark a turn that they wrote themselves.
INJECTED_FLAGS = ("isMeta", "isCompactSummary", "isSynthetic", "is_demo")


def role_of(message: Message) -> str:
    """Who wrote the message; nothing if that cannot be told."""
    if role := ROLES.get(keyword(message.get("role"))):
        return role
    kind = kind_of(message)
    if kind.endswith("_call_output") or "tool_call_id" in message:
        return "tool"
    if kind.endswith("_call") or kind == "reasoning":
        return "assistant"
    if kind in ROLES and "content" in message:
        return ROLES[kind]
    if not kind and "parts" not in message:
        return ""
    return langchain.role_of(message) or pydantic_ai.role_of(message) or gemini.role_of(message)


def is_message(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    if not role_of(value):
        # Whoever made them, calls are not to be passed over in silence.
        return "role" in value and bool(value.get("tool_calls"))
    if responses.is_call(value) or responses.is_output(value):
        return responses.is_whole(value)
    if kind_of(value) == "reasoning":
        return "summary" in value
    return any(key in value for key in chat_completions.BODY_KEYS) or bool(langchain.role_of(value))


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
            events = [event for each in _rewritten(message) for event in _events(each)]
            if _hides_call(entry, message, events):
                raise UnreadableRunError(f"has {UNREAD_CALL}")
        except UnreadableRunError as error:
            raise UnreadableRunError(f"Message {number} {error}.") from None
        if any(entry.get(flag) is True for flag in INJECTED_FLAGS):
            events = [replace(e, injected=True) if isinstance(e, TextMessage) else e for e in events]
        is_call_item = responses.is_call(message)
        if in_batch and is_call_item:
            turns[-1] += events
        elif events:
            turns.append(events)
        in_batch = is_call_item and bool(turns)
    return turns


def _rewritten(message: Message) -> list[Message]:
    return next((found for rewrite in REWRITERS if (found := rewrite(message)) is not None), [message])


def _events(message: Message) -> Iterator[Event]:
    if responses.is_call(message) or responses.is_output(message):
        yield from responses.read_item(message)
        return
    role = role_of(message)
    events = list(chat_completions.read_message(message, role, _read_parts))
    if not role and any(isinstance(event, ToolCall) for event in events):
        raise UnreadableRunError("calls a tool, but its role is neither assistant nor user")
    yield from events


def _hides_call(entry: Message, message: Message, events: list[Event]) -> bool:
    """Whether an entry that gave no call has one beside its content, which has been checked part by part."""
    if role_of(message) not in ("", "assistant") or responses.is_question(message):
        return False
    if not all(isinstance(event, TextMessage) for event in events):
        return False
    read = ("content", "kwargs", "data", "toolInvocations") if role_of(message) else ("content",)
    beside = {key: value for key, value in (entry | message).items() if value is not message and key not in read}
    return holds_call(beside if "content" in message else beside | {"parts": None})


def _read_parts(content: Any, role: str) -> list[Event]:
    events: list[Event] = []
    for part in objects(content):
        found = next((found for read in PART_READERS if (found := read(part, role)) is not None), None)
        # What a tool returned is data, whatever it looks like.
        if found is None and role != "tool" and (part.get("toolCallId") or holds_call(part, depth=1 if role else 4)):
            raise UnreadableRunError(f"has {UNREAD_CALL}")
        events += found or []
    return events
