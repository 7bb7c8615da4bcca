"""Langfuse's traces and observations, as its pages, its API and its batch exports write them."""

from collections.abc import Iterator
from typing import Any

from casekeep.integrations.transcripts.conversations import Conversation, label
from casekeep.integrations.transcripts.formats.common import Message, as_object, first, kind_of, objects
from casekeep.integrations.transcripts.identity import labels_of
from casekeep.integrations.transcripts.logs.spans import TraceReader, called_tools, decoded, seconds, set_tool
from casekeep.integrations.transcripts.logs.traces import Kind, Span
from casekeep.integrations.transcripts.pieces import Position
from casekeep.integrations.transcripts.values import identifier, keyword

KINDS = {"generation": Kind.MODEL, "tool": Kind.TOOL} | dict.fromkeys(
    ("span", "event", "agent", "chain", "retriever", "evaluator", "embedding", "guardrail"), Kind.OTHER
)
TOOL_NAME_KEYS = ("gen_ai.tool.name", "ai.toolCall.name", "tool.name")
CALL_ID_KEYS = ("gen_ai.tool.call.id", "ai.toolCall.id", "tool_call_id")


class LangfuseReader(TraceReader):
    def __init__(self) -> None:
        super().__init__()
        self.traces: set[str] = set()

    def take(self, value: Message, position: Position) -> bool:
        if _is_observation(value):
            self._add_observation(value, position)
            return True
        beside = "trace" in value and any(map(_is_observation, objects(value.get("observations"))))
        if not (beside or self._is_trace(value)):
            return False
        trace = as_object(value["trace"]) if beside else value
        observations = list(objects(value.get("observations")))
        name = identifier(trace.get("id")) or next((label(each, "trace_id") for each in observations), "")
        span = Span(position, name, "trace", "", seconds(trace.get("timestamp")), Kind.OTHER, _fields(trace))
        self.set_messages(span, trace.get("input"), trace.get("output"))
        self.add(span)
        for index, each in enumerate(observations):
            self._add_observation({"traceId": name} | each, position.child("observations").child(index))
        return True

    def _is_trace(self, value: Message) -> bool:
        if not {"id", "timestamp"} <= value.keys() or "messages" in value:
            return False
        # In a large export, it comes after its observations.
        return identifier(value["id"]) in self.traces or any(map(_is_observation, objects(value.get("observations"))))

    def _add_observation(self, row: Message, position: Position) -> None:
        metadata = as_object(decoded(row.get("metadata")))
        attributes = metadata | as_object(decoded(metadata.get("attributes")))
        tool, kind = first(attributes, *TOOL_NAME_KEYS), KINDS.get(kind_of(row), Kind.OTHER)
        span = Span(
            position,
            trace=label(row, "trace_id"),
            id=identifier(row.get("id")),
            parent=label(row, "parent_observation_id"),
            start=seconds(first(row, "startTime", "start_time")),
            kind=Kind.TOOL if tool else kind,
            fields=_fields(row),
            called_tools=called_tools(attributes),
            own_labels=labels_of(row),
        )
        if span.kind is not Kind.TOOL:
            self.set_messages(span, row.get("input"), row.get("output"))
        if span.kind is not Kind.MODEL:
            failed = keyword(row.get("level")) == "error"
            set_tool(
                span,
                name=tool or row.get("name"),
                id_=identifier(first(attributes, *CALL_ID_KEYS)),
                arguments=row.get("input"),
                output=row.get("output"),
                error=failed and (label(row, "status_message") or True),
                ended=bool(label(row, "end_time")),
            )
        self.traces.add(span.trace)
        self.add(span)

    def parts_alone(self, models: list[Span], position: Position) -> Iterator[Conversation]:
        # Requests that repeat each other make one run, under the labels of whichever came first in the file.
        turns = models[-1].history + models[-1].reply if models else []
        return (Conversation(position, [], span.own_labels, turns=turns) for span in models)


def _is_observation(value: Message) -> bool:
    return kind_of(value) in KINDS and any(
        {"id", trace, start} <= value.keys() for trace, start in (("traceId", "startTime"), ("trace_id", "start_time"))
    )


def _fields(holder: Any) -> dict[str, str]:
    return {"conversation_id": label(holder, "session_id"), "user_id": label(holder, "user_id")}
