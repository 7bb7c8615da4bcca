"""What each metric means, and how its figures are put into words."""

from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from enum import StrEnum

from django.conf import settings

from core.display.quantities import duration, money

Number = int | float | Decimal


class Unit(StrEnum):
    """Of a metric's value."""

    SHARE = "share"
    NUMBER = "number"
    SECONDS = "seconds"
    PER_CASE = "per_case"
    BYTES = "bytes"
    MONEY = "money"


@dataclass(frozen=True)
class Metric:
    key: str
    title: str
    unit: Unit
    # What `count` and `of` are numbers of. They read as "Stale: 3. Resumes: 40."
    counted: str
    denominator: str
    meaning: str
    # What its median and 90th percentile time, if it has them.
    timed: str = ""

    @property
    def definition(self) -> str:
        return self.meaning.format(idle=duration(timedelta(days=settings.IDLE_DAYS)))

    @property
    def rate_unit(self) -> str:
        """What two processes of different sizes are compared in."""
        return _RATE_UNITS[self.unit]

    @property
    def rate_is_percent(self) -> bool:
        return self.unit in (Unit.SHARE, Unit.NUMBER)

    def in_words(self, value: Number, currency: str | None = None) -> str:
        match self.unit:
            case Unit.SHARE:
                return f"{_short(value * 100)}%"
            case Unit.SECONDS:
                return duration(timedelta(seconds=float(value)))
            case Unit.PER_CASE:
                return f"{_short(value)} per case"
            case Unit.BYTES:
                power = next((power for power in (4, 3, 2, 1) if value >= 1000**power), 0)
                return f"{_short(value / 1000**power)} {('bytes', 'kB', 'MB', 'GB', 'TB')[power]}"
            case Unit.MONEY:
                return money(Decimal(f"{value:.2f}" if value >= 1 else f"{value:.3g}"), currency or "")
        return f"{value:,.0f}"

    def value_at(self, rate: Number) -> float:
        """A rate, in the unit of the value."""
        scale = 0.01 if self.rate_is_percent else {Unit.SECONDS: 60, Unit.BYTES: 1000}.get(self.unit, 1)
        return float(rate) * scale

    def rate_in_words(self, rate: Number, currency: str | None = None) -> str:
        if self.rate_is_percent:
            return f"{_short(rate)}%"
        words = self.in_words(self.value_at(rate), currency)
        return f"{words} per case" if self.unit in (Unit.BYTES, Unit.MONEY) else words


def _short(number: Number) -> str:
    """A rare event must not be rounded to none."""
    if 0 < number < 1:
        return f"{Decimal(f'{float(number):.2g}'):f}"
    return f"{number:,.1f}".removesuffix(".0")


_RATE_UNITS = {
    Unit.SHARE: "percent",
    Unit.NUMBER: "percent",
    Unit.SECONDS: "minutes",
    Unit.PER_CASE: "per case",
    Unit.BYTES: "kB per case",
    Unit.MONEY: "cost per case",
}

_ALL = [
    Metric(
        "stale_resumes",
        "Stale resumes",
        Unit.SHARE,
        "Stale",
        "Resumes",
        "Of the times that a case was resumed, the share at which a source, record, target, policy or approval that "
        "it relied on had changed or expired. The worker was told each time.",
    ),
    Metric(
        "duplicated_effects",
        "Duplicated effects",
        Unit.SHARE,
        "Possibly duplicated",
        "Writes",
        "Of the writes that were sent and did not fail, the share that were flagged as a possible duplicate or found "
        "more than once at the destination. One still counts after its flag is dismissed.",
    ),
    Metric(
        "duplicates_prevented",
        "Duplicates prevented",
        Unit.NUMBER,
        "Stopped",
        "Requests to send",
        "Of all requests to send, the number that were stopped because the effect was already done, or might be.",
    ),
    Metric(
        "abandoned_cases",
        "Abandoned cases",
        Unit.SHARE,
        "Abandoned",
        "Cases opened",
        "Of the cases opened, the share that are still open today, with no activity for {idle} and no review ahead.",
    ),
    Metric(
        "reconciliation_time",
        "Reconciliation time",
        Unit.SECONDS,
        "Settled",
        "Writes in doubt",
        "The median time from a write becoming unknown or disputed to its being settled or given up. Those still "
        "open are counted beside it, and are not in the median.",
        timed="Time to settle",
    ),
    Metric(
        "successful_handoffs",
        "Successful handoffs",
        Unit.SHARE,
        "Accepted in time",
        "Handoffs",
        "Of the cases offered to another owner, the share accepted by the time due. Offers that were withdrawn "
        "before then, or are not yet due, are left out.",
        timed="Time to accept",
    ),
    Metric(
        "correction_effort",
        "Correction effort",
        Unit.PER_CASE,
        "Corrections",
        "Cases worked on",
        "Records corrected, tasks amended, conflicts decided and proposals sent back for changes, for each case "
        "that was worked on.",
    ),
    Metric(
        "review_burden",
        "Review burden",
        Unit.PER_CASE,
        "Decisions",
        "Cases worked on",
        "Decisions by people on proposals, conflicts and attempts, for each case that was worked on. The wait runs "
        "from a proposal to its first decision.",
        timed="Wait for a decision",
    ),
    Metric(
        "storage_cost",
        "Storage cost",
        Unit.BYTES,
        "Records",
        "Cases",
        "The size of the content written to cases, including what has since expired or been erased. Indexes, the "
        "journal and backups are not in it.",
    ),
    Metric(
        "model_cost",
        "Model cost",
        Unit.MONEY,
        "Checkpoints",
        "Cases with a cost",
        "The cost that workers reported in checkpoints, in the currency that most of them used. Other currencies "
        "are listed beside it, and never added to it.",
    ),
    Metric(
        "manual_fallback_quality",
        "Manual fallback quality",
        Unit.SHARE,
        "Sound",
        "Done by hand",
        "Of the effects recorded as done by hand, the share that had their approval, repeated nothing and were then "
        "verified. Those that only await verification are left out.",
    ),
]
METRICS = {metric.key: metric for metric in _ALL}
