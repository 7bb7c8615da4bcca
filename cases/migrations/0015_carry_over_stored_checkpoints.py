"""Work out what stands in each stored case, which citations its findings had, and when they were revised."""

from collections.abc import Iterator
from typing import Any

from django.db import migrations

from cases.rules.statements import standing_in
from core.rules import jsontext

BATCH = 20


def carry_over(apps: Any, schema_editor: Any) -> None:
    Case, Statement = apps.get_model("cases", "Case"), apps.get_model("cases", "Statement")
    for case in Case.objects.filter(checkpoint_count__gt=0).only("pk").iterator():
        citings: list[tuple[Any, Any]] = []
        Statement.objects.bulk_create(
            Statement(case=case, checkpoint_id=checkpoint, record_id=record, kind=kind.value, position=position)
            for (checkpoint, record), kind, position in standing_in(checkpoints_of(case, citings))
        )
        complete_findings(case, citings)


def checkpoints_of(case: Any, citings: list[tuple[Any, Any]]) -> Iterator[tuple[tuple[Any, Any], dict[str, Any]]]:
    """Each in its latest version. The time and record of each that cites sources are added to `citings`."""
    records = case.checkpoints.model.record.field.related_model.objects
    rows = case.checkpoints.order_by("number").values_list("pk", "at", "record", "record__body", "record__replaced_at")
    for id, at, record, body, replaced_at in rows.iterator(BATCH):
        if replaced_at:
            record, body = records.filter(series=record).values_list("pk", "body").latest("version")
        fields = fields_in(body)
        if fields.get("sources"):
            citings.append((at, record))
        yield (id, record), fields


def complete_findings(case: Any, citings: list[tuple[Any, Any]]) -> None:
    next_stated: dict[str, Any] = {}
    rows = case.findings.order_by("-at").values_list("pk", "at", "status", "record__body")
    for id, at, status, body in rows.iterator(BATCH):
        fields = fields_in(body)
        key = str(fields.get("key"))
        citing = next((record for cited_at, record in reversed(citings) if cited_at <= at), None)
        changes = {
            "citing": citing if fields.get("sources") else None,
            "revised_at": next_stated.get(key, at) if status == "revised" else None,
        }
        if any(changes.values()):
            case.findings.filter(pk=id).update(**changes)
        next_stated[key] = at


def fields_in(body: bytes | None) -> dict[str, Any]:
    content = None if body is None else jsontext.loads(bytes(body))
    return content if isinstance(content, dict) else {}


class Migration(migrations.Migration):
    dependencies = [("cases", "0014_statements_and_pins")]
    operations = [migrations.RunPython(carry_over, migrations.RunPython.noop)]
