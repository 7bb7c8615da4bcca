"""Reading a period from the totals, over the cases that one manager may read."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import pairwise
from typing import Any

from django.db.models import QuerySet

from casekeep.dashboard.metrics.models import BLOCK, CaseTotal, Series
from casekeep.dashboard.metrics.totals import keeping, sql
from casekeep.dashboard.metrics.totals.sql import DAY, HOUR, QUARTER
from casekeep.dashboard.metrics.totals.sums import Sum
from cases.models import Case

Labels = tuple[str, ...]
# For each measure, the sum under each of its lists of labels.
ByLabels = defaultdict[str, dict[Labels, Sum]]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_PIECE = "series = s.id AND start >= piece.first AND start < piece.last"
_KEPT = f"""
SELECT step, measure, labels, block, varbit_send(bit_or(cases)), {sql.ADD}
FROM ({{}}) s (id, measure, labels),
     unnest(%(steps)s::int[], %(widths)s::interval[], %(firsts)s::timestamptz[], %(lasts)s::timestamptz[])
         piece (step, width, first, last),
     LATERAL (
         -- Each piece is added up first. Sorting all their rows together would not fit in memory.
         SELECT block, bit_or(cases), {sql.ADD} FROM (
             SELECT block, cases, observed, hits, open, amount, times FROM metrics_total
             WHERE piece.width > %(quarter)s AND width = piece.width AND {_PIECE}
             UNION ALL
             SELECT number / {BLOCK}, {sql.CASE_BIT}, observed, hits, open, amount, times FROM metrics_casetotal
             WHERE piece.width = %(quarter)s AND {_PIECE}
         ) kept GROUP BY block
     ) part (block, cases, observed, hits, open, amount, times)
