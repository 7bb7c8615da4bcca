"""What Now shows of everybody's inbox. One query adds it up, since each union of the sections is slow to plan."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db import connection
from django.db.models import Q, QuerySet

from casekeep.dashboard.inbox.filters import Filters
from casekeep.dashboard.inbox.queue import Entry, Queue
from casekeep.dashboard.inbox.section import AnySection
from casekeep.dashboard.inbox.sections import SECTIONS
from casekeep.dashboard.team.queries import kinds_with_levels
from core.db.planning import row_by_row
from retention.queries.access import Reader, case_folders_open_to

PREVIEW_ROWS = 5
_COLUMNS = ["item_kind", "item_pk", "item_currency", "item_amount", "item_since", "item_due", "item_warn"]
# A row for each group, with the keys of those of its kind that are among the oldest, and among those due next.
_SUMMARY = f"""
    WITH found (kind, pk, currency, amount, since, due, warn) AS MATERIALIZED ({{}}),
    item AS NOT MATERIALIZED (
        SELECT kind, pk, coalesce(currency, '') AS currency, amount, since, due,
               due <= now AS late, warn <= now AND due > now AS soon
        FROM (SELECT %s::timestamptz AS now) clock, found
    ),
    oldest AS MATERIALIZED (SELECT kind, pk FROM item ORDER BY since, pk LIMIT {PREVIEW_ROWS}),
    due_next AS MATERIALIZED (SELECT kind, pk FROM item WHERE soon ORDER BY due, pk LIMIT {PREVIEW_ROWS})
    SELECT ARRAY(SELECT pk FROM oldest WHERE kind = item.kind), ARRAY(SELECT pk FROM due_next WHERE kind = item.kind),
           kind, currency, count(*), count(*) FILTER (WHERE late), count(*) FILTER (WHERE soon), sum(amount), min(since)
    FROM item GROUP BY kind, currency
"""


@dataclass(frozen=True)
class Group:
    """The items of one kind in one currency."""

    kind: str
    currency: str
    waiting: int
    late: int
    due_soon: int
    amount: Decimal | None
    oldest: datetime


@dataclass(frozen=True)
class Backlog:
    groups: list[Group]
    oldest: list[Entry]
    due_next: list[Entry]

    def counts(self, kind: str | None = None) -> dict[str, int]:
        groups = [each for each in self.groups if kind in (None, each.kind)]
        return {name: sum(getattr(each, name) for each in groups) for name in ("waiting", "late", "due_soon")}


def load_backlog(reader: Reader, workflow: str) -> Backlog:
    timed = kinds_with_levels()
    first, *rest = (_items(each, reader, workflow, timed=each.key in timed) for each in SECTIONS if not each.personal)
    union, values = first.union(*rest, all=True).query.sql_with_params()
    with row_by_row(), connection.cursor() as cursor:
        cursor.execute(_SUMMARY.format(union), [*values, reader.now])
        rows = cursor.fetchall()
    groups = sorted((Group(*row[2:]) for row in rows), key=lambda each: each.currency)
    oldest, due_next = (_entries(reader, {row[2]: row[column] for row in rows}) for column in (0, 1))
    oldest.sort(key=lambda each: (each.since, each.pk))
    due_next.sort(key=lambda each: (each.due or reader.now, each.pk))
    return Backlog(groups, oldest, due_next)


def _items(section: AnySection, reader: Reader, workflow: str, *, timed: bool) -> QuerySet[Any, Any]:
    rows = section.waiting(reader.now).filter(
        case_folders_open_to(reader.by, f"{section.to_case}folder"),
        Q((f"{section.to_case}workflow", workflow)) if workflow else Q(),
    )
    columns = section.columns(timed=timed)
    return rows.order_by().values_list(*(columns[name] for name in _COLUMNS))


def _entries(reader: Reader, keys: dict[str, list[UUID]]) -> list[Entry]:
    queues = ((Queue(reader, Filters(kind=kind), everyone=True), pks) for kind, pks in keys.items() if pks)
    return [entry for queue, pks in queues for entry in queue.with_keys(pks)]
