"""Makes one run of a trace's spans, which come in any order and repeat each other's history."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

from casekeep.integrations.transcripts.events import Event, TextMessage, ToolCall, ToolResult
from casekeep.integrations.transcripts.pieces import Position
from casekeep.integrations.transcripts.values import canonical

Turns = list[list[Event]]
# An ID this long was made to be unique. Some models number the calls of each reply from 0.
UNIQUE_ID_LENGTH = 16


class Kind(Enum):
    MODEL = auto()
    TOOL = auto()
    OTHER = auto()


@dataclass(eq=False)
class Span:
    position: Position
    trace: str
    id: str
    parent: str
    # In seconds since 1970.
    start: float
    kind: Kind
    # The conversation and the user, where the span names them.
    fields: dict[str, str] = field(default_factory=dict)
    history: Turns = field(default_factory=list)
    reply: Turns = field(default_factory=list)
    # What it ran, if it is a tool's span or might be one.
    call: ToolCall | None = None
    result: ToolResult | None = None
    problem: str = ""
    # Its finish reason says that the model called a tool.
    called_tools: bool = False
    # The labels that it has when it is imported as a run by itself.
    own_labels: dict[str, Any] = field(default_factory=dict)


@dataclass(eq=False)
class _Call:
    called: ToolCall
    arguments: str
    # When the model asked for it; nothing if it is known only from a history.
    asked_at: float | None = None
    answer: ToolResult | None = None
    has_span: bool = False


class Timeline:
    """The distinct events of some spans, in order."""

    def __init__(self, spans: list[Span]) -> None:
        self._turns: list[tuple[float, list[TextMessage | _Call]]] = []
        self._calls: defaultdict[str, list[_Call]] = defaultdict(list)
        self._by_id: dict[str, _Call] = {}
        self._said: Counter[tuple[str, str]] = Counter()
        spans = sorted(spans, key=lambda span: (span.start, len(span.history), span.id))
        models, tools = _innermost_models(spans), _outermost_tools(spans)
        others = [span for span in spans if span.kind is not Kind.TOOL and span not in models]
        self.models = list(models) or others
        self.problems = [span.problem for span in self.models if span.problem]
        for span in self.models:
            self._add_messages(span, is_model=bool(models))
        for span in others if models else ():
            self._add_missing(span)
        self._add_tools(tools)
        for span in others:
            self._add_possible_tool(span)

    @property
    def has_calls(self) -> bool:
        return any(self._calls.values())

    def turns(self) -> Turns:
        """Each turn is followed by the results of its calls. A call with no ID gets one, by which they are paired."""
        turns: Turns = []
        count = 0
        for _, items in sorted(self._turns, key=lambda turn: turn[0]):
            events: list[Event] = []
            answers: list[Event] = []
            for item in items:
                if isinstance(item, TextMessage):
                    events.append(item)
                    continue
                count += 1
                id_ = item.called.id or f"call-{count}"
                events.append(replace(item.called, id=id_))
                answers += [replace(item.answer, id=id_, name=item.called.name)] if item.answer else []
            turns += filter(None, (events, answers))
        return turns

    def _add_messages(self, span: Span, *, is_model: bool) -> None:
        said: Counter[tuple[str, str]] = Counter()
        seen: set[_Call] = set()
        waiting: list[_Call] = []
        for number, turn in enumerate(span.history + span.reply):
            is_reply = is_model and number >= len(span.history)
            new: list[TextMessage | _Call] = []
            for event in turn:
                if isinstance(event, TextMessage):
                    key = (event.role, event.text)
                    said[key] += 1
                    if said[key] > self._said[key]:
                        self._said[key] += 1
                        new.append(event)
                elif isinstance(event, ToolCall):
                    if not (call := self._known(event, seen, is_reply=is_reply)):
                        new.append(call := self._new_call(event, span.start if is_reply else None))
                    seen.add(call)
                    waiting.append(call)
                elif call := _answered(event, waiting) or self._by_id.get(event.id):
                    call.answer = call.answer or event
            if new:
                self._turns.append((span.start, new))

    def _known(self, called: ToolCall, seen: set[_Call], *, is_reply: bool) -> _Call | None:
        """The call that this one repeats. Models reuse IDs, and some histories drop IDs or shorten arguments."""
        arguments = _spelling(called)
        others = [call for call in self._calls[called.name] if call not in seen]
        same_id = [call for call in others if called.id and call.called.id == called.id]
        found = [call for call in same_id if call.arguments == arguments]
        if is_reply:
            return next(iter(found), None) if len(called.id) >= UNIQUE_ID_LENGTH else None
        unnamed = [call for call in others if not (called.id and call.called.id) and call.arguments == arguments]
        return next(iter(found or unnamed or same_id), None)

    def _new_call(self, called: ToolCall, asked_at: float | None) -> _Call:
        call = _Call(called, _spelling(called), asked_at)
        self._calls[called.name].append(call)
        if called.id:
            self._by_id[called.id] = call
        return call

    def _add_missing(self, span: Span) -> None:
        """An agent's span sums up those under it, and may hold what they lack."""
        for event in (event for turn in span.history + span.reply for event in turn):
            if isinstance(event, ToolResult) and (call := self._by_id.get(event.id)):
                call.answer = call.answer or event
            elif isinstance(event, ToolCall) and event.id and not self._known(event, set(), is_reply=False):
                self._turns.append((self.models[-1].start, [self._new_call(event, None)]))
            elif isinstance(event, TextMessage) and event.role == "user" and "user" not in dict(self._said.keys()):
                self._said[event.role, event.text] += 1
                self._turns.insert(0, (self.models[0].start, [event]))

    def _add_tools(self, spans: list[Span]) -> None:
        # Exact matches go first, so that a loose one cannot take their calls.
        for exact in (True, False):
            spans = [span for span in spans if not self._attach(span, exact=exact)]
        for span in spans:
            assert span.call
            call = self._new_call(span.call, span.start)
            call.answer, call.has_span = span.result, True
            self._turns.append((span.start, [call]))

    def _attach(self, span: Span, *, exact: bool) -> bool:
        """Give the span's result to the call that it ran, if there is one."""
        assert span.call
        id_, arguments = span.call.id, _spelling(span.call)
        # A span may be named after its tool, as in `tool: refund`.
        names = (span.call.name, *reversed(re.findall(r"[\w-]+", span.call.name)))
        free = [call for call in next(filter(None, map(self._calls.get, names)), []) if not call.has_span]
        found = [call for call in free if id_ and call.called.id == id_]
        if not found and (named := self._by_id.get(id_)) and not named.has_span:
            found = [named]
        if not found:
            free = [call for call in free if not (exact and id_ and call.called.id)]
            found = [call for call in free if call.arguments == arguments or not exact]
        if not found:
            return False
        asked = [call for call in found if call.asked_at is not None and call.asked_at <= span.start]
        # Of those asked for before it began, the first of the latest reply.
        call = max(asked, key=lambda call: call.asked_at or 0, default=found[0])
        call.has_span = True
        if span.result and (call.answer is None or (span.result.flagged and not call.answer.flagged)):
            seen = call.answer.value if call.answer else None
            call.answer = replace(span.result, value=[span.result.value, seen]) if seen else span.result
        return True

    def _add_possible_tool(self, span: Span) -> None:
        """Older instrumentation gives a tool's span no type, and only the tool's name."""
        if span.call and self._calls.get(span.call.name) and not self._attach(span, exact=True):
            self._attach(span, exact=False)


