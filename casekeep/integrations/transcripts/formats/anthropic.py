"""The content blocks of Anthropic's Messages, for the caller's tools and for those that Anthropic runs."""

from casekeep.integrations.transcripts.events import Event
from casekeep.integrations.transcripts.formats.common import Message, kind_of, read_call, read_result


def read_part(part: Message, role: str) -> list[Event] | None:
    kind = kind_of(part)
    if kind.endswith("tool_use"):
        return [read_call(part, role, hosted=kind == "server_tool_use")]
    if kind.endswith("tool_result"):
        return [read_result(part, part.get("content"))]
    return None
