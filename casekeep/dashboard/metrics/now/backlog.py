"""What Now shows of everybody's inbox: the kept items, with those of the cases that have changed read afresh."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from casekeep.dashboard.inbox.filters import Filters
from casekeep.dashboard.inbox.queue import Entry, Queue
from casekeep.dashboard.inbox.section import AnySection
from casekeep.dashboard.metrics.models import WaitingItem
from casekeep.dashboard.metrics.totals import keeping, sql, waiting
from core.db.planning import row_by_row
from retention.queries.access import Reader, case_folders_open_to

PREVIEW_ROWS = 5
# A row for each group, with the keys of those of its kind that are among the oldest, and among those due next.
_SUMMARY = f"""
    WITH afresh AS MATERIALIZED ({{afresh}}),
    found ({waiting.COLUMNS}) AS NOT MATERIALIZED ({{kept}} UNION ALL TABLE afresh),
    oldest AS MATERIALIZED (SELECT kind, item FROM found ORDER BY since, item LIMIT {PREVIEW_ROWS}),
    due_next AS MATERIALIZED (
        SELECT kind, item FROM found WHERE warn <= %(now)s AND due > %(now)s ORDER BY due, item LIMIT {PREVIEW_ROWS}
    )
    SELECT ARRAY(SELECT item FROM oldest WHERE kind = found.kind),
           ARRAY(SELECT item FROM due_next WHERE kind = found.kind),
           kind, currency, count(*), count(*) FILTER (WHERE due <= %(now)s),
           count(*) FILTER (WHERE warn <= %(now)s AND due > %(now)s), sum(amount), min(since)
    FROM found GROUP BY kind, currency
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
    behind = keeping.items_behind(reader.now)
    first, *rest = waiting.afresh(_changed(reader, workflow, behind))
    kept = WaitingItem.objects.filter(
        case_folders_open_to(reader.by, "case__folder"),
        Q(workflow=workflow) if workflow else Q(),
        Q(kind=None) if behind is None else ~Q(case__id__any=behind),
    )
    afresh, afresh_values = sql.named(first.union(*rest, all=True), "afresh")
    stored, stored_values = sql.named(kept.values_list(*waiting.FIELDS), "kept")
    with row_by_row():
        rows = sql.run(_SUMMARY.format(afresh=afresh, kept=stored), reader.now, **afresh_values, **stored_values)
    groups = sorted((Group(*row[2:]) for row in rows), key=lambda each: each.currency)
    oldest, due_next = (_entries(reader, {row[2]: row[column] for row in rows}) for column in (0, 1))
    oldest.sort(key=lambda each: (each.since, each.pk))
    due_next.sort(key=lambda each: (each.due or reader.now, each.pk))
    return Backlog(groups, oldest, due_next)


def _changed(reader: Reader, workflow: str, behind: list[UUID] | None) -> Iterator[tuple[AnySection, QuerySet[Any]]]:
    """The rows that are not kept, or may be out of date. If the totals are far behind, that is all of them."""
    for section in waiting.SHARED:
        case, is_whole = section.to_case, behind is None or not section.kept
        if is_whole or behind:
            rows = section.waiting(reader.now).filter(
                case_folders_open_to(reader.by, f"{case}folder"),
                Q((f"{case}workflow", workflow)) if workflow else Q(),
                Q() if is_whole else Q((f"{case}id__any", behind)),
            )
            yield section, rows


def _entries(reader: Reader, keys: dict[str, list[UUID]]) -> list[Entry]:
    queues = ((Queue(reader, Filters(kind=kind), everyone=True), pks) for kind, pks in keys.items() if pks)
    return [entry for queue, pks in queues for entry in queue.with_keys(pks)]
