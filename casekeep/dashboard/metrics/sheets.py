"""The prior process's figures as a spreadsheet: the template, and reading one that has been filled in."""

import re
from collections.abc import Sequence

from casekeep.dashboard.metrics.actions import NewPriorFigure
from casekeep.dashboard.metrics.catalogue import METRICS
from casekeep.dashboard.metrics.forms import PriorForm
from core.errors import Invalid
from core.models import Actor
from core.tables.reading import Table, find_table, read_sheets
from core.tables.sheets import UnreadableTableError
from core.tables.writing import write_csv
from core.web.display.values import label

HEADINGS = ("metric", "workflow", "value", "unit", "sample_size", "currency")
NEEDED = {"metric", "value", "sample_size"}
MAX_PROBLEMS = 20


def template(by: Actor) -> bytes:
    workflows = by.workflows or [""]
    rows = [[key, name, "", metric.rate_unit, "", ""] for name in workflows for key, metric in METRICS.items()]
    return write_csv(HEADINGS, rows)


def read_figures(data: bytes, by: Actor) -> list[NewPriorFigure]:
    """Rows with no value are skipped. Any other fault rejects the whole file, so that none is half imported."""
    table = _table(data)
    figures: dict[tuple[str, str], NewPriorFigure] = {}
    problems: list[str] = []
    for row in table.rows:
        cells = {_key(heading): row.cell(index) for index, heading in enumerate(table.headings)}
        if not cells["value"]:
            continue
        try:
            figure = _figure(cells, by, in_workbook=data.startswith(b"PK\x03\x04"))
        except Invalid as fault:
            problems += [
                f"Row {row.number}, {label(name).lower()}: {errors[0]}" for name, errors in fault.errors.items()
            ]
        else:
            if figures.setdefault((figure.workflow, figure.metric), figure) is not figure:
                problems.append(f"Row {row.number}: An earlier row has this metric and workflow. Remove one.")
        if len(problems) >= MAX_PROBLEMS:
            break
    if problems or not figures:
        raise Invalid({"file": problems or ["No row has a value. Fill in the value and sample size of at least one."]})
    return list(figures.values())


def _table(data: bytes) -> Table:
    try:
        tables = [find_table(sheet, _score) for sheet in read_sheets(data)]
    except UnreadableTableError as error:
        raise Invalid({"file": str(error)}) from None
    for table in tables:
        if _score(table.headings) == len(NEEDED):
            return table
    raise Invalid({"file": "It needs columns headed metric, value and sample_size. Start from the template."})


def _figure(cells: dict[str, str], by: Actor, *, in_workbook: bool) -> NewPriorFigure:
    key, value = _key(cells["metric"]), cells["value"]
    key = _KEYS_BY_TITLE.get(key, key)
    if metric := METRICS.get(key):
        if _key(cells.get("unit", "")) not in ("", _key(metric.rate_unit)):
            raise Invalid({"unit": f"Give this metric in {metric.rate_unit}."})
        value = value.removesuffix("%").strip() if metric.rate_is_percent else value
    # A decimal comma, unless it could as well be separating thousands.
    value = re.sub(r"^(\d+),(\d{1,2}|\d{4,})$", r"\1.\2", value)
    form = PriorForm(cells | {"metric": key, "value": value}, by)
    if not form.is_valid():
        raise Invalid({name: str(errors[0]) for name, errors in form.errors.items()})
    figure = form.new_figure()
    # A workbook holds 12% as 0.12, and how a cell is formatted is not read.
    if in_workbook and METRICS[key].rate_is_percent and 0 < figure.value <= 1 and "%" not in cells["value"]:
        either = f"This could be {value}% or {(figure.value * 100).normalize():f}%."
        raise Invalid({"value": f"{either} Save the sheet as CSV, which keeps what you see, and upload that."})
    return figure


def _key(words: str) -> str:
    return "_".join(words.lower().split())


_KEYS_BY_TITLE = {_key(metric.title): key for key, metric in METRICS.items()}


def _score(headings: Sequence[str]) -> int:
    return len(NEEDED & {_key(heading) for heading in headings})
