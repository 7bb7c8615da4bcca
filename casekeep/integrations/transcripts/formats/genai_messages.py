"""The messages of OpenTelemetry's GenAI conventions, which are lists of typed parts."""

from casekeep.integrations.transcripts.events import Event
from casekeep.integrations.transcripts.formats.common import Message, first, kind_of, objects, read_call, read_result


def rewrite(message: Message) -> list[Message] | None:
    parts = list(objects(message.get("parts")))
    if "content" in message or not any(map(_is_text, parts)):
        return None
    return [message | {"content": [part | {"text": part["content"]} if _is_text(part) else part for part in parts]}]


def _is_text(part: Message) -> bool:
    return kind_of(part) == "text" and "content" in part and "text" not in part


def read_part(part: Message, role: str) -> list[Event] | None:
    match kind_of(part):
        case "tool_call":
            return [read_call(part, role)]
        case "server_tool_call":
            return [read_call({"arguments": part.get("server_tool_call")} | part, role, hosted=True)]
        case "tool_call_response" | "server_tool_call_response":
            return [read_result(part, first(part, "response", "result", "server_tool_call_response"))]
    return None
