"""Cutting a period into the steps of a trend."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from math import ceil

from django.utils import timezone
from django.utils.dateformat import format as format_date

MAX_STEPS = 27


@dataclass(frozen=True)
class Step:
    first: date
    last: date

    def __str__(self) -> str:
        last = format_date(self.last, "j M Y")
        if self.first == self.last:
            return last
        return f"{format_date(self.first, 'j M' if self.first.year == self.last.year else 'j M Y')} to {last}"

    @property
    def bounds(self) -> tuple[datetime, datetime]:
        return midnight(self.first), midnight(self.last + timedelta(days=1))

    @property
    def before(self) -> "Step":
        """As many days again, ending on the day before this begins."""
        last = self.first - timedelta(days=1)
        return Step(date.fromordinal(max(last.toordinal() - (self.last - self.first).days, 2)), last)


def midnight(day: date) -> datetime:
    """The start of a day in the reader's time zone."""
    return timezone.make_aware(datetime.combine(day, time()))


def steps(first: date, last: date) -> list[Step]:
    """Days, or whole weeks counted back from the end, so that only the oldest step can be short."""
    days = (last - first).days + 1
    length = 1 if days <= 21 else 7 * ceil(days / 7 / MAX_STEPS)
    ends = [last - timedelta(days=back) for back in range(0, days, length)]
    return [Step(max(first, end - timedelta(days=length - 1)), end) for end in reversed(ends)]
