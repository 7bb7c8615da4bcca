"""Reads a JSON document of any size in bounded memory, and carries on past what is broken.

A value that fits in the window is decoded whole by the standard library. One that is too large or
is damaged is entered, and its members are read one by one. A streaming parser such as ijson stops for good at
the first error, and at the `NaN` that Python's own exporters write.
"""

import re
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from typing import IO, Any

from casekeep.integrations.transcripts.pieces import (
    CUT_SHORT,
    DECODER,
    MAX_DEPTH,
    MAX_VALUE_LENGTH,
    WINDOW_LENGTH,
    Path,
    Piece,
    Position,
    Problem,
    skip_gap,
)

TOKEN = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?|[\[\]{}]|[^"\[\]{}]+')
Parse = Generator[Piece | Problem, None, Any]
ALREADY_YIELDED = object()
TOO_LONG = f"The run is over {MAX_VALUE_LENGTH >> 20} MiB long."


class DamagedJSONError(Exception):
    """The JSON is damaged at the reader's position."""


class UnrecoverableError(Exception):
    """Damage has been reported, and no sound JSON can be found after it."""


class Document:
    def __init__(self, text: IO[str], is_message: Callable[[Any], bool], is_record: Callable[[Path], bool]) -> None:
        self.text = text
        self.is_message = is_message
        self.is_record = is_record
        self.buffer = ""
        self.at = 0
        self.dropped_characters = 0
        self.dropped_lines = 0
        self.depth = 0
        self.yielded = 0

    def pieces(self) -> Iterator[Piece | Problem]:
        with suppress(UnrecoverableError):
            while self._peek():
                position, before = Position(self._line() if self.yielded else None), self.yielded
                try:
                    value = yield from self._value(position, split=True)
                except DamagedJSONError as error:
                    yield from self._recover(position, error, depth=0)
                    continue
                if value is not ALREADY_YIELDED:
                    yield self._piece(position, value, whole=self.yielded == before)

    def _piece(self, position: Position, value: Any, *, whole: bool) -> Piece:
        self.yielded += 1
        return Piece(position, value, whole)

    def _value(self, position: Position, *, split: bool) -> Parse:
        opener = self._peek()
        while True:
            try:
                value, self.at = DECODER.raw_decode(self.buffer, self.at)
            except (ValueError, RecursionError):
                ahead = len(self.buffer) - self.at
                if opener == '"' and ahead > MAX_VALUE_LENGTH:
                    raise DamagedJSONError(TOO_LONG) from None
                if opener != '"' or not self._fill(min(3 * ahead, MAX_VALUE_LENGTH + 1)):
                    break
            else:
                return value
        if opener not in ("[", "{"):
            raise self._broken()
        if self.depth >= MAX_DEPTH:
            raise DamagedJSONError(f"The JSON is nested more than {MAX_DEPTH} levels deep.")
        self.at += 1
        self.depth += 1
        value = yield from (self._list if opener == "[" else self._object)(position, split=split)
        self.at += 1
        self.depth -= 1
        return value

    def _list(self, position: Position, *, split: bool) -> Parse:
        kept: list[Any] = []
        depth, start, index, damaged = self.depth, self._offset(), 0, False
        while self._peek() != "]":
            if not self._peek():
                raise self._broken()
            child, before = position.child(index), self.yielded
            index += 1
            try:
                value = yield from self._value(child, split=split and not self.is_record(child.path))
            except DamagedJSONError as error:
                if not split:
                    raise
                yield from self._recover(child, error, depth=depth)
                damaged = True
                continue
            if damaged and self.is_message(value):
                raise DamagedJSONError("The run's first message is damaged.")
            split = split and not self.is_message(value)
            if not split:
                kept.append(value)
                if self._offset() - start > MAX_VALUE_LENGTH:
                    raise DamagedJSONError(TOO_LONG)
            elif value is not ALREADY_YIELDED:
                yield self._piece(child, value, whole=self.yielded == before)
        return ALREADY_YIELDED if split else kept

    def _object(self, position: Position, *, split: bool) -> Parse:
        kept: dict[str, Any] = {}
        start = self._offset()
        try:
            while self._peek() != "}":
                if self._peek() != '"':
                    raise self._broken()
                key = yield from self._value(position, split=False)
                if self._peek() != ":":
                    raise self._broken()
                self.at += 1
                inner = split and not self.is_message(kept)
                value = yield from self._value(position.child(key), split=inner)
                if value is not ALREADY_YIELDED:
                    kept[key] = value
                if not inner and self._offset() - start > MAX_VALUE_LENGTH:
                    raise DamagedJSONError(TOO_LONG)
                if split and len(kept) > 100 and self._offset() - start > 8 * WINDOW_LENGTH:
                    yield self._piece(position, kept, whole=False)
                    kept, start = {}, self._offset()
        except (DamagedJSONError, UnrecoverableError):
            if split and kept and not self.is_message(kept):
                yield Piece(position, kept, whole=False)
            raise
        return kept

    def _recover(self, position: Position, error: DamagedJSONError, *, depth: int) -> Iterator[Problem]:
        """Report a damaged value and skip to its end."""
        entered = self.depth > depth
        while self.depth > depth and self._peek():
            token = TOKEN.match(self.buffer, self.at)
            assert token
            self.at = token.end()
            self.depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        lost = not entered or self._peek() not in ("{", "[", "]")
        warn = lost and str(error) != CUT_SHORT
        yield Problem(position, f"{error} Nothing after it was read." if warn else str(error))
        if lost:
            raise UnrecoverableError

    def _broken(self) -> DamagedJSONError:
        if not self._peek() or (self._peek() == '"' and '"' not in self.buffer[self.at + 1 :]):
            return DamagedJSONError(CUT_SHORT)
        column = self.at - self.buffer.rfind("\n", 0, self.at)
        where = f"line {self._line()}" + ("" if self.dropped_characters else f", column {column}")
        return DamagedJSONError(f"This is not valid JSON at {where}.")

    def _peek(self) -> str:
        """The next character that matters, or nothing at the end of the file."""
        while True:
            self._fill(WINDOW_LENGTH)
            before, self.at = self.at, skip_gap(self.buffer, self.at)
            if self.at <= before:
                return self.buffer[self.at : self.at + 1]

    def _fill(self, wanted: int) -> bool:
        lacking = wanted - (len(self.buffer) - self.at)
        if lacking <= 0 or not (more := self.text.read(max(lacking, WINDOW_LENGTH))):
            return False
        self.dropped_lines += self.buffer.count("\n", 0, self.at)
        self.dropped_characters += self.at
        self.buffer, self.at = self.buffer[self.at :] + more, 0
        return True

    def _offset(self) -> int:
        return self.dropped_characters + self.at

    def _line(self) -> int:
        return self.dropped_lines + self.buffer.count("\n", 0, self.at) + 1
