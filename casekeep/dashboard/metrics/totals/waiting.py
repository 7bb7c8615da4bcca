"""A narrow row for each item that waits in anybody's inbox, so that adding them up needs no join."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import connection
from django.db.models import QuerySet, TextField, Value
from django.db.models.functions import Coalesce

from casekeep.dashboard.inbox.section import AnySection
from casekeep.dashboard.inbox.sections import SECTIONS
from casekeep.dashboard.metrics.models import WaitingItem
from casekeep.dashboard.team.queries import kinds_with_levels

SHARED = [each for each in SECTIONS if not each.personal]
KEPT = [each for each in SHARED if each.kept]

# Each field of a `WaitingItem`, and the section's column that fills it.
FIELDS = {"item": "item_pk"} | {
    name: f"item_{name}" for name in ("kind", "case", "workflow", "currency", "amount", "since", "due", "warn")
}
COLUMNS = ", ".join("case_id" if name == "case" else name for name in FIELDS)


def keep(case_ids: list[UUID], now: datetime) -> None:
    WaitingItem.objects.filter(case__id__any=case_ids).delete()
    first, *rest = afresh((each, each.waiting(now).filter(**{f"{each.to_case}id__any": case_ids})) for each in KEPT)
    rows, values = first.union(*rest, all=True).query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(f"INSERT INTO {WaitingItem._meta.db_table} ({COLUMNS}) {rows}", values)


def afresh(found: Iterable[tuple[AnySection, QuerySet[Any]]]) -> list[QuerySet[Any, Any]]:
    """Some rows of each section, as `FIELDS`."""
    timed = kinds_with_levels()
    return [rows.order_by().values_list(*_columns(section, timed=section.key in timed)) for section, rows in found]


def _columns(section: AnySection, *, timed: bool) -> list[Any]:
    columns = section.columns(timed=timed)
    columns["item_currency"] = Coalesce(columns["item_currency"], Value(""), output_field=TextField())
    return [columns[name] for name in FIELDS.values()]
