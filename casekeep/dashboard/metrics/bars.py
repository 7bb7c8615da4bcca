"""The bars of `metrics/bars.html` and `metrics/columns.html`. Each is a link to the rows that it counts."""

from dataclasses import dataclass, replace
from decimal import Decimal

from casekeep.dashboard.metrics.changes import Change
from core.web.display import quantities


@dataclass(frozen=True)
class Total:
    count: int = 0
    amount: Decimal = Decimal(0)

    def size(self, currency: str) -> Decimal | int:
        return self.amount if currency else self.count


@dataclass(frozen=True)
class Bar:
    label: str
    total: Total
    url: str
    # With none, the bar stands for the count.
    currency: str = ""
    noun: str = "action"
    change: Change | None = None
    # As a percentage of the longest bar in its chart.
    length: int = 0

    @property
    def words(self) -> str:
        return quantities.money(self.total.amount, self.currency) if self.currency else self.counted

    @property
    def counted(self) -> str:
        return quantities.counted(self.total.count, self.noun)


def scaled(bars: list[Bar]) -> list[Bar]:
    """The scale starts at zero, and anything above zero is long enough to see."""
    sizes = [bar.total.size(bar.currency) for bar in bars]
    longest = max(sizes, default=0)
    lengths = [max(round(100 * size / longest), 1) if size else 0 for size in sizes]
    return [replace(bar, length=length) for bar, length in zip(bars, lengths, strict=True)]


def highest(bars: list[Bar]) -> Bar:
    return max(bars, key=lambda bar: bar.total.size(bar.currency))
