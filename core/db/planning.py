"""Steering PostgreSQL's planner."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from core.db import prepared

# With sorting off, an unavoidable sort looks so costly that PostgreSQL would compile it, and start processes for it.
_ROW_BY_ROW = """
SELECT set_config(name, '0', true)
FROM unnest(ARRAY['enable_hashjoin', 'enable_mergejoin', 'jit', 'max_parallel_workers_per_gather']) name
"""
_SORTING = "SELECT set_config(name, %s, true) FROM unnest(ARRAY['enable_sort', 'enable_hashjoin']) name"


class Planner:
    may_sort: bool | None = None

    def allow_sorting(self, may_sort: bool) -> None:
        """Without it a query follows the index that has its order, and stops at its limit. With it, it may hash."""
        if may_sort != self.may_sort:
            prepared.send(_SORTING, ["on" if may_sort else "off"])
            self.may_sort = may_sort


def skip_compiling() -> None:
    """Until the transaction ends. For a query so long that compiling it would take far longer than running it."""
    prepared.send("SET LOCAL jit = off")


@contextmanager
def row_by_row() -> Iterator[Planner]:
    """Look up each row's relations by index, where it would join whole tables. Write nothing inside it."""
    with transaction.atomic():
        prepared.send(_ROW_BY_ROW)
        yield Planner()
        # This undoes the settings even inside someone else's transaction.
        transaction.set_rollback(True)
