"""What each metric means, and how its figures are put into words."""

from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from enum import StrEnum

from django.conf import settings

from core.web.display.quantities import duration, format_number, format_percent, money

Number = int | float | Decimal


class Unit(StrEnum):
    """The unit of a metric's value."""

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
    # The labels of `count` and `of`. They read as "Outdated: 3. Resumes: 40."
    counted: str
    denominator: str
    meaning: str
    # The label of its median and 90th percentile, if it times something.
    timed: str = ""
    # Whether a rise is good news. None if it is neither good nor bad.
    more_is_better: bool | None = False

    @property
    def definition(self) -> str:
        return self.meaning.format(idle=duration(timedelta(days=settings.IDLE_DAYS)))

    @property
    def rate_unit(self) -> str:
        """The unit in which two processes of different sizes are compared."""
        return _RATE_UNITS[self.unit]

    @property
    def rate_is_percent(self) -> bool:
        return self.unit in (Unit.SHARE, Unit.NUMBER)

    def format_value(self, value: Number, currency: str | None = None) -> str:
        match self.unit:
            case Unit.SHARE:
                return format_percent(value * 100)
            case Unit.SECONDS:
                return duration(timedelta(seconds=float(value)))
            case Unit.PER_CASE:
                return f"{format_number(value)} per case"
            case Unit.BYTES:
                power = next((power for power in (4, 3, 2, 1) if value >= 1000**power), 0)
                return f"{format_number(value / 1000**power)} {('bytes', 'kB', 'MB', 'GB', 'TB')[power]}"
            case Unit.MONEY:
                return money(Decimal(f"{value:.2f}" if value >= 1 else f"{value:.3g}"), currency or "")
        return f"{value:,.0f}"

    def value_at(self, rate: Number) -> float:
        """Convert a rate from `rate_unit` to the unit of the value."""
        scale = 0.01 if self.rate_is_percent else {Unit.SECONDS: 60, Unit.BYTES: 1000}.get(self.unit, 1)
        return float(rate) * scale

    def format_rate(self, rate: Number, currency: str | None = None) -> str:
        if self.rate_is_percent:
            return format_percent(rate)
        words = self.format_value(self.value_at(rate), currency)
        return f"{words} per case" if self.unit in (Unit.BYTES, Unit.MONEY) else words

    def format_given(self, rate: Decimal, currency: str = "") -> str:
        """A rate that a person typed, with every digit of it."""
        digits = f"{rate.normalize():,f}"
        match self.unit:
            case Unit.SECONDS:
                return duration(timedelta(minutes=float(rate)), units=4)
            case Unit.MONEY:
                return f"{money(rate, currency)} per case"
        return f"{digits}%" if self.rate_is_percent else f"{digits} {self.rate_unit}"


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
        "Resumed on outdated information",
        Unit.SHARE,
        "Outdated",
        "Resumes",
        "Of the times that a case was resumed, the share at which a source, record, target, policy or approval that "
        "it relied on had changed or expired. The worker was told each time.",
    ),
    Metric(
        "duplicated_effects",
        "Possibly done twice",
        Unit.SHARE,
        "Flagged",
        "Actions",
        "Of the actions that were sent and did not fail, the share that were flagged as a possible duplicate or found "
        "more than once at the destination. One still counts after its flag is dismissed.",
    ),
    Metric(
        "duplicates_prevented",
        "Duplicates prevented",
        Unit.NUMBER,
        "Stopped",
        "Requests to send",
        "Of all requests to send, the number that were stopped because the action was already done, or might be.",
        more_is_better=None,
    ),
    Metric(
        "abandoned_cases",
        "Abandoned cases",
        Unit.SHARE,
        "Abandoned",
        "Cases opened",
        "Of the cases opened, the share still open today, with no activity for {idle} and no review or wait ahead.",
    ),
    Metric(
        "reconciliation_time",
        "Time to confirm an outcome",
        Unit.SECONDS,
        "Settled",
        "Actions in doubt",
        "The median time from an outcome becoming unknown or disputed to its being settled or given up. Those still "
        "open are counted beside it, and are not in the median.",
        timed="Time to settle",
    ),
    Metric(
        "successful_handoffs",
        "Handoffs accepted in time",
        Unit.SHARE,
        "Accepted in time",
        "Handoffs",
        "Of the cases offered to another owner, the share accepted by the time due. Offers that were withdrawn "
        "before then, or are not yet due, are left out.",
        timed="Time to accept",
        more_is_better=True,
    ),
    Metric(
        "correction_effort",
        "Corrections by people",
        Unit.PER_CASE,
        "Corrections",
        "Cases worked on",
        "Records corrected, tasks amended, conflicts decided and proposals sent back for changes, for each case "
        "that was worked on.",
    ),
    Metric(
        "review_burden",
        "Decisions by people",
        Unit.PER_CASE,
        "Decisions",
        "Cases worked on",
        "Decisions by people on proposals, conflicts and attempts, for each case that was worked on. The wait runs "
        "from a proposal to its first decision.",
        timed="Wait for a decision",
    ),
    Metric(
        "storage_cost",
        "Storage used",
        Unit.BYTES,
        "Records",
        "Cases",
        "The size of the content written to cases, including what has since expired or been erased. Indexes, the "
        "journal and backups are not in it.",
        more_is_better=None,
    ),
    Metric(
        "model_cost",
        "Model cost",
        Unit.MONEY,
        "Checkpoints",
        "Cases with a cost",
        "The cost that workers reported in checkpoints, in the currency that most of them used. Other currencies "
        "are listed beside it, and never added to it.",
        more_is_better=None,
    ),
    Metric(
        "manual_fallback_quality",
        "Done properly by hand",
        Unit.SHARE,
        "Done properly",
        "Done by hand",
        "Of the actions recorded as done by hand, the share that had their approval, repeated nothing and were then "
        "verified. Those that only await verification are left out.",
        more_is_better=True,
    ),
    Metric(
        "wrong_automatic_effects",
        "Wrong automatic actions",
        Unit.SHARE,
        "Wrong",
        "Judged",
        "Of the automatic actions that were drawn for a spot check, the share that the reviewer would not have "
        "approved. Those still waiting, or that the reviewer could not judge, are left out.",
    ),
]
METRICS = {metric.key: metric for metric in _ALL}
