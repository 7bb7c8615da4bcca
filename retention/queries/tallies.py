"""How many records are kept. Each answer comes from one statement, so it is exact however far folding has got."""

from collections import Counter, defaultdict
from typing import Any

from django.db.models import Q, Sum

from retention.models import TallyChange, TallyTotal

Figures = dict[tuple[Any, ...], Counter[str]]


def by_day() -> Figures:
    """The `records` and `bytes` of each class, purposes and day."""
    return _added_up(("retention_class", "purposes", "day"), Q(day__isnull=False), Q())


def by(*columns: str, **conditions: Any) -> Figures:
    """The same for each set of values in these columns, which may be any but the day."""
    return _added_up(columns, Q(day=None), Q(**conditions))


def _added_up(columns: tuple[str, ...], of_totals: Q, wanted: Q) -> Figures:
    totals, changes = (
        rows.filter(wanted).values_list(*columns).annotate(Sum("records"), Sum("bytes"))
        for rows in (TallyTotal.objects.filter(of_totals), TallyChange.objects.all())
    )
    figures: Figures = defaultdict(Counter)
    for *values, records, size in totals.union(changes, all=True):
        key = tuple(tuple(each) if isinstance(each, list) else each for each in values)
        figures[key].update(records=records, bytes=size)
    return {key: each for key, each in figures.items() if each["records"]}
