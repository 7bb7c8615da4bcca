"""The SQL that keeping and reading share: the observations of some cases, and how rows are added up."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import connection
from django.db.models import QuerySet

from casekeep.dashboard.metrics.catalogue import METRICS, Unit
from casekeep.dashboard.metrics.models import BLOCK
from casekeep.dashboard.metrics.observations import LABELS, OBSERVATIONS, SQL_CONSTANTS

DAY, HOUR, QUARTER = timedelta(days=1), timedelta(hours=1), timedelta(minutes=15)

# Two ways to pick the cases in a table `chosen`. The first makes PostgreSQL look each up, and so suits a few.
FEW, MANY = "= ANY(ARRAY(SELECT id FROM chosen))", "IN (SELECT id FROM chosen)"

CASE_BIT = f"set_bit(0::bit({BLOCK}), mod(number, {BLOCK})::int, 1)"
# Both give the columns of `Sums`: from observations, and from rows that have those columns.
COUNT = """
    count(*) AS observed, count(*) FILTER (WHERE hit) AS hits, count(*) FILTER (WHERE open) AS open,
    sum(amount) AS amount, string_agg(float8send(amount::float8), '') FILTER (WHERE timed) AS times
"""
ADD = "sum(observed)::bigint, sum(hits)::bigint, sum(open)::bigint, sum(amount), string_agg(times, '')"


def observations(measures: Iterable[str], cases: str) -> str:
    return " UNION ALL ".join(
        f"""
        SELECT '{key}' AS measure, {"labels" if key in LABELS else "'{}'::text[]"} AS labels, case_id, at, hit, amount,
               open, {key in METRICS and bool(METRICS[key].timed)} AS timed, {_weighs(key)} AS weighs
        FROM ({OBSERVATIONS[key]}) o (case_id, at, hit, amount, open{", labels" if key in LABELS else ""})
        WHERE case_id {cases}
        """
        for key in measures
    )


def _weighs(key: str) -> str:
    """Which observations bring a case to the top of a metric's list, before amounts do."""
    metric = METRICS.get(key)
    if metric is None or metric.unit in (Unit.SECONDS, Unit.BYTES, Unit.MONEY):
        return "open"
    # Where more is better, the cases to look at are those that did not count.
    return "NOT hit" if metric.more_is_better else "hit"


def rank(weight: str, amount: str, last: str) -> str:
    """A case's place in a metric's list, the highest first. A part of its history never ranks above the whole."""
    return f"ARRAY[{weight}, coalesce({amount}, -1), extract(epoch FROM {last})]"


def named(rows: QuerySet[Any, Any], prefix: str) -> tuple[str, dict[str, Any]]:
    """A queryset as part of a statement for `run`. Rules such as who may read a case are written once, for the ORM."""
    query, values = rows.query.sql_with_params()
    parameters = {f"{prefix}_{number}": value for number, value in enumerate(values)}
    return query % tuple(f"%({name})s" for name in parameters), parameters


def run(sql: str, now: datetime, **values: Any) -> list[tuple[Any, ...]]:
    times: dict[str, Any] = {"now": now, "idle": timedelta(days=settings.IDLE_DAYS)}
    with connection.cursor() as cursor:
        cursor.execute(sql, {**SQL_CONSTANTS, **times, **values})
        return list(cursor.fetchall()) if cursor.description else []
