"""One person's inbox, in a number of queries that does not depend on how much is in it."""

from dataclasses import dataclass
from typing import Any

from django.core.paginator import Page, Paginator

from casekeep.inbox.section import AnySection, Item
from casekeep.inbox.sections import SECTIONS
from retention.queries.access import Reader

MOST = 1000
GLIMPSE, PAGE = 8, 50


@dataclass(frozen=True)
class Pile:
    """What waits in one section. Only the most pressing `MOST` are counted and paged."""

    section: AnySection
    count: int
    page: "Page[Any]"
    # Each with its case's objective.
    items: list[tuple[Item, str | None]]

    @property
    def figure(self) -> str:
        return f"{MOST:,}+" if self.count > MOST else f"{self.count:,}"


def piles_for(reader: Reader, *, only: str | None = None, page: str | None = None) -> list[Pile]:
    """Every section is counted. Each shows its first few rows or, with `only`, that one shows a page."""
    found = []
    for section in (each for each in SECTIONS if reader.by.has(*each.roles)):
        rows = section.for_person(reader.by, reader.now)
        count = rows.order_by().values("pk")[: MOST + 1].count()
        size = PAGE if only else GLIMPSE
        # Paging a range keeps Paginator from counting the rows again, without a bound.
        numbers = Paginator(range(min(count, MOST)), size).get_page(page if only else 1)
        shown = rows[numbers.start_index() - 1 : numbers.end_index()] if count and only in (None, section.key) else []
        found.append((section, count, numbers, list(shown)))

    readings = reader.read_many(id for section, *_, shown in found for row in shown for id in section.records(row))
    items = [section.items(shown, readings, reader.now) for section, *_, shown in found]
    tasks = reader.read_many(item.case.task_id for each in items for item in each if item.case)
    return [
        Pile(section, count, numbers, [(x, tasks.text(x.case.task_id, "objective") if x.case else None) for x in each])
        for (section, count, numbers, _), each in zip(found, items, strict=True)
    ]
