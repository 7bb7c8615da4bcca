"""Pydantic AI's message history: requests and responses, each a list of parts."""

from casekeep.integrations.transcripts.formats.common import Message, objects
from casekeep.integrations.transcripts.values import keyword

ROLES = {"request": "user", "response": "assistant"}


def role_of(message: Message) -> str:
    return ROLES.get(keyword(message.get("kind")), "") if isinstance(message.get("parts"), list) else ""


def rewrite(message: Message) -> list[Message] | None:
    if not (role := role_of(message)) or "role" in message:
        return None
    return [_as_message(part, role) for part in objects(message["parts"])]


def _as_message(part: Message, role: str) -> Message:
    kind, content = keyword(part.get("part_kind")), part.get("content")
    named = {"id": part.get("tool_call_id"), "name": part.get("tool_name")}
    if kind.endswith("tool-call"):
        type_ = "server_tool_use" if kind.startswith("builtin") else "tool_use"
        return {"role": role, "content": [named | {"type": type_, "input": part.get("args")}]}
    if kind.endswith("tool-return") or (kind == "retry-prompt" and part.get("tool_name")):
        outcome = keyword(part.get("outcome")) or "success"
        if outcome == "interrupted":
            content = {"interrupted": True, "content": content}
        failed = kind == "retry-prompt" or outcome != "success"
        return named | {"role": "tool", "content": content, "is_error": failed}
    if kind in ("user-prompt", "text"):
        texts = content if isinstance(content, list) else [content]
        return {"role": role, "content": [{"text": text} for text in texts]}
    return {"role": "system", "content": [part]}
