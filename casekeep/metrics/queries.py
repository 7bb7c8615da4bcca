"""Tallying each metric's observations, over the cases that one manager may read."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import connection
from django.db.models import Count, QuerySet, Sum

from casekeep.metrics.catalogue import METRICS, Metric, Unit
from casekeep.metrics.figures import Figure
from casekeep.metrics.models import PriorFigure
from casekeep.metrics.observations import OBSERVATIONS, WORDS
from cases.models import Case, Checkpoint
from cases.rules.vocabulary import Origin
from core import clock
from core.models import Actor
from core.rules.roles import Role
from retention.queries.access import folders_open_to

EARLIEST, LATEST = datetime(1, 1, 2, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)

# In the order of `Figure`'s fields.
_TALLY = """
    count(*), count(*) FILTER (WHERE hit), count(*) FILTER (WHERE open), count(DISTINCT case_id), sum(amount),
    percentile_cont(0.5) WITHIN GROUP (ORDER BY amount) FILTER (WHERE %(timed)s),
    percentile_cont(0.9) WITHIN GROUP (ORDER BY amount) FILTER (WHERE %(timed)s)
"""


@dataclass(frozen=True)
class Usage:
    # By currency, the most used first.
    costs: dict[str, Decimal]
    input_tokens: int | None
    output_tokens: int | None


@dataclass(frozen=True)
class Tally:
    """All that the dashboard shows of a period."""

    at: datetime
    usage: Usage
    # By metric: the whole period, and each of its steps.
    trends: dict[str, tuple[Figure, list[Figure]]]


class Survey:
    """One period, from `start` up to but not including `end`."""

    def __init__(
        self, by: Actor, start: datetime | None, end: datetime | None, *, workflow: str | None, origin: Origin
    ) -> None:
        by.require(Role.MANAGER)
        self.start, self.end, self.now = start or EARLIEST, end or LATEST, clock.now()
        cases = Case.objects.filter(folders_open_to(by), origin=origin)
        self.cases = cases.filter(workflow=workflow) if workflow else cases

    def figure(self, metric: Metric) -> Figure:
        return self.trend(metric, [])[0]

    def tally(self, starts: Sequence[datetime]) -> Tally:
        return Tally(self.now, self.usage, {key: self.trend(metric, starts) for key, metric in METRICS.items()})

    def trend(self, metric: Metric, starts: Sequence[datetime]) -> tuple[Figure, list[Figure]]:
        """The whole period, and each of the steps that begin at `starts`."""
        step = "width_bucket(at, %(starts)s::timestamptz[])"
        rows = self._select(metric, f"{step}, {_TALLY}", "GROUP BY ROLLUP (1)", starts=list(starts))
        figures = {number: self._figure(metric, tally) for number, *tally in rows}
        return figures[None], [figures.get(number + 1, Figure(metric)) for number in range(len(starts))]

    def behind(self, metric: Metric, *, skip: int, most: int) -> list[tuple[Case, Figure]]:
        """Each case's own figures: first those still open, then those that weigh most."""
        # Where more is better, the cases to look at are those that did not count.
        weight = "NOT hit" if metric.key in ("successful_handoffs", "manual_fallback_quality") else "hit"
        order = f"count(*) FILTER (WHERE {weight}) DESC, sum(amount) DESC NULLS LAST"
        if metric.unit in (Unit.SECONDS, Unit.BYTES, Unit.MONEY):
            order = "bool_or(open) DESC, sum(amount) DESC"
        rest = f"GROUP BY 1 ORDER BY {order}, max(at) DESC, 1 OFFSET %(skip)s LIMIT %(most)s"
        rows = self._select(metric, f"case_id, {_TALLY}", rest, skip=skip, most=most)
        cases: dict[UUID, Case] = Case.objects.in_bulk([row[0] for row in rows])
        return [(cases[case_id], self._figure(metric, tally)) for case_id, *tally in rows]

    @cached_property
    def usage(self) -> Usage:
        rows = Checkpoint.objects.filter(case__in=self.cases, at__gte=self.start, at__lt=self.end)
        costs = rows.filter(cost__isnull=False).values("cost_currency").annotate(total=Sum("cost"), used=Count("*"))
        return Usage(
            costs={row["cost_currency"]: row["total"] for row in costs.order_by("-used", "cost_currency")},
            **rows.aggregate(input_tokens=Sum("input_tokens"), output_tokens=Sum("output_tokens")),
        )

    def _currency(self, metric: Metric) -> str | None:
        return next(iter(self.usage.costs), None) if metric.unit == Unit.MONEY else None

    def _figure(self, metric: Metric, tally: Sequence[Any]) -> Figure:
        return Figure(metric, self._currency(metric), *tally)

    def _select(self, metric: Metric, columns: str, rest: str, **more: Any) -> list[tuple[Any, ...]]:
        # The rule of who may read a case is written once, for the ORM. Its parameters are given names here.
        cases, values = self.cases.values("pk").query.sql_with_params()
        access = {f"access_{number}": value for number, value in enumerate(values)}
        sql = f"""
            SELECT {columns} FROM ({OBSERVATIONS[metric.key]}) AS observation (case_id, at, hit, amount, open)
            WHERE at >= %(start)s AND at < %(end)s AND case_id IN ({cases % tuple(f"%({name})s" for name in access)})
            {rest}
        """
        given: dict[str, Any] = {
            "start": self.start,
            "end": self.end,
            "now": self.now,
            "idle_since": self.now - timedelta(days=settings.IDLE_DAYS),
            "timed": bool(metric.timed),
            "currency": self._currency(metric),
        }
        with connection.cursor() as cursor:
            cursor.execute(sql, {**WORDS, **access, **given, **more})
            return list(cursor.fetchall())


def prior_figures(by: Actor) -> QuerySet[PriorFigure]:
    """Figures for all workflows together are only for a manager who sees them all."""
    by.require(Role.MANAGER)
    rows = PriorFigure.objects.select_related("by").order_by("workflow", "metric")
    return rows.filter(workflow__in=by.workflows) if by.workflows else rows
