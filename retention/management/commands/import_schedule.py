import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from core.db import clock
from core.management.base import ActionCommand
from core.tables.encodings import ENCODING_HELP
from core.tables.sheets import MAX_FILE_BYTES, UnreadableTableError
from retention.actions.classes import import_schedule
from retention.queries.forecasts import WouldDestroy
from retention.queries.schedules import Plan, plan_import
from retention.schedule.columns import Column
from retention.schedule.periods import Unit
from retention.schedule.reading import Schedule, UnknownColumnsError, read_schedule


class Command(ActionCommand):
    help = "Add or change a retention class for each row of a schedule."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", help="CSV, TSV or XLSX")
        parser.add_argument("--dry-run", action="store_true", help="show the result, and save nothing")
        parser.add_argument("--json", action="store_true", help="print the result as JSON")
        column = f"which column holds a field: {', '.join(Column)}"
        parser.add_argument("--column", action="append", default=[], metavar="FIELD=HEADING", help=column)
        parser.add_argument("--unit", choices=[unit.value for unit in Unit], help="the unit of bare numbers")
        parser.add_argument("--encoding", help=ENCODING_HELP)
        destroy = "go ahead if up to this many records would be destroyed at once"
        parser.add_argument("--destroy", type=int, default=0, metavar="COUNT", help=destroy)

    def handle(self, *args: Any, file: str, dry_run: bool, destroy: int, **given: Any) -> None:
        schedule = _read(file, given["column"], given["unit"], given["encoding"])
        try:
            if dry_run:
                plan = plan_import(schedule, now=clock.now())
            else:
                plan = import_schedule(schedule=schedule, may_destroy=max(destroy, 0), by=None)
        except WouldDestroy as refusal:
            raise CommandError(f"{refusal.detail} To go ahead, add --destroy {refusal.count}.") from None
        for note in plan.schedule.notes:
            self.stderr.write(note, style_func=str)
        if plan.effect.lost:
            held = f", and {plan.effect.held:,} more once a hold or another obstacle ends" if plan.effect.held else ""
            self.stderr.write(f"Records {'that would be ' * dry_run}destroyed at once: {plan.effect.destroyed:,}{held}")
        self.stdout.write(json.dumps(plan.schedule.as_json()) if given["json"] else _summary(plan, dry_run))


def _read(file: str, columns: list[str], unit: str | None, encoding: str | None) -> Schedule:
    try:
        chosen = {Column(name): heading.strip() for name, heading in (pair.split("=", 1) for pair in columns)}
    except ValueError:
        raise CommandError(f"Write --column FIELD=HEADING, where FIELD is one of {', '.join(Column)}.") from None
    try:
        with Path(file).open("rb") as opened:
            data = opened.read(MAX_FILE_BYTES + 1)
        return read_schedule(data, chosen=chosen, unit=Unit(unit) if unit else None, encoding=encoding)
    except OSError as error:
        raise CommandError(f"Cannot read {file}: {error.strerror or error}.") from None
    except UnknownColumnsError as error:
        raise CommandError(f'{error} Rename them, or say which is which, as in --column "period=HEADING".') from None
    except UnreadableTableError as error:
        raise CommandError(str(error)) from None


def _summary(plan: Plan, dry_run: bool) -> str:
    lines = [
        f"{step.kind}: {step.asked.code}, {step.asked.period or 'no end'}, {step.asked.trigger}, {step.asked.action}"
        for step in plan.steps
        if dry_run and step.kind != "unchanged"
    ]
    lines += [f"Row {problem['row']}: {problem['message']}" for problem in plan.schedule.problems]
    counts = ", ".join(f"{count} {kind}" for kind, count in plan.counts.items())
    lines.append(f"Classes: {counts}. Rows with a problem: {len(plan.schedule.problems)}.")
    return "\n".join([*lines, "Nothing was saved." if dry_run else "The schedule is imported."])
