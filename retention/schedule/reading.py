"""From a file's bytes to a schedule."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from core.tables.reading import Table, find_table, read_sheets
from core.tables.sheets import Row, UnreadableTableError
from retention.schedule.codes import is_code
from retention.schedule.columns import Chosen, Column, recognise
from retention.schedule.entries import Entry, assign_codes, read_entry
from retention.schedule.periods import Unit
from retention.schedule.text import quoted, words

MAX_CLASSES = 5000


@dataclass(frozen=True)
class Layout:
    table: Table
    matches: dict[Column, list[int]]

    @property
    def columns(self) -> dict[Column, int]:
        # Any of several names will do, but a part of the rule is not picked by chance.
        rule = {Column.PERIOD, Column.UNIT, Column.TRIGGER, Column.ACTION}
        return {column: fit[0] for column, fit in self.matches.items() if len(fit) == 1 or column not in rule}

    @property
    def headings(self) -> dict[Column, str]:
        return {column: self.table.headings[index] for column, index in self.columns.items()}

    def entries(self, unit: Unit | None) -> list[Entry]:
        columns, reviews = self.columns, self.matches.get(Column.REVIEW, [])
        return [read_entry(row, self.table, columns, unit, reviews=reviews) for row in self.table.rows]

    @property
    def problem(self) -> str | None:
        for column in self.matches.keys() - self.columns.keys():
            rivals = " and ".join(quoted(self.table.headings[index]) for index in self.matches[column])
            return f"The columns {rivals} could each be the {column}."
        if Column.PERIOD in self.matches and self.matches.keys() & {Column.CODE, Column.NAME}:
            return None
        found = ", ".join(map(quoted, self.table.headings[:30]))
        return f"The columns found are {found}. A schedule needs a period column, and a code or a name column."


class UnknownColumnsError(UnreadableTableError):
    def __init__(self, layout: Layout) -> None:
        super().__init__(
            f"Sheet {quoted(layout.table.sheet)}: {layout.problem}" if layout.table.sheet else layout.problem
        )
        self.layout = layout


@dataclass(frozen=True)
class Schedule:
    entries: list[Entry]
    layouts: list[Layout]
    # What was assumed or left out, for the file as a whole.
    notes: list[str] = field(default_factory=list)

    @property
    def problems(self) -> list[dict[str, Any]]:
        several = len(self.layouts) > 1
        return [
            {
                "row": entry.row,
                "message": (f"Sheet {quoted(entry.sheet)}: " if several else "") + " ".join(entry.problems),
            }
            for entry in self.entries
            if entry.problems
        ]

    def as_json(self) -> dict[str, Any]:
        return {"classes": [entry.as_json() for entry in self.entries], "problems": self.problems}


def read_schedule(
    data: bytes, *, chosen: Chosen | None = None, unit: Unit | None = None, encoding: str | None = None
) -> Schedule:
    """Read every sheet that holds a schedule. `unit` is for bare numbers."""
    sheets, picked = read_sheets(data, encoding=encoding), chosen or {}
    tables = [find_table(sheet, lambda headings: len(recognise(headings, picked))) for sheet in sheets]
    tables = [replace(table, rows=tuple(filter(_says_something, table.rows))) for table in tables]
    layouts = [_layout(table, picked) for table in tables]
    for heading in filter(None, picked.values()):
        if not any(heading in table.headings for table in tables):
            found = ", ".join(map(quoted, tables[0].headings[:30]))
            read_as = f", read as {sheets[0].encoding}," if sheets[0].encoding else ""
            raise UnreadableTableError(f"There is no column {quoted(heading)}. The columns found{read_as} are {found}.")
    usable = [layout for layout in layouts if not layout.problem]
    if not usable:
        raise UnknownColumnsError(max(layouts, key=lambda layout: (len(layout.matches), len(layout.table.rows))))
    count = sum(len(layout.table.rows) for layout in usable)
    if not count:
        raise UnreadableTableError("The file has a header and no rows. Add a row for each class.")
    if count > MAX_CLASSES:
        raise UnreadableTableError(f"The file has more than {MAX_CLASSES:,} rows. Split it.")
    entries = [entry for layout in usable for entry in layout.entries(unit)]
    assign_codes(entries)
    return Schedule(entries, usable, _notes(layouts, sheets[0].encoding))


def _says_something(row: Row) -> bool:
    """A line of dashes, as under a header, is no class."""
    return any(cell.strip("-\u2013\u2014=_: ") for cell in row.cells)


def _layout(table: Table, chosen: Chosen) -> Layout:
    """A "Retention code" column can hold classes' codes, or codes such as AC. Only its cells tell which."""
    for index, heading in enumerate(table.headings):
        if words(heading) in ("retention code", "ret code") and heading not in chosen.values():
            cells = [cell for row in table.rows if (cell := row.cell(index))]
            if sum(map(is_code, cells)) * 2 > len(cells):
                has_period = Column.PERIOD in recognise(table.headings, chosen)
                chosen = {Column.TRIGGER if has_period else Column.PERIOD: heading, **chosen}
    return Layout(table, recognise(table.headings, chosen))


def _notes(layouts: Sequence[Layout], encoding: str | None) -> list[str]:
    notes = []
    if encoding and encoding != "ascii":
        notes.append(f"The file was read as {encoding}. If letters look wrong, give its encoding.")
    for layout in layouts:
        if layout.problem:
            notes.append(f"Sheet {quoted(layout.table.sheet)} was left out. {layout.problem}")
            continue
        if not layout.matches.keys() & {Column.TRIGGER, Column.EVENT}:
            notes.append("There is no trigger column, so a new class counts from creation unless its period says.")
        if Column.ACTION not in layout.matches:
            notes.append("There is no action column, so a new class goes to review unless its period says.")
        for index in layout.matches.get(Column.REVIEW, []):
            notes.append(f"A row that fills in {quoted(layout.table.headings[index])} ends in review, not erasure.")
    return list(dict.fromkeys(notes))
