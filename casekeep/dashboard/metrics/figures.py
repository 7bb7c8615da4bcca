"""A metric's figures, worked out from a tally of its observations."""

from dataclasses import dataclass
from decimal import Decimal

from casekeep.dashboard.metrics.catalogue import Metric, Number, Unit


@dataclass(frozen=True)
class Figure:
    """One metric's totals for a period. The defaults describe a period in which nothing happened."""

    metric: Metric
    currency: str | None = None
    observed: int = 0
    count: int = 0
    open: int = 0
    cases: int = 0
    total: Decimal | None = None
    median: float | None = None
    p90: float | None = None

    @property
    def of(self) -> int:
        if self.metric.unit in (Unit.PER_CASE, Unit.BYTES, Unit.MONEY):
            return self.cases
        return self.observed - self.open if self.metric.unit == Unit.SHARE else self.observed

    @property
    def value(self) -> Number | None:
        if not self.of:
            return None
        match self.metric.unit:
            case Unit.SHARE | Unit.PER_CASE:
                return self.count / self.of
            case Unit.NUMBER:
                return self.count
            case Unit.SECONDS:
                return self.median
            case Unit.BYTES:
                return int(self.total or 0)
        return Decimal(f"{(self.total or Decimal()).normalize():f}")

    @property
    def rate(self) -> float | None:
        """In the metric's `rate_unit`."""
        if self.value is None:
            return None
        is_total = self.metric.unit in (Unit.NUMBER, Unit.BYTES, Unit.MONEY)
        return float(self.value) / (self.of if is_total else 1) / self.metric.value_at(1)

    @property
    def sample_size(self) -> int:
        return self.count if self.metric.unit == Unit.SECONDS else self.of

    @property
    def words(self) -> str | None:
        return None if self.value is None else self.metric.format_value(self.value, self.currency)

    @property
    def rate_words(self) -> str | None:
        return None if self.rate is None else self.metric.format_rate(self.rate, self.currency)
