"""Amounts, periods and times in words."""

from datetime import datetime, timedelta
from decimal import Decimal

from babel.numbers import get_currency_precision

UNITS = (("day", 86_400), ("hour", 3_600), ("minute", 60), ("second", 1))
LONG_UNITS = (("year", 365 * 86_400), ("month", 30 * 86_400))


def money(amount: Decimal | int | str, currency: str) -> str:
    """Pad to the currency's usual decimals, and never round: a reviewer approves every digit."""
    whole, _, fraction = f"{Decimal(amount):,f}".partition(".")
    fraction = fraction.rstrip("0").ljust(get_currency_precision(currency), "0")
    return f"{whole}{'.' if fraction else ''}{fraction} {currency}".strip()


def duration(period: timedelta, *, units: int = 2) -> str:
    """The largest units, as in "1 day 6 hours"."""
    seconds = round(abs(period.total_seconds()))
    parts = []
    for unit, size in UNITS:
        count, seconds = divmod(seconds, size)
        if count:
            parts.append(counted(count, unit))
    return " ".join(parts[:units]) or "0 seconds"


def relative(moment: datetime, *, now: datetime) -> str:
    seconds = (moment - now).total_seconds()
    if -60 < seconds <= 0:
        return "just now"
    if 0 < seconds < 60:
        return "in under a minute"
    # A second's grace, so that something just set to last a day does not read "in 23 hours".
    distance = abs(seconds) + 1
    unit, size = next(pair for pair in (*LONG_UNITS, *UNITS) if distance >= pair[1])
    words = counted(int(distance // size), unit)
    return f"in {words}" if seconds > 0 else f"{words} ago"


def counted(count: int, unit: str) -> str:
    return f"{count:,} {unit}{'' if count == 1 else 's'}"


def format_percent(percent: float | Decimal) -> str:
    """Only all of something reads "100%", as only none of it reads "0%"."""
    if 99.9 < percent < 100:
        return f"{100 - Decimal(f'{float(100 - percent):.1g}'):f}%"
    return f"{format_number(percent)}%"


def format_number(number: float | Decimal) -> str:
    """One decimal place or, below 1, two significant digits, so that a rare event is not rounded to zero."""
    if 0 < number < 1:
        return f"{Decimal(f'{float(number):.2g}'):f}"
    return f"{number:,.1f}".removesuffix(".0")