GROUP BY 1, 2, 3, 4
"""
_COUNTED = f"""
WITH chosen (id, number) AS NOT MATERIALIZED ({{cases}})
SELECT {{key}}, measure, labels, number / {BLOCK}, varbit_send(bit_or({sql.CASE_BIT})), {sql.COUNT}
FROM ({{observations}}) observation JOIN chosen ON chosen.id = case_id
WHERE at >= %(start)s AND at < %(end)s {{rest}}
"""
_BY_CASE = f"""
AND labels = %(labels)s GROUP BY 1, 2, 3, 4
ORDER BY {sql.rank("count(*) FILTER (WHERE weighs)", "sum(amount)", "max(at)")} DESC, 1
OFFSET %(offset)s LIMIT %(limit)s
"""
# A case that lies wholly in the period ranks there as it does overall, and no other ranks higher than overall. So one
# whose overall rank is below that of enough such cases is not among the leaders.
_LEADERS = """
WITH bar AS (
    SELECT rank FROM unnest(%(series)s::uuid[]) s (id), LATERAL (
        SELECT rank FROM metrics_casetotal
        WHERE series = s.id AND rank IS NOT NULL AND since >= %(start)s
            AND start BETWEEN %(start)s AND %(end)s - %(quarter)s
        ORDER BY rank DESC LIMIT %(count)s
    ) top ORDER BY rank DESC OFFSET %(count)s - 1 LIMIT 1
)
SELECT number FROM unnest(%(series)s::uuid[]) s (id), LATERAL (
    SELECT number FROM metrics_casetotal WHERE series = s.id AND rank >= (TABLE bar) AND since < %(end)s
        AND start > %(start)s - %(quarter)s OFFSET 0
) high
"""


@dataclass(frozen=True)
class Totals:
    """`cases` and `series` have been through the same filter. With no `series`, the cases are counted afresh."""

    cases: QuerySet[Case]
    series: QuerySet[Series] | None
    now: datetime

    def between(self, measures: Sequence[str], bounds: Sequence[datetime]) -> list[ByLabels]:
        """The sums from each bound up to the next."""
        parts: defaultdict[tuple[int, str, Labels], list[Sum]] = defaultdict(list)
        for step, measure, labels, *sums in self._rows(measures, bounds):
            parts[step, measure, tuple(labels)].append(Sum.from_row(*sums))
        steps: list[ByLabels] = [defaultdict(dict) for _ in bounds[1:]]
        for (step, measure, labels), each in parts.items():
            steps[step][measure][labels] = Sum.of(each)
        return steps

    def by_case(
        self, measure: str, labels: Sequence[str], start: datetime, end: datetime, *, offset: int, limit: int
    ) -> dict[int, Sum]:
        """A page of the cases in order of rank, by their numbers."""
        cases = self.leaders(measure, [[labels]], start, end, count=offset + limit)
        page = {"labels": list(labels), "offset": offset, "limit": limit}
        rows = self._count(cases, [measure], "number", _BY_CASE, start=start, end=end, **page)
        return {number: Sum.from_row(*sums) for number, _, _, *sums in rows}

    def leaders(
        self, measure: str, lists: Sequence[Sequence[Sequence[str]]], start: datetime, end: datetime, *, count: int
    ) -> QuerySet[Case]:
        """Some cases that include the `count` that rank highest in the period in each list, given by its labels."""
        if self._kept is None:
            return self.cases
        named = self._kept.filter(measure=measure).values_list("pk", "labels")
        numbers: list[int] = []
        for wanted in (set(map(tuple, each)) for each in lists):
            series = [pk for pk, labels in named if tuple(labels) in wanted]
            high = sql.run(_LEADERS, self.now, series=series, start=start, end=end, quarter=QUARTER, count=count)
            numbers += [number for (number,) in high] or self._active(series, start, end)
        return self.cases.filter(number__any=numbers)

    @cached_property
    def _kept(self) -> QuerySet[Series] | None:
        """None while the totals are too far behind to use, so that a stopped worker makes a page slow, never stale."""
        return self.series if self.series is not None and keeping.catch_up(self.now) else None

    def _rows(self, measures: Sequence[str], bounds: Sequence[datetime]) -> Iterator[tuple[Any, ...]]:
        if self._kept is None:
            bucket = "width_bucket(at, %(bounds)s::timestamptz[]) - 1"
            period = {"bounds": list(bounds), "start": bounds[0], "end": bounds[-1]}
            yield from self._count(self.cases, measures, bucket, "GROUP BY 1, 2, 3, 4", **period)
            return
        series = self._kept.filter(measure__in=measures)
        pieces = [(step, *piece) for step, span in enumerate(pairwise(bounds)) for piece in _cut(*span)]
        if whole := [piece for piece in pieces if piece[1]]:
            query, access = sql.named(series.values("pk", "measure", "labels"), "access")
            columns = zip(("steps", "widths", "firsts", "lasts"), map(list, zip(*whole, strict=True)), strict=True)
            yield from sql.run(_KEPT.format(query), self.now, quarter=QUARTER, **access, **dict(columns))
        for step, width, start, end in pieces:
            if not width and (numbers := self._active(list(series.values_list("pk", flat=True)), start, end)):
                cases = self.cases.filter(number__any=numbers)
                yield from self._count(cases, measures, f"{step}", "GROUP BY 2, 3, 4", start=start, end=end)

    def _active(self, series: Sequence[Any], start: datetime, end: datetime) -> list[int]:
        """The numbers of the cases that have anything in the quarters that the period touches."""
        rows = CaseTotal.objects.filter(series__any=series, start__gt=start - QUARTER, start__lt=end)
        return list(rows.values_list("number", flat=True).distinct())

    def _count(
        self, cases: QuerySet[Case], measures: Sequence[str], key: str, rest: str, **values: Any
    ) -> list[tuple[Any, ...]]:
        query, access = sql.named(cases.values("pk", "number"), "access")
        observations = sql.observations(measures, sql.MANY if cases is self.cases else sql.FEW)
        statement = _COUNTED.format(cases=query, key=key, observations=observations, rest=rest)
        return sql.run(statement, self.now, **access, **values)


def _cut(
    start: datetime, end: datetime, widths: Sequence[timedelta] = (DAY, HOUR, QUARTER)
) -> Iterator[tuple[timedelta | None, datetime, datetime]]:
    """A span as runs of whole days, hours and quarters of UTC, and the odd minutes at its ends, which have no width."""
    start, end = start.astimezone(UTC), end.astimezone(UTC)
    if start >= end:
        return
    if not widths:
        yield None, start, end
        return
    width, *finer = widths
    first, last = start + (_EPOCH - start) % width, end - (end - _EPOCH) % width
    if first < last:
        yield from (*_cut(start, first, finer), (width, first, last), *_cut(last, end, finer))
    else:
        yield from _cut(start, end, finer)
