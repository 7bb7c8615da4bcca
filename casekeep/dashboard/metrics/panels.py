"""Each metric with its trend and the prior process's figure, for the dashboard and its download."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from casekeep.dashboard.metrics.catalogue import Metric, Unit
from casekeep.dashboard.metrics.changes import Change, metric_change
from casekeep.dashboard.metrics.charts import Chart, draw
from casekeep.dashboard.metrics.figures import Figure
from casekeep.dashboard.metrics.forms import FilterForm
from casekeep.dashboard.metrics.models import PriorFigure
from casekeep.dashboard.metrics.periods import Step
from casekeep.dashboard.metrics.queries import Tally, Usage, prior_figures
from core.tables.writing import Value, write_csv

HEADINGS = (
    *("metric", "span", "from", "to", "workflow", "origin", "value", "unit", "currency", "count", "of", "open"),
    *("median_seconds", "p90_seconds", "rate", "rate_unit", "prior_rate", "prior_currency", "prior_sample_size"),
    *("denominator", "definition"),
)


@dataclass(frozen=True)
class Panel:
    metric: Metric
    whole: Figure
    steps: list[Step]
    trend: list[Figure]
    prior: PriorFigure | None
    # The period before, and the query string of each step.
    before: Figure
    queries: list[str]

    @property
    def change(self) -> Change | None:
        return metric_change(self.before, self.whole)

    @cached_property
    def chart(self) -> Chart:
        # A total grows with the amount of work, so the prior process's rate has no place on its chart.
        fits = self.metric.unit in (Unit.SHARE, Unit.SECONDS, Unit.PER_CASE)
        prior = self.metric.value_at(self.prior.value) if self.prior and fits else None
        return draw(self.whole, self.steps, self.trend, self.queries, prior=prior)


def panels(filters: FilterForm, tally: Tally) -> list[Panel]:
    by, steps = filters.by, filters.steps
    workflow = filters.cleaned_data["workflow"] or (by.workflows[0] if len(by.workflows) == 1 else "")
    priors = {prior.metric: prior for prior in prior_figures(by).filter(workflow=workflow)}
    queries = [filters.query_for(step) for step in steps]
    return [
        Panel(whole.metric, whole, steps, trend, priors.get(key), tally.before[key], queries)
        for key, (whole, trend) in tally.trends.items()
    ]


def as_csv(shown: Iterable[Panel], usage: Usage, *, workflow: str, origin: str) -> bytes:
    def rows(panel: Panel) -> Iterator[dict[str, Value]]:
        metric, prior = panel.metric, panel.prior
        period = Step(panel.steps[0].first, panel.steps[-1].last)
        whole = _cells("period", period, panel.whole) | {"definition": metric.definition}
        if prior:
            whole |= {"prior_rate": prior.value, "prior_currency": prior.currency}
            whole |= {"prior_sample_size": prior.sample_size}
        yield whole
        yield _cells("before", period.before, panel.before)
        yield from (_cells("step", step, figure) for step, figure in zip(panel.steps, panel.trend, strict=True))
        for currency, total in list(usage.costs.items())[1:] if metric.unit == Unit.MONEY else ():
            place = {name: whole[name] for name in ("metric", "span", "from", "to", "unit")}
            yield place | {"value": total, "currency": currency}

    asked: dict[str, Value] = {"workflow": workflow, "origin": origin}
    table = (row | asked for panel in shown for row in rows(panel))
    return write_csv(HEADINGS, ([row.get(heading) for heading in HEADINGS] for row in table))


def _cells(span: str, step: Step, figure: Figure) -> dict[str, Value]:
    metric = figure.metric
    return {
        "metric": metric.key,
        "span": span,
        "from": str(step.first),
        "to": str(step.last),
        "value": figure.value,
        "unit": metric.unit.value,
        "currency": figure.currency,
        "count": figure.count,
        "of": figure.of,
        "open": figure.open,
        "median_seconds": figure.median,
        "p90_seconds": figure.p90,
        "rate": None if figure.rate is None else round(figure.rate, 6),
        "rate_unit": metric.rate_unit,
        "denominator": metric.denominator,
    }
