"""One person's inbox, in a number of queries that does not depend on how much is in it."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from django.core.paginator import Page, Paginator
from django.db import connection, transaction
from django.db.models import QuerySet

from casekeep.inbox.section import AnySection, Item
from casekeep.inbox.sections import SECTIONS
from retention.queries.access import Reader

# How far a section is counted: when it is open, and when it is not.
MOST, MOST_AT_A_GLANCE = 1000, 100
GLIMPSE, PAGE = 8, 50


@dataclass(frozen=True)
class Pile:
    """What waits in one section. Only the most pressing `most` are counted and paged."""

    section: AnySection
    count: int
    most: int
    page: "Page[Any]"
    # Each with its case's objective.
    items: list[tuple[Item, str | None]]

    @property
    def figure(self) -> str:
        return f"{self.most:,}+" if self.count > self.most else f"{self.count:,}"


def piles_for(reader: Reader, *, only: str | None = None, page: str | None = None) -> list[Pile]:
    """Every section is counted. Each shows its first few rows or, with `only`, that one shows a page."""
    sections = [section for section in SECTIONS if reader.by.has(*section.roles)]
    waiting = {section: section.for_person(reader.by, reader.now) for section in sections}
    with _by_index():
        piles = [_counted(section, rows, only, page) for section, rows in waiting.items()]
    found = [
        (pile, _rows_of(pile, waiting[pile.section]) if pile.count and only in (None, pile.section.key) else [])
        for pile in piles
    ]
    readings = reader.read_many(id for pile, shown in found for row in shown for id in pile.section.records(row))
    items = [pile.section.items(shown, readings, reader.now) for pile, shown in found]
    tasks = reader.read_many(item.case.task_id for each in items for item in each if item.case)
    return [
        replace(pile, items=[(x, tasks.text(x.case.task_id, "objective") if x.case else None) for x in each])
        for (pile, _), each in zip(found, items, strict=True)
    ]


def _counted(section: AnySection, rows: QuerySet[Any], only: str | None, page: str | None) -> Pile:
    most = MOST if only == section.key else MOST_AT_A_GLANCE
    count = rows.order_by(*section.queue).values("pk")[: most + 1].count()
    # Paging a range keeps Paginator from counting the rows again, without a bound.
    numbers = Paginator(range(min(count, most)), PAGE if only else GLIMPSE).get_page(page if only else 1)
    return Pile(section, count, most, numbers, [])


def _rows_of(pile: Pile, rows: QuerySet[Any]) -> list[Any]:
    ids: list[UUID] = []
    # A few are sorted sooner than they are found among all the cases that have a deadline.
    with _by_index() if pile.count > MOST_AT_A_GLANCE else nullcontext():
        for tier in pile.section.tiers(rows):
            if (missing := pile.page.end_index() - len(ids)) > 0:
                ids += tier.values_list("pk", flat=True)[:missing]
    shown = ids[pile.page.start_index() - 1 :]
    return sorted(rows.filter(pk__in=shown), key=lambda row: shown.index(row.pk))


@contextmanager
def _by_index() -> Iterator[None]:
    """Have rows read in an index's order. The planner expects so few to pass all the filters that it would sort all."""
    with transaction.atomic(), connection.cursor() as cursor:
        # A sort that cannot be avoided then looks so costly that PostgreSQL would compile the query.
        cursor.execute("SET LOCAL enable_sort = off; SET LOCAL jit = off")
        yield
        # Nothing was written, and this undoes the settings even inside someone else's transaction.
        transaction.set_rollback(True)
