"""Amounts: exact decimals, in an ISO 4217 currency."""

import re
from decimal import Decimal

from babel.numbers import get_currency_precision, list_currencies

from core.errors import Invalid

_CURRENCIES = frozenset(list_currencies())
# Babel follows CLDR, which gives the decimals in everyday use. ISO 4217 gives these currencies more.
_ISO_DECIMALS = {"IQD": 3} | dict.fromkeys(
    ("AFN", "ALL", "COP", "HUF", "IDR", "IRR", "KPW", "LAK", "LBP", "MGA", "MMK", "PKR", "RSD", "SOS", "SYP", "YER"), 2
)
_AMOUNT = re.compile(r"[0-9]{1,15}(\.[0-9]{1,12})?")


def parse_amount(text: object) -> Decimal:
    if isinstance(text, str) and _AMOUNT.fullmatch(text):
        return Decimal(text)
    raise ValueError('Give a decimal string that is not negative, such as "40.00", with at most 15 whole digits.')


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


def written(amount: Decimal, currency: str) -> str:
    return f"{amount:.{decimals(currency)}f}"


def spoken(amount: Decimal, currency: str) -> str:
    return f"{amount:,.{decimals(currency)}f} {currency}"
