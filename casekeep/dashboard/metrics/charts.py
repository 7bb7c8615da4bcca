"""The geometry of a trend, for `metrics/chart.html`. The chart is 320 by 124."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from casekeep.dashboard.metrics.figures import Figure
from casekeep.dashboard.metrics.periods import Step

LEFT, RIGHT, TOP, BOTTOM = 6, 314, 20, 102


@dataclass(frozen=True)
class Point:
    x: int
    # None where there is no data, which is not the same as zero.
    y: int | None
    step: Step
    figure: Figure
    # The query string that leads to its cases.
    query: str


@dataclass(frozen=True)
class Chart:
    points: list[Point]
    # What the top line stands for.
    top: str
    prior_y: int | None

    @property
    def lines(self) -> list[str]:
        """One for each unbroken run of data."""
        runs = (list(run) for is_gap, run in groupby(self.points, lambda point: point.y is None) if not is_gap)
        return [" ".join(f"{point.x},{point.y}" for point in run) for run in runs if len(run) > 1]


def draw(
    whole: Figure, steps: Sequence[Step], figures: Sequence[Figure], queries: Sequence[str], *, prior: float | None
) -> Chart:
    """The scale starts at zero, so that a small change looks small."""
    highest = max(prior or 0, *(float(figure.value or 0) for figure in figures))

    def height(value: float) -> int:
        return round(BOTTOM - (BOTTOM - TOP) * value / highest) if highest else BOTTOM

    def across(number: int) -> int:
        return round(LEFT + (RIGHT - LEFT) * (number / (len(steps) - 1) if len(steps) > 1 else 0.5))

    points = [
        Point(across(number), None if figure.value is None else height(float(figure.value)), step, figure, query)
        for number, (step, figure, query) in enumerate(zip(steps, figures, queries, strict=True))
    ]
    top = whole.metric.format_value(highest, whole.currency) if highest else ""
    return Chart(points, top, None if prior is None else height(prior))
