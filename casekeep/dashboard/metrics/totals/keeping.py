"""Bringing the totals up to date with the cases that have changed."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import connection
from django.db.models import Q, QuerySet

from casekeep.dashboard.inbox.effects import UNVERIFIED_AFTER
from casekeep.dashboard.metrics.models import BLOCK, Change, ItemChange, Recount
from casekeep.dashboard.metrics.observations import CHANGES_AT, OBSERVATIONS
from casekeep.dashboard.metrics.totals import sql, waiting
from casekeep.dashboard.metrics.totals.sql import DAY, HOUR, QUARTER
from core.db import clock
from core.db.planning import skip_compiling
from core.db.transactions import action, lock_names

BATCH = 2000
LOCK = "metric totals"

# Neighbours in number are neighbours in time, so a long backlog adds up each hour about once.
_OLDEST = "SELECT due.id FROM ({}) due (id) LEFT JOIN cases_case USING (id) ORDER BY number LIMIT %s"
_CHOSEN = """
chosen AS MATERIALIZED (
    SELECT c.id, c.number, c.workflow_id, c.origin,
           ROW(c.workflow_id, c.origin, f.scope_id, f.purposes, f.providers)::text AS readers
    FROM cases_case c JOIN retention_folder f ON f.id = c.folder_id WHERE c.id = ANY(%(ids)s::uuid[])
)
"""
# It returns the quarters that changed. A payment is listed by its own amount, so its case ranks as its largest does.
_COUNT_CASES = f"""
WITH {_CHOSEN},
quarter AS (
    SELECT case_id, measure, labels, date_bin(%(quarter)s, at, 'epoch') AS start, {sql.COUNT},
           count(*) FILTER (WHERE weighs) AS weight, max(at) AS last,
           max(ARRAY[coalesce(amount, 1e30), extract(epoch FROM at)]) FILTER (WHERE measure = 'money') AS largest
    FROM ({sql.observations(OBSERVATIONS, sql.FEW)}) observation WHERE at IS NOT NULL GROUP BY 1, 2, 3, 4
),
counted AS MATERIALIZED (
    SELECT q.*, number, workflow_id, origin, min(start) OVER whole AS since,
           encode(substr(sha256(convert_to(measure || labels::text || readers, 'UTF8')), 1, 16), 'hex')::uuid AS series,
           CASE WHEN start = max(start) OVER whole THEN coalesce(
               max(largest) OVER whole,
               {sql.rank("sum(weight) OVER whole", "sum(amount) OVER whole", "last")}
           ) END AS rank
    FROM quarter q JOIN chosen ON chosen.id = case_id WINDOW whole AS (PARTITION BY number, measure, labels)
),
named AS (
    INSERT INTO metrics_series (id, measure, labels, workflow, origin, folder_id)
    SELECT DISTINCT ON (series) series, measure, labels, workflow_id, origin, case_id FROM counted
    ON CONFLICT DO NOTHING
),
dropped AS (
    DELETE FROM metrics_casetotal WHERE (number, series, start) IN (
        SELECT number, series, start FROM metrics_casetotal WHERE number = ANY(ARRAY(SELECT number FROM chosen))
        EXCEPT SELECT number, series, start FROM counted
    ) RETURNING number, series, start
),
saved AS (
    INSERT INTO metrics_casetotal AS old (number, series, start, observed, hits, open, amount, times, since, rank)
    SELECT number, series, start, observed, hits, open, amount, times, since, rank FROM counted
    ON CONFLICT (number, series, start) DO UPDATE
    SET (observed, hits, open, amount, times, since, rank) = (
        excluded.observed, excluded.hits, excluded.open, excluded.amount, excluded.times, excluded.since, excluded.rank
    ) WHERE old IS DISTINCT FROM excluded
    RETURNING number, series, start
)
SELECT DISTINCT series, start, number / {BLOCK} FROM (TABLE dropped UNION ALL TABLE saved) changed
"""
_SCHEDULE = f"""
WITH chosen AS (SELECT unnest(%(ids)s::uuid[]) AS id)
INSERT INTO metrics_recount ("case", due_at, idle_days)
SELECT case_id, min(at) FILTER (WHERE at > %(now)s), %(idle_days)s FROM ({CHANGES_AT}) moment (case_id, at)
WHERE case_id {sql.FEW} GROUP BY 1
"""
_SPANS = """(
    SELECT DISTINCT series, date_bin(%(width)s, start, 'epoch') AS start, block
    FROM unnest(%(series)s::uuid[], %(starts)s::timestamptz[], %(blocks)s::int[]) quarter (series, start, block)
) span"""
_WITHIN = "series = span.series AND start >= span.start AND start < span.start + %(width)s"
_PARTS = {
    HOUR: f"""
        SELECT bit_or({sql.CASE_BIT}) AS cases, {sql.ADD} FROM metrics_casetotal
        WHERE {_WITHIN} AND number / {BLOCK} = span.block
    """,
    DAY: f"""
        SELECT bit_or(cases) AS cases, {sql.ADD} FROM metrics_total
        WHERE width = %(hour)s AND {_WITHIN} AND block = span.block
    """,
}
_DROP_TOTALS = f"""
DELETE FROM metrics_total t USING {_SPANS}
WHERE t.width = %(width)s AND (t.series, t.start, t.block) = (span.series, span.start, span.block)
"""
_ADD_TOTALS = f"""
INSERT INTO metrics_total (width, series, start, block, cases, observed, hits, open, amount, times)
SELECT %(width)s, span.*, added.* FROM {_SPANS}, LATERAL ({{}}) added WHERE cases IS NOT NULL
"""


def due(now: datetime) -> QuerySet[Any, Any]:
    """The cases whose totals may be out of date, among other streams and folders that have changed."""
    other_setting = Q(idle_days__lt=settings.IDLE_DAYS) | Q(idle_days__gt=settings.IDLE_DAYS)
    return Change.objects.values("case").union(
        Recount.objects.filter(Q(due_at__lte=now) | other_setting).values("case")
    )


def changed_items(now: datetime) -> QuerySet[Any, Any]:
    return ItemChange.objects.values("case").distinct()


def items_behind(now: datetime) -> list[UUID] | None:
    """The cases whose waiting items may be out of date, or None if they are more than a batch."""
    return _one_batch(due(now).union(changed_items(now)))


def _one_batch(cases: QuerySet[Any, Any]) -> list[UUID] | None:
    ids = [row["case"] for row in cases[: BATCH + 1]]
    return ids if len(ids) <= BATCH else None


def catch_up(now: datetime) -> bool:
    """Count what has changed up to now, unless that is more than a batch. Returns whether the totals are up to date."""
    if ids := _one_batch(due(now)):
        recount(ids, now)
    return ids is not None


def work_batch() -> int:
    """Only a full batch is reported. Otherwise the job would never rest while any agent was at work."""
    now = clock.now()
    changed, values = due(now).query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(_OLDEST.format(changed), [*values, BATCH])
        ids = [id for (id,) in cursor.fetchall()]
    if ids:
        recount(ids, now)
    return BATCH if len(ids) == BATCH else 0


@action
def work_items_batch() -> int:
    now = clock.now()
    if ids := [row["case"] for row in changed_items(now)[:BATCH]]:
        lock_names([LOCK])
        skip_compiling()
        _keep_items(ids, now)
    return BATCH if len(ids) == BATCH else 0


def _keep_items(ids: list[UUID], now: datetime) -> None:
    """The caller holds `LOCK`."""
    ItemChange.objects.filter(case__any=ids).delete()
    waiting.keep(ids, now)


@action
def recount(ids: list[UUID], now: datetime) -> None:
    """Count these cases again. It locks nothing that an agent needs: a change made meanwhile leaves its case due."""
    lock_names([LOCK])
    skip_compiling()
    # Before the cases are read, so that every change that is struck off is one that will be seen.
    Change.objects.filter(case__any=ids).delete()
    Recount.objects.filter(case__any=ids).delete()
    sql.run(_SCHEDULE, now, ids=ids, idle_days=settings.IDLE_DAYS, unverified_after=UNVERIFIED_AFTER)
    _keep_items(ids, now)
    if changed := sql.run(_COUNT_CASES, now, ids=ids, quarter=QUARTER):
        spans = dict(zip(("series", "starts", "blocks"), map(list, zip(*changed, strict=True)), strict=True))
        for width, parts in _PARTS.items():
            sql.run(_DROP_TOTALS, now, width=width, **spans)
            sql.run(_ADD_TOTALS.format(parts), now, width=width, hour=HOUR, **spans)
