"""Paging lists that are too long to count at each view."""

from contextlib import suppress
from functools import cached_property
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet

MAX_COUNT = 1000
# It keeps a limit within what PostgreSQL accepts.
_LAST_PAGE = 10**9


class BoundedPaginator(Paginator):  # type: ignore[type-arg]
    """It stops counting at one more than `bound`."""

    def __init__(self, rows: Any, per_page: int, bound: int) -> None:
        super().__init__(rows, per_page)
        self.rows, self.bound = rows, bound

    @cached_property
    def count(self) -> int:
        if isinstance(self.rows, QuerySet):
            return self.rows.order_by()[: self.bound + 1].count()
        return len(self.rows)

    @property
    def count_label(self) -> str:
        return count_label(self.count, self.bound)


def count_label(count: int, bound: int) -> str:
    return f"{bound:,}+" if count > bound else f"{count:,}"


def bound_for(number: str | None, per_page: int, least: int | None = None) -> int:
    """How far to count for the page of this number. It rises tenfold until it reaches that page."""
    bound = least or MAX_COUNT
    with suppress(ValueError):
        while bound < min(int(number or 1), _LAST_PAGE) * per_page:
            bound *= 10
    return bound


def bounded_page(rows: QuerySet[Any, Any], number: str | None, per_page: int) -> Page[Any]:
    return BoundedPaginator(rows, per_page, bound_for(number, per_page)).get_page(number)
