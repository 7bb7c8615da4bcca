"""What the readers of traces share: reading a span's input and output, and gathering spans into runs."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from casekeep.integrations.transcripts.conversations import Conversation
from casekeep.integrations.transcripts.events import Event, ToolCall, UnreadableRunError
from casekeep.integrations.transcripts.formats.common import as_object, first, kind_of, objects, read_result
from casekeep.integrations.transcripts.logs.traces import Kind, Span, Timeline, Turns
from casekeep.integrations.transcripts.messages import is_message, read_turns, unwrap
from casekeep.integrations.transcripts.pieces import DECODER, Position, Problem
from casekeep.integrations.transcripts.unread import UNREAD_CALL, holds_call
from casekeep.integrations.transcripts.values import canonical, clean, parsed, tool_name

HOLDER_KEYS = ("messages", "contents", "new_message", "message", "output", "input", "prompt", "content", "completion")
CHOICE_KEYS = ("choices", "candidates", "generations")
BROKEN_MESSAGES = re.compile(r"""\s*[\[{].*?(?:["']role["']:|tool_?call|function_?call)""", re.S | re.I)
NO_CALLS = "A model called tools, but the trace does not record the calls in a shape that Casekeep reads."
NO_CONTENT = "The trace records no messages and no tools. Turn on the capture of content where it is made."


def decoded(value: Any) -> Any:
    """The value inside JSON text, which an export may have quoted more than once."""
    for _ in range(3):
        if isinstance(value, str) and value.startswith('"'):
            with suppress(ValueError):
                value = DECODER.decode(value)
    return parsed(value)


def seconds(time: Any) -> float:
    """An ISO 8601 time in seconds since 1970; 0 if it is none."""
    try:
        moment = datetime.fromisoformat(time)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (TypeError, ValueError):
        return 0


def messages_in(value: Any, role: str, depth: int = 5) -> list[Any]:
    """The messages in a request or a response. Bare text, and bare calls, are given the role."""
    value = decoded(value)
    if not value or not depth:
        return []
    if isinstance(value, str):
        if BROKEN_MESSAGES.match(value):
            raise UnreadableRunError("Its messages are cut short, or are not valid JSON.")
        return [{"role": role, "content": value}]
    if isinstance(value, list):
        if any(map(unwrap, value)):
            return [entry for entry in objects(value) if not _is_tool_definition(entry)]
        if any("toolCallId" in part for part in objects(value)):
            return [{"role": role, "content": [{"type": "tool-call"} | part for part in objects(value)]}]
        if any(map(kind_of, objects(value))):
            return [{"role": role, "content": value}]
        return [entry for inner in value for entry in messages_in(inner, role, depth - 1)]
    holder = as_object(value)
    if is_message(holder):
        return [holder]
    if first(holder, "tool_calls", "toolCalls"):
        return [{"content": holder.get("text")} | holder | {"role": role}]
    if isinstance(choices := first(holder, *CHOICE_KEYS), list):
        return messages_in(choices[:1], role, depth - 1)
    return next(filter(None, (messages_in(holder.get(key), role, depth - 1) for key in HOLDER_KEYS)), [])


def _is_tool_definition(entry: dict[str, Any]) -> bool:
    """Langfuse lists the tools on offer among a LangChain model's messages."""
    content = as_object(parsed(entry.get("content")))
    described = "function" in content or {"name", "description"} <= content.keys()
    return entry.get("role") == "tool" and "tool_call_id" not in entry and described


def called_tools(attributes: dict[str, Any]) -> bool:
    reasons = str(first(attributes, "gen_ai.response.finish_reasons", "ai.response.finishReason"))
    return "tool" in reasons or "function_call" in reasons


def set_tool(span: Span, *, name: Any, id_: str, arguments: Any, output: Any, error: Any, ended: bool) -> None:
    output = decoded(output)
    # LangChain records the whole tool message.
    message = as_object(as_object(output).get("kwargs")) or as_object(output)
    if "tool_call_id" in message and "content" in message:
        result = read_result(message | {"error": error}, message["content"])
    else:
        result = read_result({"error": error, "id": id_}, output)
    span.call = ToolCall(
        id_ or result.id, tool_name(name).removeprefix("execute_tool ") or "tool", clean(decoded(arguments))
    )
    span.result = result if ended or error or output is not None else None


def _calls_in(turns: Turns) -> list[ToolCall]:
    return [event for turn in turns for event in turn if isinstance(event, ToolCall)]


class TraceReader(ABC):
    """Gathers spans until the file ends. The traces of one conversation are one run."""

    def __init__(self) -> None:
        self.spans: dict[tuple[str, str | int], Span] = {}
        self._events: dict[str, Event] = {}

    def add(self, span: Span) -> None:
        # An exporter that tries again sends a span twice.
        self.spans[span.trace, span.id or len(self.spans)] = span

    def set_messages(self, span: Span, asked: Any, replied: Any) -> None:
        span.history, span.reply = self._turns(span, asked, "user"), self._turns(span, replied, "assistant")
        has_call = bool(_calls_in(span.reply))
        if span.kind is Kind.MODEL and not (has_call or span.problem) and holds_call(decoded(replied)):
            span.problem = f"A model's reply has {UNREAD_CALL}."

    def _turns(self, span: Span, value: Any, role: str) -> Turns:
        """Every request repeats the history, so equal events are kept once."""
        try:
            turns = read_turns(messages_in(value, role))
        except UnreadableRunError as error:
            span.problem = str(error)
            return []
        return [[self._events.setdefault(canonical(vars(event)), event) for event in turn] for turn in turns]

    def ready(self) -> Iterator[Conversation]:
        return iter(())

    def finish(self) -> Iterator[Conversation | Problem]:
        for spans in self._runs():
            timeline, position = Timeline(spans), spans[0].position
            fields = {key: text for span in reversed(spans) for key, text in span.fields.items() if text}
            if "conversation_id" not in fields:
                fields["id"] = spans[0].trace
            turns = timeline.turns()
            if timeline.problems and not timeline.has_calls:
                yield Problem(position, timeline.problems[0])
            elif not timeline.has_calls and any(span.called_tools for span in spans):
                yield Problem(position, NO_CALLS)
            elif turns:
                parts = list(self.parts_alone(timeline.models, position))
                warnings = [f"A span was not read, so calls may be missing. {why}" for why in timeline.problems[:1]]
                yield Conversation(
                    position, [], fields, exchange=True, turns=turns, parts_alone=parts, warnings=warnings
                )
            elif any(span.kind is Kind.MODEL for span in spans):
                yield Problem(position, NO_CONTENT)

    @abstractmethod
    def parts_alone(self, models: list[Span], position: Position) -> Iterator[Conversation]:
        """The runs that these model calls make when each is read alone, as they may have been imported."""

    def _runs(self) -> list[list[Span]]:
        spans = sorted(self.spans.values(), key=lambda span: (span.start, span.trace, span.id))
        run_of = {span.trace: ("trace", span.trace) for span in spans}
        run_of |= {s.trace: ("conversation", name) for s in spans[::-1] if (name := s.fields.get("conversation_id"))}
        # A trace continues the one in which a call that it runs, or remembers, was asked for.
        asked_in: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        for span in spans:
            for call in _calls_in(span.reply if span.kind is Kind.MODEL else []):
                asked_in[call.id, call.name].add(span.trace)
        for span in spans:
            for call in [span.call] if span.kind is Kind.TOOL and span.call else _calls_in(span.history):
                traces = asked_in[call.id, call.name]
                if call.id and len(traces) == 1 and run_of[span.trace] == ("trace", span.trace):
                    run_of[span.trace] = run_of[min(traces)]
        runs = defaultdict(list)
        for span in spans:
            runs[run_of[span.trace]].append(span)
        return list(runs.values())
