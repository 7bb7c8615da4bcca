"""Makes whole runs from a file's conversations, log entries and lone messages."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import IO, Any

from casekeep.integrations.transcripts.conversations import NO_MESSAGES, Conversation, conversation_of, find, label
from casekeep.integrations.transcripts.events import (
    Event,
    TextMessage,
    ToolCall,
    ToolResult,
    UnreadableRunError,
    is_step,
)
from casekeep.integrations.transcripts.identity import labels_of, reference_of
from casekeep.integrations.transcripts.logs.readers import Logs, is_record
from casekeep.integrations.transcripts.messages import role_of, unwrap
from casekeep.integrations.transcripts.pieces import Piece, Position, Problem
from casekeep.integrations.transcripts.reading import read_pieces
from casekeep.integrations.transcripts.unread import UNREAD_CALL, holds_call
from casekeep.integrations.transcripts.values import canonical, clean

# How many unfinished conversations are held while a log that interleaves them is read.
MAX_OPEN_RUNS = 2000


@dataclass(frozen=True)
class Run:
    position: Position
    turns: list[list[Event]]
    fields: dict[str, Any]
    # A hash of the events up to and including each one, so the last stands for them all.
    hashes: list[str]
    other_references: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @property
    def events(self) -> list[Event]:
        return [event for turn in self.turns for event in turn]

    @property
    def steps(self) -> list[Event]:
        """The events that `hashes` stand for."""
        return list(filter(is_step, self.events))


def read_runs(file: IO[bytes], encoding: str) -> Iterator[Run | Problem]:
    """Every run in the file, and a problem in place of each that cannot be read."""
    log = _RequestLog()
    for item in _conversations(file, encoding):
        if isinstance(item, Problem):
            yield item
            continue
        try:
            run = _read(item)
            run = replace(run, other_references=_other_references(run, item.parts_alone), warnings=item.warnings)
        except UnreadableRunError as error:
            yield Problem(item.position, str(error))
            continue
        if run.hashes:
            yield from log.add(run, exchange=item.exchange)
        else:
            yield Problem(item.position, "It holds nothing that a user or an agent said or did.")
    yield from log.open.values()


def _read(found: Conversation) -> Run:
    return _run(found.position, found.read(), clean(_first_time(found) | found.fields))


def _other_references(run: Run, parts: list[Conversation]) -> dict[str, int]:
    """The reference of each part alone, with the step of the whole run at which that part ends."""
    steps = {_key(event): step for step, event in enumerate(run.steps, start=1)} if parts else {}
    references = {}
    read: Run | None = None
    for part in parts:
        # Parts may share their events, and differ only in their labels.
        read = replace(read, fields=part.fields) if read and read.turns is part.turns else _read(part)
        ends = (steps[key] for event in reversed(read.steps) if (key := _key(event)) in steps)
        if end := next(ends, None):
            references[reference_of(labels_of(read.fields), read.hashes[-1])] = end
    return references


def _first_time(found: Conversation) -> dict[str, str]:
    time = label(found.entries[0], "timestamp", "created_at") if found.entries else ""
    return {"timestamp": time} if time else {}


def _run(position: Position, turns: list[list[Event]], fields: dict[str, Any]) -> Run:
    running, hashes = hashlib.sha256(), []
    for event in filter(is_step, chain.from_iterable(turns)):
        running.update(_key(event).encode())
        hashes.append(running.hexdigest())
    return Run(position, turns, fields, hashes)


def _key(event: Event) -> str:
    """Stored references were made from this, so it must not change."""
    match event:
        case TextMessage():
            return canonical([event.role, event.text])
        case ToolCall():
            return canonical([event.id, event.name, event.arguments])
        case ToolResult():
            return canonical([event.id, event.value, event.flagged])


class _RequestLog:
    """In a log of API calls, each request repeats or names the one before it: they are one run."""

    def __init__(self) -> None:
        self.open: dict[tuple[str, str], Run] = {}
        self.by_response: dict[str, tuple[str, str]] = {}

    def add(self, run: Run, *, exchange: bool) -> Iterator[Run]:
        conversation = conversation_of(run.fields, in_table=False)
        previous = self.by_response.pop(_previous_response(run.fields), None)
        response = label(run.fields, "response_id", "id")
        if previous in self.open:
            earlier = self.open.pop(previous)
            run = _run(earlier.position, earlier.turns + run.turns, earlier.fields)
        elif start := self._repeated_start(conversation, run):
            earlier = self.open.pop(start)
            references = earlier.other_references | run.other_references
            run = replace(run, position=earlier.position, fields=earlier.fields, other_references=references)
        elif not exchange and label(run.fields, "object") != "response":
            yield run
            return
        key = (conversation, run.hashes[-1])
        if key in self.open:
            yield self.open.pop(key)
        self.open[key] = run
        if response:
            self.by_response[response] = key
        if len(self.open) > MAX_OPEN_RUNS:
            yield self.open.pop(next(iter(self.open)))

    def _repeated_start(self, conversation: str, run: Run) -> tuple[str, str] | None:
        keys = ((conversation, start) for start in reversed(run.hashes[:-1]))
        return next((key for key in keys if key in self.open), None)


def _previous_response(fields: dict[str, Any]) -> str:
    labels = (label(holder, "previous_response_id") for holder in (fields, *fields.values()))
    return next(filter(None, labels), "")


def _conversations(file: IO[bytes], encoding: str) -> Iterator[Conversation | Problem]:
    logs, lone, empty_values = Logs(), _LoneMessages(), _EmptyValues()
    pieces = read_pieces(file, encoding=encoding, is_message=lambda v: unwrap(v) is not None, is_record=is_record)
    for item in pieces:
        if isinstance(item, Problem):
            yield item
            continue
        piece = logs.rest_of(item)
        yield from logs.ready()
        if piece is None:
            continue
        if piece.whole and not piece.position.path and unwrap(piece.value):
            yield from lone.add(piece)
            continue
        results = [each for each in find(piece.value, piece.position) if isinstance(each, Problem) or not each.lone]
        if not results and piece.whole and not _is_beside_runs(piece) and holds_call(piece.value):
            yield Problem(piece.position, f"It holds {UNREAD_CALL}.")
        else:
            yield from empty_values.check(piece, results)
            yield from results
    yield from lone.open.values()
    yield from logs.finish()


def _is_beside_runs(piece: Piece) -> bool:
    """Whether it is in a list that a large export keeps beside its runs, such as the tasks of an evaluation."""
    return any(step in ("tasks", "tools") for step in piece.position.path)


class _EmptyValues:
    """Reports a value that has no messages, but only if its siblings are runs."""

    def __init__(self) -> None:
        self.with_runs: set[tuple[str | int, ...]] = set()
        self.empty: dict[tuple[str | int, ...], list[Position]] = {}

    def check(self, piece: Piece, results: list[Conversation | Problem]) -> Iterator[Problem]:
        parent = piece.position.path[:-1]
        if any(isinstance(item, Conversation) for item in results):
            self.with_runs.add(parent)
        elif piece.whole and not results:
            waiting = self.empty.setdefault(parent, [])
            if len(waiting) < MAX_OPEN_RUNS:
                waiting.append(piece.position)
        if parent in self.with_runs:
            yield from (Problem(position, NO_MESSAGES) for position in self.empty.pop(parent, []))


class _LoneMessages:
    """Gathers a file of one message to a line into its conversations."""

    def __init__(self) -> None:
        self.open: dict[str, Conversation] = {}
        self.name = ""

    def add(self, piece: Piece) -> Iterator[Conversation]:
        self.name = name = conversation_of(piece.value, in_table=True) or self.name
        if not name and name in self.open and self._starts_again(self.open[name], piece.value):
            yield self.open.pop(name)
        fields = {"conversation_id": name} if name else {}
        found = self.open.pop(name, None) or Conversation(piece.position, [], fields)
        found.entries.append(piece.value)
        self.open[name] = found
        if len(self.open) > MAX_OPEN_RUNS:
            yield self.open.pop(next(iter(self.open)))

    @staticmethod
    def _starts_again(found: Conversation, entry: Any) -> bool:
        """With nothing to name conversations, each begins with its system prompt."""
        first, last, new = (role_of(unwrap(each) or {}) for each in (found.entries[0], found.entries[-1], entry))
        return first == new == "system" and last != "system"
