"""The rows and sheets that every file format is read into, and their size limits."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

MAX_FILE_BYTES = 10 << 20
MAX_CELLS = 1_000_000
MAX_COLUMNS = 1000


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
    # None for a workbook's sheet.
    encoding: str | None = None


def filled_rows(grid: Iterable[Iterable[str]]) -> tuple[Row, ...]:
    rows = []
    for number, written in enumerate(grid, start=1):
        cells = [
            unicodedata.normalize("NFC", cell).replace("\x00", "").replace("\ufeff", "").strip() for cell in written
        ]
        while cells and not cells[-1]:
            cells.pop()
        if len(cells) > MAX_COLUMNS:
            raise UnreadableTableError(f"Row {number} has more than {MAX_COLUMNS:,} columns. Keep just the table.")
        if cells:
            rows.append(Row(number, tuple(cells)))
    return tuple(rows)
