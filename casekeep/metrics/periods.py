"""Cutting a period into the steps of a trend."""

from dataclasses import dataclass
from datetime import date, timedelta
from math import ceil

from django.utils.dateformat import format as format_date

MOST_STEPS = 27


@dataclass(frozen=True)
class Step:
    first: date
    last: date

    def __str__(self) -> str:
        last = format_date(self.last, "j M Y")
        if self.first == self.last:
            return last
        return f"{format_date(self.first, 'j M' if self.first.year == self.last.year else 'j M Y')} to {last}"


def steps(first: date, last: date) -> list[Step]:
    """Days, or whole weeks counted back from the end, so that only the oldest step can be short."""
    days = (last - first).days + 1
    length = 1 if days <= 21 else 7 * ceil(days / 7 / MOST_STEPS)
    ends = [last - timedelta(days=back) for back in range(0, days, length)]
    return [Step(max(first, end - timedelta(days=length - 1)), end) for end in reversed(ends)]
