"""Reads a file as XLSX or CSV according to its content, and finds the header row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from core.tables.delimited import read_delimited
from core.tables.sheets import MAX_FILE_BYTES, Row, Sheet, UnreadableTableError
from core.tables.workbooks import read_workbook

MAX_TITLE_ROWS = 50
TOO_LARGE = f"The file is over {MAX_FILE_BYTES >> 20} MiB. Split it."


@dataclass(frozen=True, slots=True)
class Table:
    sheet: str
    # Each is one line, and none is blank or repeated.
    headings: tuple[str, ...]
    rows: tuple[Row, ...]


def read_sheets(data: bytes, *, encoding: str | None = None) -> list[Sheet]:
    """The sheets that hold anything. There is at least one."""
    if len(data) > MAX_FILE_BYTES:
        raise UnreadableTableError(TOO_LARGE)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise UnreadableTableError("This is an old XLS workbook, or has a password. Save it as plain XLSX or CSV.")
    sheets = read_workbook(data) if data.startswith(b"PK\x03\x04") else [read_delimited(data, encoding)]
    if filled := [sheet for sheet in sheets if sheet.rows]:
        return filled
    raise UnreadableTableError("The file is empty. Save or export it again.")


def find_table(sheet: Sheet, score: Callable[[Sequence[str]], int]) -> Table:
    """The header is the first row that scores best. If none scores 2, it is the first of the usual width."""
    top = sheet.rows[:MAX_TITLE_ROWS]
    header = max(top, key=lambda row: score(_headings(row)))
    if score(_headings(header)) < 2:
        widest = max(len(row.cells) for row in top)
        header = next(row for row in top if sum(map(bool, row.cells)) > widest / 2 or len(row.cells) == widest)
    rows = tuple(row for row in sheet.rows if row.number > header.number and row.cells != header.cells)
    return Table(sheet.name, _headings(header), rows)


def _headings(row: Row) -> tuple[str, ...]:
    headings: dict[str, None] = {}
    for number, cell in enumerate(row.cells, start=1):
        heading = " ".join(cell.split()) or f"Column {number}"
        while heading in headings:
            heading = f"{heading} (column {number})"
        headings[heading] = None
    return tuple(headings)
