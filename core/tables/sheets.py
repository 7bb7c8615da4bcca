"""What a file of any format is read into."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

LARGEST_FILE = 10 << 20
MOST_CELLS = 1_000_000
MOST_COLUMNS = 1000


class UnreadableTableError(Exception):
    """Its message gives the cause and the remedy."""


@dataclass(frozen=True, slots=True)
class Row:
    # As a spreadsheet numbers it: from 1, counting empty rows, and a multi-line row once.
    number: int
    # Up to the last one that holds anything.
    cells: tuple[str, ...]

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""


@dataclass(frozen=True, slots=True)
class Sheet:
    name: str
    rows: tuple[Row, ...]
    # Set when the file is not Unicode and nobody said what it is.
    guessed_encoding: str | None = None


def filled_rows(grid: Iterable[Iterable[str]]) -> tuple[Row, ...]:
    rows = []
    for number, written in enumerate(grid, start=1):
        cells = [
            unicodedata.normalize("NFC", cell).replace("\x00", "").replace("\ufeff", "").strip() for cell in written
        ]
        while cells and not cells[-1]:
            cells.pop()
        if len(cells) > MOST_COLUMNS:
            raise UnreadableTableError(f"Row {number} has more than {MOST_COLUMNS:,} columns. Keep just the table.")
        if cells:
            rows.append(Row(number, tuple(cells)))
    return tuple(rows)
