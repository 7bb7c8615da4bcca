"""LangChain's messages: dumped, stored as `{type, data}`, or serialised as a constructor and its arguments."""

from casekeep.integrations.transcripts.events import Event
from casekeep.integrations.transcripts.formats.common import ROLES, Message, as_object, kind_of, read_call
from casekeep.integrations.transcripts.values import keyword


def role_of(message: Message) -> str:
    """The role that the message's class stands for, as with `AIMessageChunk`."""
    name, body = kind_of(message), message
    if name == "constructor" and isinstance(path := message.get("id"), list) and path:
        name, body = keyword(path[-1]), as_object(message.get("kwargs"))
    elif name in ROLES and "content" in as_object(message.get("data")) and "content" not in message:
        return ROLES[name]
    if not name.endswith(("message", "messagechunk")) or "content" not in body:
        return ""
    return ROLES.get(name.removesuffix("chunk").removesuffix("message"), "")


def rewrite(message: Message) -> list[Message] | None:
    body = message
    if role := role_of(message):
        body = {"role": role} | (as_object(message.get("kwargs")) or as_object(message.get("data")) or message)
    # The provider's own fields. `tool_calls` repeats the calls among them, if the version has it.
    extra = as_object(body.get("additional_kwargs"))
    lacking = ("tool_calls", "function_call", "refusal", "tool_call_id")
    kept = {key: extra[key] for key in lacking if extra.get(key) and not body.get(key)}
    return [body | kept] if role or kept else None


def read_part(part: Message, role: str) -> list[Event] | None:
    """A standard content block, or a Responses item that is kept as one."""
    return [read_call(part, role)] if kind_of(part) in ("tool_call", "function_call") else None
