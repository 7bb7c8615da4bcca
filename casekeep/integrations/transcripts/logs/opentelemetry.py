"""OpenTelemetry's GenAI spans and events, as OTLP JSON or as the Python SDK prints them.

Messages are in attributes, in events on the span, or in log records that name it. Instrumentation that is older
than the conventions numbers them instead, as in `gen_ai.prompt.0.role`.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from casekeep.integrations.transcripts.conversations import Conversation
from casekeep.integrations.transcripts.events import ToolCall
from casekeep.integrations.transcripts.formats.common import Message, as_object, first, objects
from casekeep.integrations.transcripts.logs.spans import TraceReader, called_tools, decoded, seconds, set_tool
from casekeep.integrations.transcripts.logs.traces import Kind, Span
from casekeep.integrations.transcripts.pieces import Position, Problem
from casekeep.integrations.transcripts.values import MAX_STORED_DEPTH, identifier, keyword, snake_case

KIND_KEYS = ("gen_ai.operation.name", "openinference.span.kind", "traceloop.span.kind", "llm.request.type")
KINDS = {
    **dict.fromkeys(("chat", "generate_content", "text_completion", "completion", "llm", "call_llm"), Kind.MODEL),
    **dict.fromkeys(("execute_tool", "tool"), Kind.TOOL),
}
INPUT_KEYS = ("gen_ai.input.messages", "ai.prompt.messages", "gcp.vertex.agent.llm_request", "gen_ai.prompt")
OUTPUT_KEYS = ("gen_ai.output.messages", "gcp.vertex.agent.llm_response", "gen_ai.completion")
TOOL_NAME_KEYS = ("gen_ai.tool.name", "ai.toolCall.name", "tool.name")
CALL_ID_KEYS = ("gen_ai.tool.call.id", "ai.toolCall.id", "tool_call.id", "tool.id")
ARGUMENT_KEYS = (
    *("gen_ai.tool.call.arguments", "ai.toolCall.args", "gcp.vertex.agent.tool_call_args", "tool_arguments"),
    *("input.value", "traceloop.entity.input", "gen_ai.input.messages"),
)
RESULT_KEYS = (
    *("gen_ai.tool.call.result", "ai.toolCall.result", "gcp.vertex.agent.tool_response", "tool_response"),
    *("output.value", "traceloop.entity.output", "gen_ai.output.messages"),
)
MESSAGE_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
# OpenInference repeats a list's name in the singular, as in `tool_calls.0.tool_call.id`.
FILLER_STEPS = ("message", "message_content", "tool_call")


class OpenTelemetryReader(TraceReader):
    def __init__(self) -> None:
        super().__init__()
        self.records: defaultdict[tuple[str, str], list[tuple[Position, Message]]] = defaultdict(list)

    def take(self, value: Message, position: Position) -> bool:
        ids = as_object(value.get("context")) or value
        if not ({"traceId", "spanId"} <= ids.keys() or {"trace_id", "span_id"} <= ids.keys()):
            return False
        row = {snake_case(key): inner for key, inner in (value | ids).items()}
        trace, id_ = identifier(row["trace_id"]), identifier(row["span_id"])
        if "start_time_unix_nano" in row or ("start_time" in row and "attributes" in row):
            self._add_span(row, trace, id_, position)
        elif "time_unix_nano" in row or "observed_time_unix_nano" in row:
            self.records[trace, id_].append((position, row))
        else:
            return False
        return True

    def _add_span(self, row: Message, trace: str, id_: str, position: Position) -> None:
        attributes = _attributes(row.get("attributes"))
        # Pydantic AI keeps the events in an attribute.
        events = [*objects(row.get("events")), *({"attributes": e} for e in objects(decoded(attributes.get("events"))))]
        fields = {
            "conversation_id": identifier(first(attributes, "gen_ai.conversation.id", "session.id")),
            "user_id": identifier(first(attributes, "user.id", "enduser.id")),
        }
        parent = identifier(first(row, "parent_span_id", "parent_id"))
        span = Span(
            position, trace, id_, parent, _start(row), _kind(attributes), fields, called_tools=called_tools(attributes)
        )
        if span.kind is Kind.TOOL:
            name = first(attributes, *TOOL_NAME_KEYS, "traceloop.entity.name") or identifier(row.get("name"))
            asked, replied = _in_events(events)
            set_tool(
                span,
                name=name,
                id_=identifier(first(attributes, *CALL_ID_KEYS)),
                arguments=_or(first(attributes, *ARGUMENT_KEYS), _only_content(asked)),
                output=_or(first(attributes, *RESULT_KEYS), _only_content(replied)),
                error=_error(row, attributes, events),
                ended=True,
            )
        else:
            found = zip(_in_attributes(attributes), _in_events(events), _in_other_attributes(attributes), strict=True)
            self.set_messages(span, *(next(filter(None, places), None) for places in found))
        self.add(span)

    def finish(self) -> Iterator[Conversation | Problem]:
        for (trace, id_), records in self.records.items():
            rows = sorted((row for _, row in records), key=_start)
            asked, replied = _in_events(rows)
            span = self.spans.get((trace, id_)) or Span(records[0][0], trace, id_, "", _start(rows[0]), Kind.MODEL)
            if (asked or replied) and span.kind is not Kind.TOOL and not (span.history or span.reply):
                self.set_messages(span, asked, replied)
                self.add(span)
        return super().finish()

    def parts_alone(self, models: list[Span], position: Position) -> Iterator[Conversation]:
        # An attribute that is read alone has no labels, and of a reply it gives only the calls.
        for span in models:
            calls = [[event for event in turn if isinstance(event, ToolCall)] for turn in span.reply]
            yield Conversation(position, [], turns=[list(turn) for turn in calls])


def _or(value: Any, other: Any) -> Any:
    return other if value is None else value


def _kind(attributes: Message) -> Kind:
    if named := keyword(first(attributes, *KIND_KEYS)):
        return KINDS.get(named, Kind.OTHER)
    if first(attributes, *TOOL_NAME_KEYS):
        return Kind.TOOL
    return Kind.MODEL if first(attributes, "gen_ai.request.model", *INPUT_KEYS) else Kind.OTHER


def _start(row: Message) -> float:
    nanoseconds = identifier(first(row, "start_time_unix_nano", "time_unix_nano", "observed_time_unix_nano"))
    if nanoseconds.isdecimal() and len(nanoseconds) < 30:
        return int(nanoseconds) / 1e9
    return seconds(row.get("start_time"))


def _error(row: Message, attributes: Message, events: list[Message]) -> str | bool:
    status = as_object(row.get("status"))
    code = identifier(first(status, "code", "status_code")).upper()
    if code not in ("2", "STATUS_CODE_ERROR", "ERROR") and not attributes.get("error.type"):
        return False
    raised = next((_attributes(e.get("attributes")) for e in events if e.get("name") == "exception"), {})
    kind = attributes.get("error.type") or raised.get("exception.type")
    said = first(status, "message", "description") or raised.get("exception.message")
    return ": ".join(filter(None, map(identifier, (kind, said)))) or True


def _in_attributes(attributes: Message) -> tuple[Any, Any]:
    asked = first(attributes, *INPUT_KEYS) or _numbered(attributes, "gen_ai.prompt.", "llm.input_messages.")
    replied = first(attributes, *OUTPUT_KEYS) or _numbered(attributes, "gen_ai.completion.", "llm.output_messages.")
    if not replied and first(attributes, "ai.response.text", "ai.response.toolCalls"):
        said, calls = attributes.get("ai.response.text"), attributes.get("ai.response.toolCalls")
        replied = [{"role": "assistant", "content": said, "tool_calls": calls}]
    return asked, replied


def _in_other_attributes(attributes: Message) -> tuple[Any, Any]:
    holders = [value for value in attributes.values() if isinstance(value, str) and '"role"' in value]
    asked = attributes.get("input.value") or next(iter(holders), None)
    return asked, attributes.get("output.value") or next(iter(holders[1:]), None)


def _in_events(events: list[Message]) -> tuple[Any, Any]:
    asked: list[Any] = []
    replied: list[Any] = []
    whole: Message = {}
    for event in events:
        attributes = _attributes(event.get("attributes"))
        name = identifier(first(event, "name", "event_name") or attributes.get("event.name"))
        content = decoded(_any_value(event["body"]) if event.get("body") else attributes.get("gen_ai.event.content"))
        body = attributes | as_object(content)
        if name in MESSAGE_EVENTS:
            asked.append(body | {"role": MESSAGE_EVENTS[name], "content": _content(body)})
        elif name == "gen_ai.choice" and not replied:
            said = decoded(body.get("message", body.get("content")))
            message = said if isinstance(said, dict) else {"content": said}
            replied.append({"role": "assistant", "content": None, "tool_calls": body.get("tool_calls")} | message)
        else:
            whole |= body
    return first(whole, *INPUT_KEYS) or asked, first(whole, *OUTPUT_KEYS) or replied


def _content(body: Message) -> Any:
    """A list of parts may be written as text."""
    content = decoded(body.get("content"))
    return content if isinstance(content, list) else body.get("content")


def _only_content(messages: Any) -> Any:
    return next((message.get("content") for message in objects(messages)), None)


def _numbered(attributes: Message, *prefixes: str) -> list[Any]:
    """The messages that are spelled out as one attribute for each field."""
    root: Message = {}
    for key, value in attributes.items():
        if prefix := next(filter(key.startswith, prefixes), ""):
            path = key.removeprefix(prefix).split(".", 8)
            steps = ["content" if step == "contents" else step for step in path if step not in FILLER_STEPS]
            holder = root
            for step in steps[:-1]:
                holder[step] = as_object(holder.get(step))
                holder = holder[step]
            if steps and not isinstance(holder.get(steps[-1]), dict):
                holder[steps[-1]] = value
    return [{"content": None} | message for message in objects(_with_lists(root))] if root else []


def _with_lists(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if value and all(key.isdecimal() for key in value):
        return [_with_lists(value[key]) for key in sorted(value, key=lambda key: (len(key), key))]
    return {key: _with_lists(inner) for key, inner in value.items()}


def _attributes(value: Any, depth: int = 0) -> Message:
    if isinstance(value, dict):
        return value
    return {identifier(pair.get("key")): _any_value(pair.get("value"), depth + 1) for pair in objects(value)}


def _any_value(value: Any, depth: int = 0) -> Any:
    """What OTLP wraps with its type, as in `{"intValue": "7"}`."""
    if not isinstance(value, dict) or len(value) != 1 or depth > MAX_STORED_DEPTH:
        return None if value == {} else value
    ((kind, inner),) = value.items()
    match snake_case(kind):
        case "array_value":
            return [_any_value(each, depth + 1) for each in objects(as_object(inner).get("values"))]
        case "kvlist_value":
            return _attributes(as_object(inner).get("values"), depth)
        case "int_value":
            with suppress(ValueError):
                return int(identifier(inner))
    return inner if kind.lower().endswith("value") else value
