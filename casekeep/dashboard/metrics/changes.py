"""How a figure has moved since the period before."""

from dataclasses import dataclass

from casekeep.dashboard.metrics.catalogue import Number, Unit
from casekeep.dashboard.metrics.figures import Figure
from core.web.display.quantities import format_percent


@dataclass(frozen=True)
class Change:
    words: str
    tone: str = "neutral"
    icon: str = ""

    def __str__(self) -> str:
        return self.words


def change(before: Number, after: Number, *, more_is_better: bool | None = None, in_points: bool = False) -> Change:
    """A share moves by percentage points, and anything else by a percentage of what it was."""
    if before == after:
        return Change("No change")
    rose, distance = after > before, abs(float(after) - float(before))
    if in_points:
        points = format_percent(100 * distance).removesuffix("%")
        size = f"{points} point{'' if points == '1' else 's'}"
    else:
        size = format_percent(100 * distance / float(before)) if before else "from zero"
    tone = "neutral" if more_is_better is None else "good" if rose == more_is_better else "bad"
    return Change(f"{'Up' if rose else 'Down'} {size}", tone, "arrow-up-right" if rose else "arrow-down-right")


def metric_change(before: Figure, after: Figure) -> Change | None:
    """None if either period has no data."""
    if before.value is None or after.value is None:
        return None
    metric = after.metric
    return change(before.value, after.value, more_is_better=metric.more_is_better, in_points=metric.unit == Unit.SHARE)
