"""ISO 8601 durations."""

from datetime import UTC, datetime, timedelta

import isodate
from dateutil.relativedelta import relativedelta

MAX_PERIOD = timedelta(days=366 * 500)
_ANY_DAY = datetime(2000, 1, 1, tzinfo=UTC)


def parse_period(text: object) -> relativedelta:
    """A period on the calendar: a month after 31 January is the last day of February."""
    try:
        if not isinstance(text, str) or not any(character.isdigit() for character in text):
            raise ValueError
        parsed = isodate.parse_duration(text, as_timedelta_if_possible=False)
        period: relativedelta = relativedelta(years=parsed.years, months=parsed.months) + parsed.tdelta
        if timedelta() <= _ANY_DAY + period - _ANY_DAY <= MAX_PERIOD:
            return period
    except (ValueError, ArithmeticError):
        pass
    raise ValueError("Give an ISO 8601 duration of up to 500 years, such as PT15M, P30D or P7Y.")


def parse_duration(text: object) -> timedelta:
    """A fixed length of time, for timers. A month counts as 30 days and a year as 365."""
    period = parse_period(text)
    days = period.years * 365 + period.months * 30 + period.days
    return timedelta(days, period.seconds, period.microseconds, minutes=period.minutes, hours=period.hours)


def format_duration(length: timedelta) -> str:
    return str(isodate.duration_isoformat(length))
