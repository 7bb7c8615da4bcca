"""Amounts: exact decimals, in an ISO 4217 currency."""

import re
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple

from babel.numbers import get_currency_precision, list_currencies

from core.errors import Invalid

_CURRENCIES = frozenset(list_currencies())
# Babel follows CLDR, which gives the decimals in everyday use. ISO 4217 gives these currencies more.
_ISO_DECIMALS = {"IQD": 3} | dict.fromkeys(
    ("AFN", "ALL", "COP", "HUF", "IDR", "IRR", "KPW", "LAK", "LBP", "MGA", "MMK", "PKR", "RSD", "SOS", "SYP", "YER"), 2
)
_AMOUNT = re.compile(r"(?P<sign>-)?(?P<whole>[0-9]+)(\.(?P<fraction>[0-9]+))?")


class Sum(NamedTuple):
    amount: Decimal
    currency: str


def parse_amount(text: object) -> Decimal:
    if not (isinstance(text, str) and (match := _AMOUNT.fullmatch(text))):
        raise ValueError('Give a decimal string, such as "40.00".')
    if match["sign"]:
        raise ValueError("Give an amount that is not negative.")
    if len(match["whole"]) > 15:
        raise ValueError("Give an amount with at most 15 whole digits.")
    if len(match["fraction"] or "") > 12:
        raise ValueError("This has more decimals than any currency. Round it to its currency's, such as 2 for USD.")
    return Decimal(text)


def check_currency(code: str) -> str:
    if code.upper() not in _CURRENCIES:
        raise ValueError("Give an ISO 4217 code, such as USD or EUR.")
    return code.upper()


def decimals(currency: str) -> int:
    return _ISO_DECIMALS.get(currency) or get_currency_precision(currency)


def exact(amount: Decimal, currency: str, *, field: str = "amount") -> Decimal:
    """`amount` with just its currency's decimals."""
    fitted = amount.quantize(Decimal(1).scaleb(-decimals(currency)))
    if fitted != amount:
        raise Invalid({field: f"{currency} has {decimals(currency)} decimals. Round the amount to fit."})
    return fitted


def format_amount(amount: Decimal, currency: str) -> str:
    """An amount as the API gives it, such as `1200.00`."""
    return f"{amount:.{decimals(currency)}f}"


def format_money(amount: Decimal, currency: str) -> str:
    """An amount as people read it, such as `1,200.00 USD`."""
    return f"{amount:,.{decimals(currency)}f} {currency}"


def observed_sum(observed: Any, approved: Sum) -> Sum | None:
    """How much a look says moved, whatever its sign. None if it gives no amount or currency that can be read."""
    if not isinstance(observed, dict) or observed.keys().isdisjoint(("amount", "currency")):
        return None
    try:
        currency = check_currency(str(observed.get("currency") or approved.currency).strip())
        amount = round(abs(Decimal(str(observed.get("amount", approved.amount)))), decimals(currency))
        return Sum(parse_amount(f"{amount:f}"), currency)
    except (InvalidOperation, ValueError):
        return None
