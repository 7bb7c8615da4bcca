"""Each metric's figures for a period, over the cases that one manager may read."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

from django.db.models import QuerySet

from casekeep.dashboard.metrics.catalogue import METRICS, Metric, Unit
from casekeep.dashboard.metrics.figures import Figure
from casekeep.dashboard.metrics.models import PriorFigure, Series
from casekeep.dashboard.metrics.totals.reading import ByLabels, Totals
from casekeep.dashboard.metrics.totals.sums import Sum
from cases.models import Case
from cases.queries.spellings import workflow_for
from cases.rules.vocabulary import Origin
from core.db import clock
from core.models import Actor
from core.rules.roles import Role
from retention.queries.access import folders_open_to

EARLIEST, LATEST = datetime(1, 1, 2, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)
_TOKENS = ["input_tokens", "output_tokens"]


@dataclass(frozen=True)
class Usage:
    # By currency, the most used first.
    costs: dict[str, Decimal]
    input_tokens: int | None
    output_tokens: int | None

    @property
    def currency(self) -> str | None:
        return next(iter(self.costs), None)


@dataclass(frozen=True)
class Tally:
    """All that the dashboard shows of a period."""

    usage: Usage
    # By metric: the whole period, and each of its steps.
    trends: dict[str, tuple[Figure, list[Figure]]]
    # By metric: the period before.
    before: dict[str, Figure]


class MetricsQuery:
    """Computes metrics for one period, from `start` up to but not including `end`."""

    def __init__(
        self, by: Actor, start: datetime | None, end: datetime | None, *, workflow: str | None, origin: Origin
    ) -> None:
        by.require(Role.MANAGER)
        self.start, self.end = (min(max(each, EARLIEST), LATEST) for each in (start or EARLIEST, end or LATEST))
        self.now = clock.now()
        asked = {"origin": origin, **({"workflow": workflow_for(workflow).name} if workflow else {})}
        self.cases = Case.objects.filter(folders_open_to(by), **asked)
        # No total is kept of just the one case that a token may be limited to.
        series = None if by.scope else Series.objects.filter(folders_open_to(by), **asked)
        self.totals = Totals(self.cases, series, self.now)

    def sums(self, *measures: str) -> ByLabels:
        return self.totals.between(measures, [self.start, self.end])[0]

    def figure(self, metric: Metric) -> Figure:
        sums = self.sums(metric.key)
        return _figure(metric, [sums], _usage([sums]).currency)

    def figures(self) -> tuple[dict[str, Figure], Usage]:
        sums = [self.sums(*METRICS, *_TOKENS)]
        usage = _usage(sums)
        return {key: _figure(metric, sums, usage.currency) for key, metric in METRICS.items()}, usage

    def tally(self, starts: Sequence[datetime], earlier: datetime) -> Tally:
        """The period, each of its steps, which begin at `starts`, and the time from `earlier` up to the period."""
        before, *steps = self.totals.between([*METRICS, *_TOKENS], [earlier, self.start, *starts[1:], self.end])
        tally = Tally(usage := _usage(steps), {}, {})
        for key, metric in METRICS.items():
            trend = [_figure(metric, [step], usage.currency) for step in steps]
            trend = [each if each.observed else Figure(metric) for each in trend]
            tally.trends[key] = _figure(metric, steps, usage.currency), trend
            tally.before[key] = _figure(metric, [before], usage.currency)
        return tally

    def by_case(self, whole: Figure, *, offset: int, limit: int) -> list[tuple[Case, Figure]]:
        """Each case's own part of a figure: first those still open, then those that weigh most."""
        metric, labels = whole.metric, _labels(whole.metric, whole.currency)
        found = self.totals.by_case(metric.key, labels, self.start, self.end, offset=offset, limit=limit)
        cases = Case.objects.in_bulk(found, field_name="number")
        return [(cases[number], _from_sum(metric, each, whole.currency)) for number, each in found.items()]

    @property
    def usage(self) -> Usage:
        return _usage([self.sums("model_cost", *_TOKENS)])


def _usage(steps: Sequence[ByLabels]) -> Usage:
    currencies = {labels for step in steps for labels in step["model_cost"]}
    costs = {labels[0]: _added(steps, "model_cost", labels) for labels in sorted(currencies)}
    most_used = sorted(costs, key=lambda currency: -costs[currency].observed)
    tokens = (_added(steps, key, ()).amount for key in _TOKENS)
    totals = {currency: costs[currency].amount or Decimal() for currency in most_used}
    return Usage(totals, *(None if count is None else int(count) for count in tokens))


def _added(steps: Sequence[ByLabels], measure: str, labels: tuple[str, ...]) -> Sum:
    return Sum.of(step[measure][labels] for step in steps if labels in step[measure])


def _labels(metric: Metric, currency: str | None) -> tuple[str, ...]:
    return (currency,) if metric.unit == Unit.MONEY and currency is not None else ()


def _figure(metric: Metric, steps: Sequence[ByLabels], currency: str | None) -> Figure:
    return _from_sum(metric, _added(steps, metric.key, _labels(metric, currency)), currency)


def _from_sum(metric: Metric, found: Sum, currency: str | None) -> Figure:
    currency, percentiles = currency if metric.unit == Unit.MONEY else None, map(found.percentile, (0.5, 0.9))
    return Figure(metric, currency, found.observed, found.hits, found.open, found.cases, found.amount, *percentiles)


def prior_figures(by: Actor) -> QuerySet[PriorFigure]:
    """Figures for all workflows together are only for a manager who sees them all."""
    by.require(Role.MANAGER)
    rows = PriorFigure.objects.select_related("by").order_by("workflow", "metric")
    return rows.filter(workflow__in=by.workflows) if by.workflows else rows
