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
            parts.append(_counted(count, unit))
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
    words = _counted(int(distance // size), unit)
    return f"in {words}" if seconds > 0 else f"{words} ago"


def _counted(count: int, unit: str) -> str:
    return f"{count:,} {unit}{'' if count == 1 else 's'}"
