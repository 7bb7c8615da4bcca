"""One class for each data row."""

import csv
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from core.rules.names import MAX_LENGTH
from core.tables.reading import Table
from core.tables.sheets import Row
from retention.rules.expiry import Rule
from retention.rules.vocabulary import Disposal, Lifetime
from retention.schedule import terms
from retention.schedule.columns import Column
from retention.schedule.periods import Unit, unit_in
from retention.schedule.text import UncertainError, one_line, quoted, words

MAX_NAME_LENGTH, MAX_REASON_LENGTH = 2000, 20_000
_YES, _NO = {"yes", "y", "true", "1", "x"}, {"no", "n", "false", "0", ""}


@dataclass
class Entry:
    sheet: str
    row: int
    code: str
    name: str
    rule: Rule
    # As written, for the columns that the file has.
    cells: Mapping[Column, str]
    gives_trigger: bool
    problems: list[str] = field(default_factory=list)

    @property
    def legal_duty(self) -> bool | None:
        said = self.cells.get(Column.LEGAL_DUTY)
        return None if said is None else words(said) not in _NO

    @property
    def purposes(self) -> list[str] | None:
        if (said := self.cells.get(Column.PURPOSES)) is None:
            return None
        listed = next(csv.reader([one_line(said)], skipinitialspace=True), [])
        return [purpose.strip() for purpose in listed if purpose.strip()]

    def as_json(self) -> dict[str, Any]:
        rule = {"period": self.rule.period, "trigger": self.rule.trigger.value, "action": self.rule.action.value}
        return {"code": self.code, "name": self.name, **rule}


def read_entry(
    row: Row, table: Table, columns: Mapping[Column, int], unit: Unit | None, *, reviews: Sequence[int]
) -> Entry:
    """`reviews` are the columns that name a reviewer, an archive or a next stage."""
    cells = {column: row.cell(index) for column, index in columns.items()}
    heading, problems = table.headings[columns[Column.PERIOD]], []
    try:
        if not table.sheet and len(row.cells) > len(table.headings):
            raise UncertainError("It has more cells than the header, so they may have shifted. Quote or remove them.")
        rule = terms.read_rule(cells, unit=unit or unit_in(heading), heading=heading)
        if Column.REASON in columns and "instruction" in words(table.headings[columns[Column.REASON]]):
            terms.check_instruction(rule, cells[Column.REASON])
        if rule.action == Disposal.ERASE and any(
            words(row.cell(index)) not in {*_NO, "n a", "none"} for index in reviews
        ):
            rule = replace(rule, action=Disposal.REVIEW)
    except UncertainError as error:
        rule = Rule(None, terms.likely_trigger(cells), Disposal.REVIEW)
        problems.append(str(error))
    if words(cells.get(Column.LEGAL_DUTY, "")) not in _YES | _NO:
        problems.append(f"The legal duty {quoted(cells[Column.LEGAL_DUTY])} is taken as yes. Write yes or no.")
    code = "".join(filter(str.isprintable, one_line(cells.get(Column.CODE, ""))))
    name = one_line(cells.get(Column.NAME, "")) or code or f"Row {row.number}"
    if len(code) > MAX_LENGTH or len(name) > MAX_NAME_LENGTH:
        problems.append(f"It was cut to fit {MAX_LENGTH} characters for a code and {MAX_NAME_LENGTH:,} for a name.")
    code, name = code[:MAX_LENGTH].strip(), name[:MAX_NAME_LENGTH].strip()
    return Entry(table.sheet, row.number, code, name, rule, cells, terms.gives_trigger(cells, heading), problems)


def assign_codes(entries: Sequence[Entry]) -> None:
    """Make each code unique, in a way that the same file repeats."""
    # A made-up code must not land on a default class, which governs records that the file says nothing of.
    taken = {entry.code for entry in entries} | set(Lifetime)
    sharing = defaultdict(list)
    for entry in entries:
        if entry.code:
            sharing[entry.code].append(entry)
            continue
        entry.code = _unused(words(entry.name).replace(" ", "-")[:60].strip("-") or "class", taken)
        if Column.CODE in entry.cells:
            entry.problems.append(f"The code is blank, so it gets {quoted(entry.code)}.")
    for code, (first, *others) in sharing.items():
        for entry in others:
            entry.code = _unused(code[: MAX_LENGTH - 10], taken)
            entry.problems.append(f"Row {first.row} has the code {quoted(code)}, so this gets {quoted(entry.code)}.")
        if any(entry.rule != first.rule for entry in others):
            for entry in (first, *others):
                if entry.rule.action == Disposal.ERASE:
                    entry.rule = replace(entry.rule, action=Disposal.REVIEW)
                    entry.problems.append(f"{quoted(code)} has rules that differ, so it goes to review. Keep one.")


def _unused(stem: str, taken: set[str]) -> str:
    code, number = stem, 1
    while code in taken:
        number += 1
        code = f"{stem}-{number}"
    taken.add(code)
    return code
