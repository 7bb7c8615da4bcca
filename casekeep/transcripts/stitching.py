"""Makes whole runs from a file's conversations, log entries and lone messages."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import IO, Any

from casekeep.transcripts.finding import NO_MESSAGES, Found, conversation_of, find, label
from casekeep.transcripts.messages import (
    Answered,
    Called,
    Event,
    Said,
    UnreadableRunError,
    read_turns,
    role_of,
    unwrap,
)
from casekeep.transcripts.pieces import Piece, Position, Problem
from casekeep.transcripts.reading import read_pieces
from casekeep.transcripts.values import canonical, clean

# How many unfinished conversations are held while a log that interleaves them is read.
MOST_OPEN = 2000


@dataclass(frozen=True)
class Run:
    position: Position
    turns: list[list[Event]]
    fields: dict[str, Any]
    # A hash of the events up to and including each one, so the last stands for them all.
    hashes: list[str]

    @property
    def events(self) -> list[Event]:
        return [event for turn in self.turns for event in turn]


def read_runs(file: IO[bytes]) -> Iterator[Run | Problem]:
    """Every run in the file, and a problem in place of each that cannot be read."""
    log = _RequestLog()
    for item in _conversations(file):
        if isinstance(item, Problem):
            yield item
            continue
        try:
            turns = read_turns(item.entries)
        except UnreadableRunError as error:
            yield Problem(item.position, str(error))
            continue
        run = _run(item.position, turns, clean(_first_time(item) | item.fields))
        if run.hashes:
            yield from log.add(run, exchange=item.exchange)
        else:
            yield Problem(item.position, "It holds nothing that a user or an agent said or did.")
    yield from log.open.values()


def _first_time(found: Found) -> dict[str, str]:
    time = label(found.entries[0], "timestamp", "created_at")
    return {"timestamp": time} if time else {}


def _run(position: Position, turns: list[list[Event]], fields: dict[str, Any]) -> Run:
    running, hashes = hashlib.sha256(), []
    for turn in turns:
        for event in turn:
            match event:
                case Said(role="user" | "assistant"):
                    running.update(canonical([event.role, event.text]).encode())
                case Called():
                    running.update(canonical([event.id, event.name, event.arguments]).encode())
                case Answered():
                    running.update(canonical([event.id, event.value, event.flagged]).encode())
                case _:
                    continue
            hashes.append(running.hexdigest())
    return Run(position, turns, fields, hashes)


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
            run = replace(run, position=earlier.position, fields=earlier.fields)
        elif not exchange and label(run.fields, "object") != "response":
            yield run
            return
        key = (conversation, run.hashes[-1])
        if key in self.open:
            yield self.open.pop(key)
        self.open[key] = run
        if response:
            self.by_response[response] = key
        if len(self.open) > MOST_OPEN:
            yield self.open.pop(next(iter(self.open)))

    def _repeated_start(self, conversation: str, run: Run) -> tuple[str, str] | None:
        keys = ((conversation, start) for start in reversed(run.hashes[:-1]))
        return next((key for key in keys if key in self.open), None)


def _previous_response(fields: dict[str, Any]) -> str:
    labels = (label(holder, "previous_response_id") for holder in (fields, *fields.values()))
    return next(filter(None, labels), "")


def _conversations(file: IO[bytes]) -> Iterator[Found | Problem]:
    lone, siblings = _LoneMessages(), _Siblings()
    for piece in read_pieces(file, is_message=lambda value: unwrap(value) is not None):
        if isinstance(piece, Problem):
            yield piece
        elif piece.whole and not piece.position.path and unwrap(piece.value):
            yield from lone.add(piece)
        else:
            results = [item for item in find(piece.value, piece.position) if isinstance(item, Problem) or not item.lone]
            yield from siblings.check(piece, results)
            yield from results
    yield from lone.open.values()


class _Siblings:
    """A value with no messages is a lost run if its neighbours are runs, and otherwise is not."""

    def __init__(self) -> None:
        self.with_runs: set[tuple[str | int, ...]] = set()
        self.empty: dict[tuple[str | int, ...], list[Position]] = {}

    def check(self, piece: Piece, results: list[Found | Problem]) -> Iterator[Problem]:
        parent = piece.position.path[:-1]
        if any(isinstance(item, Found) for item in results):
            self.with_runs.add(parent)
        elif piece.whole and not results:
            waiting = self.empty.setdefault(parent, [])
            if len(waiting) < MOST_OPEN:
                waiting.append(piece.position)
        if parent in self.with_runs:
            yield from (Problem(position, NO_MESSAGES) for position in self.empty.pop(parent, []))


class _LoneMessages:
    """Gathers a file of one message to a line into its conversations."""

    def __init__(self) -> None:
        self.open: dict[str, Found] = {}
        self.name = ""

    def add(self, piece: Piece) -> Iterator[Found]:
        self.name = name = conversation_of(piece.value, in_table=True) or self.name
        if not name and name in self.open and self._starts_again(self.open[name], piece.value):
            yield self.open.pop(name)
        fields = {"conversation_id": name} if name else {}
        found = self.open.pop(name, None) or Found(piece.position, [], fields)
        found.entries.append(piece.value)
        self.open[name] = found
        if len(self.open) > MOST_OPEN:
            yield self.open.pop(next(iter(self.open)))

    @staticmethod
    def _starts_again(found: Found, entry: Any) -> bool:
        """With nothing to name conversations, each begins with its system prompt."""
        first, last, new = (role_of(unwrap(each) or {}) for each in (found.entries[0], found.entries[-1], entry))
        return first == new == "system" and last != "system"
