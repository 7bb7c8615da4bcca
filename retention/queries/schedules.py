"""The classes as a schedule, and what importing one would change."""

import csv
import io
import unicodedata
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

from core.errors import Invalid
from core.models import Actor
from core.rules.periods import parse_period
from core.rules.types import validate
from retention.models import RetentionClass
from retention.queries import forecasts
from retention.rules.inputs import NewClass
from retention.rules.vocabulary import Disposal, Trigger
from retention.schedule.columns import Column
from retention.schedule.entries import MAX_REASON_LENGTH, Entry
from retention.schedule.reading import Schedule
from retention.schedule.terms import NO_END
from retention.schedule.text import one_line, quoted

HEADINGS = ["Code", "Name", "Period", "Trigger", "Action", "Reason", "Legal duty", "Owner", "Purposes"]
DEFAULT_REASON = "Imported from a retention schedule."


@dataclass(frozen=True)
class Step:
    entry: Entry
    asked: NewClass
    before: RetentionClass | None
    kind: Literal["new", "changed", "unchanged"]


@dataclass(frozen=True)
class Plan:
    # As it would be saved: an existing class keeps what the file has no column for.
    schedule: Schedule
    steps: list[Step]
    effect: forecasts.Forecast

    @property
    def counts(self) -> dict[str, int]:
        return {kind: sum(step.kind == kind for step in self.steps) for kind in ("new", "changed", "unchanged")}


def exported_rows() -> list[list[str]]:
    return [
        [
            *(row.code, row.name, row.period or NO_END, row.trigger, row.action, row.reason),
            *("yes" if row.legal_duty else "no", row.owner.name if row.owner else "", _listed(row.purposes)),
        ]
        for row in RetentionClass.objects.select_related("owner").order_by("code")
    ]


def plan_import(schedule: Schedule, *, now: datetime) -> Plan:
    classes = list(RetentionClass.objects.select_related("owner"))
    existing = {_plain(row.code): row for row in classes} | {row.code: row for row in classes}
    people = {
        name.lower() for name in Actor.objects.filter(is_agent=False, is_active=True).values_list("name", flat=True)
    }
    steps = [_step(entry, existing.get(entry.code), people) for entry in schedule.entries]
    owners = {entry.cells.get(Column.OWNER, "") for entry in schedule.entries}
    notes = list(schedule.notes)
    if strangers := sorted(quoted(owner) for owner in owners if owner and owner.lower() not in people):
        notes.append(f"Owners who are not active people here are left out: {', '.join(strangers[:10])}.")
    saved = replace(schedule, entries=[step.entry for step in steps], notes=notes)
    changes = [(step.before, step.asked) for step in steps if step.before and step.kind == "changed"]
    return Plan(saved, steps, forecasts.of_changing(changes, now))


def _step(entry: Entry, before: RetentionClass | None, people: set[str]) -> Step:
    entry = replace(entry)
    fields: dict[str, Any] = {
        "code": entry.code,
        "name": entry.name,
        "period": entry.rule.period,
        "trigger": entry.rule.trigger,
        "action": entry.rule.action,
        "reason": entry.cells.get(Column.REASON, "")[:MAX_REASON_LENGTH]
        or (before.reason if before else DEFAULT_REASON),
        "legal_duty": bool(before and before.legal_duty) if entry.legal_duty is None else entry.legal_duty,
        "purposes": (before.purposes if before else []) if entry.purposes is None else entry.purposes,
    }
    owner = entry.cells.get(Column.OWNER, "")
    if owner.lower() in people and not (before and before.owner and before.owner.name.lower() == owner.lower()):
        fields["owner"] = owner
    if before:
        fields |= _kept(entry, before, fields)
        entry.name = fields["name"]
        entry.rule = replace(entry.rule, trigger=Trigger(fields["trigger"]), action=Disposal(fields["action"]))
    try:
        asked = validate(NewClass, fields)
    except Invalid as problem:
        raise Invalid({"file": f"Row {entry.row}, {problem.detail}"}) from None
    if before is None:
        return Step(entry, asked, None, "new")
    same = all((getattr(before, name) or None) == (value or None) for name, value in fields.items())
    return Step(entry, asked, before, "unchanged" if same else "changed")


def _kept(entry: Entry, before: RetentionClass, fields: dict[str, Any]) -> dict[str, Any]:
    """What the file does not speak of, or only spells another way."""
    kept = {
        name: getattr(before, name)
        for name in ("name", "reason")
        if _plain(getattr(before, name)) == _plain(fields[name])
    }
    kept["code"] = before.code
    if not entry.cells.get(Column.NAME):
        kept["name"] = before.name
    if entry.rule.period and before.period and parse_period(before.period) == parse_period(entry.rule.period):
        kept["period"] = before.period
    if not entry.gives_trigger:
        kept["trigger"] = before.trigger
    if Column.ACTION not in entry.cells and entry.rule.period and not entry.problems:
        kept["action"] = before.action
    return kept


def _plain(text: str) -> str:
    return one_line(unicodedata.normalize("NFC", text))


def _listed(names: list[str]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    return line.getvalue()
