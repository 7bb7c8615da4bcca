"""What an alert can watch."""

from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

from casekeep.dashboard.metrics.catalogue import METRICS, Metric, Unit
from core.web.display.quantities import counted, duration, money

METRIC_DAYS = 7


@dataclass(frozen=True)
class Measure:
    key: str
    title: str
    # What its threshold is given in.
    unit: str
    # Set if it is a metric of the last `METRIC_DAYS` days, and not a figure of the moment.
    metric: Metric | None = None

    @property
    def is_money(self) -> bool:
        return self.unit == "amount"

    @property
    def fires_below(self) -> bool:
        return bool(self.metric and self.metric.more_is_better)

    @property
    def checked_every(self) -> timedelta:
        # Under the job's own minute, so that no run skips it.
        return timedelta(minutes=15) if self.metric else timedelta(seconds=30)

    def is_past(self, value: Decimal | None, threshold: Decimal) -> bool:
        return value is not None and (value < threshold if self.fires_below else value > threshold)

    def format(self, value: Decimal, currency: str, *, exact: bool = False) -> str:
        if self.is_money:
            return money(value, currency)
        if self.metric:
            return self.metric.format_given(value) if exact else self.metric.format_rate(value)
        return duration(timedelta(hours=float(value))) if self.unit == "hours" else counted(int(value), "item")


def _of(metric: Metric) -> Measure:
    unit = "amount" if metric.unit == Unit.MONEY else metric.rate_unit
    return Measure(metric.key, f"{metric.title}, last {METRIC_DAYS} days", unit, metric)


MEASURES = {
    each.key: each
    for each in (
        Measure("waiting", "Items waiting", "items"),
        Measure("late", "Items that are late", "items"),
        Measure("longest_wait", "Longest wait", "hours"),
        Measure("awaiting_approval", "Money awaiting approval", "amount"),
        Measure("unknown_money", "Money with an unknown outcome", "amount"),
        *(_of(each) for each in METRICS.values() if each.more_is_better is not None or each.unit == Unit.MONEY),
    )
}
