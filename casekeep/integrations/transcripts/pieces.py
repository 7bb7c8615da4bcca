"""The values and problems that reading a file yields, and the size limits."""

import json
import re
from dataclasses import dataclass
from typing import Any

WINDOW_LENGTH = 1 << 20
MAX_VALUE_LENGTH = 64 << 20
MAX_DEPTH = 64
CUT_SHORT = "The JSON is cut short."

DECODER = json.JSONDecoder(strict=False)
# Between values: blanks, commas, record separators, and the marks of files that were joined.
GAP = re.compile(r"(?:[\s,\x1e\ufeff]+|(?://|#|```)[^\n]*)*")

Path = tuple[str | int, ...]


class UnreadableFileError(Exception):
    """Nothing in the file can be imported. The message says why, and what to do."""


@dataclass(frozen=True)
class Position:
    """Where a value is: its line in a file of many values, and its path inside the value."""

    line: int | None = None
    path: Path = ()

    def child(self, step: str | int) -> "Position":
        return Position(self.line, (*self.path, step))

    def __str__(self) -> str:
        steps = [f"line {self.line}"] if self.line else []
        steps += [f"item {s + 1}" if isinstance(s, int) else s[:40] for s in self.path]
        return ", ".join(steps) or "the whole file"


@dataclass(frozen=True)
class Problem:
    position: Position
    message: str


@dataclass(frozen=True)
class Piece:
    """A JSON value. It is not `whole` if some of its members were yielded separately."""

    position: Position
    value: Any
    whole: bool = True


def skip_gap(text: str, at: int) -> int:
    gap = GAP.match(text, at)
    return gap.end() if gap else at