def _spelling(call: ToolCall) -> str:
    return canonical(call.arguments or {})


def _answered(answer: ToolResult, waiting: list[_Call]) -> _Call | None:
    found = [call for call in waiting if answer.id and call.called.id == answer.id] or [
        call for call in waiting if not (answer.id and call.called.id) and answer.name in ("", call.called.name)
    ]
    if found:
        waiting.remove(found[0])
    return next(iter(found), None)


def _ancestors(span: Span, by_id: dict[tuple[str, str], Span]) -> Iterator[Span]:
    seen = {span}
    while (parent := by_id.get((span.trace, span.parent))) and parent not in seen:
        seen.add(span := parent)
        yield span


def _innermost_models(spans: list[Span]) -> dict[Span, None]:
    """A framework and the provider's client may each record the same model call, one inside the other."""
    by_id = {(span.trace, span.id): span for span in spans if span.id}
    models = dict.fromkeys(s for s in spans if s.kind is Kind.MODEL and (s.history or s.reply or s.problem))
    for span in [span for span in models if span.reply]:
        for above in _ancestors(span, by_id):
            if above.kind is Kind.TOOL:
                break
            models.pop(above, None)
    return models


def _outermost_tools(spans: list[Span]) -> list[Span]:
    by_id = {(span.trace, span.id): span for span in spans if span.id}
    return [
        span
        for span in spans
        if span.kind is Kind.TOOL
        and span.call
        # ADK adds a span that only sums up parallel calls.
        and span.call.name != "(merged tools)"
        and not any(a.kind is Kind.TOOL and a.call and a.call.name == span.call.name for a in _ancestors(span, by_id))
    ]
