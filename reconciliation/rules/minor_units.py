"""Amounts in a destination's minor units, which are not always ISO 4217's."""

from collections.abc import Mapping
from decimal import Decimal

from cases.rules import money
from reconciliation.rules.faults import Unsuited

# The decimals of each currency for which a provider departs from ISO 4217.
Exponents = Mapping[str, int]

STRIPE: Exponents = {"MGA": 0} | dict.fromkeys(("IQD", "ISK", "LYD", "MRO", "SLL", "STD", "UGX"), 2)
ADYEN: Exponents = {"CLP": 2, "CVE": 0, "IDR": 0, "ISK": 2}


def to_minor(amount: Decimal, currency: str, exponents: Exponents) -> int:
    minor = amount.scaleb(_exponent(currency, exponents))
    if minor != int(minor):
        raise Unsuited(f"This destination takes no such fraction of {currency}. Round the amount.")
    return int(minor)


def from_minor(minor: int | Decimal, currency: str, exponents: Exponents) -> Decimal:
    return Decimal(minor).scaleb(-_exponent(currency, exponents))


def _exponent(currency: str, exponents: Exponents) -> int:
    return exponents.get(currency, money.decimals(currency))
