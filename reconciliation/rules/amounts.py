"""Amounts as a destination writes them."""

from decimal import Decimal, InvalidOperation
from typing import Any

_FLOAT_ERROR = Decimal("1e-14")


def parse(amount: Any) -> Decimal | None:
    try:
        number = Decimal(str(without_float_error(amount)))
    except InvalidOperation:
        return None
    return number if number.is_finite() and abs(number.adjusted()) < 20 else None


def without_float_error(amount: Any) -> Any:
    """The JSON number 51.899999999999999 is how a binary float prints 51.90. Text is left as it was written."""
    if not isinstance(amount, float | Decimal):
        return amount
    number = Decimal(str(amount))
    if not number.is_finite() or not -5 < number.adjusted() < 20:
        return amount
    # No currency has more than four decimals.
    nearest = round(number, 4)
    is_noise = 0 < abs(number - nearest) <= abs(number) * _FLOAT_ERROR
    return f"{nearest.normalize():f}" if is_noise else amount
