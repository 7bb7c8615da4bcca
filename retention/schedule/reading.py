"""From a file's bytes to a schedule."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from core.tables.reading import Table, find_table, read_sheets
from core.tables.sheets import UnreadableTableError
from retention.schedule.columns import Chosen, Column, recognise
from retention.schedule.entries import Entry, give_codes, read_entry
from retention.schedule.periods import Unit
from retention.schedule.text import quoted

MOST_CLASSES = 5000


@dataclass(frozen=True)
class Layout:
    table: Table
    fits: dict[Column, list[int]]

    @property
    def columns(self) -> dict[Column, int]:
        # Any of several names will do, but a part of the rule is not picked by chance.
        rule = {Column.PERIOD, Column.UNIT, Column.TRIGGER, Column.ACTION}
        return {column: fit[0] for column, fit in self.fits.items() if len(fit) == 1 or column not in rule}

    @property
    def headings(self) -> dict[Column, str]:
        return {column: self.table.headings[index] for column, index in self.columns.items()}

    @property
    def lack(self) -> str | None:
        for column in self.fits.keys() - self.columns.keys():
            rivals = " and ".join(quoted(self.table.headings[index]) for index in self.fits[column])
            return f"The columns {rivals} could each be the {column}."
        if Column.PERIOD in self.fits and self.fits.keys() & {Column.CODE, Column.NAME}:
            return None
        found = ", ".join(map(quoted, self.table.headings[:30]))
        return f"The columns found are {found}. A schedule needs a period column, and a code or a name column."


class UnknownColumnsError(UnreadableTableError):
    def __init__(self, layout: Layout) -> None:
        super().__init__(f"Sheet {quoted(layout.table.sheet)}: {layout.lack}" if layout.table.sheet else layout.lack)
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
    layouts = [Layout(table, recognise(table.headings, picked)) for table in tables]
    for heading in filter(None, picked.values()):
        if not any(heading in table.headings for table in tables):
            found = ", ".join(map(quoted, tables[0].headings[:30]))
            raise UnreadableTableError(f"There is no column {quoted(heading)}. The columns found are {found}.")
    usable = [layout for layout in layouts if not layout.lack]
    if not usable:
        raise UnknownColumnsError(max(layouts, key=lambda layout: (len(layout.fits), len(layout.table.rows))))
    count = sum(len(layout.table.rows) for layout in usable)
    if not count:
        raise UnreadableTableError("The file has a header and no rows. Add a row for each class.")
    if count > MOST_CLASSES:
        raise UnreadableTableError(f"The file has more than {MOST_CLASSES:,} rows. Split it.")
    entries = [read_entry(row, each.table, each.columns, unit) for each in usable for row in each.table.rows]
    give_codes(entries)
    return Schedule(entries, usable, _notes(layouts, sheets[0].guessed_encoding))


def _notes(layouts: Sequence[Layout], guessed_encoding: str | None) -> list[str]:
    notes = []
    if guessed_encoding:
        notes.append(f"The file was read as {guessed_encoding}. If letters look wrong, save it as CSV UTF-8.")
    for layout in layouts:
        if layout.lack:
            notes.append(f"Sheet {quoted(layout.table.sheet)} was left out. {layout.lack}")
            continue
        if not layout.fits.keys() & {Column.TRIGGER, Column.EVENT}:
            notes.append("There is no trigger column, so a new class counts from creation unless its period says.")
        if Column.ACTION not in layout.fits:
            notes.append("There is no action column, so a new class goes to review when its period ends.")
    return list(dict.fromkeys(notes))
