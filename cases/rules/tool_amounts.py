"""Reading an amount from an imported tool call, once a person has said which argument holds it."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any, Literal

from cases.rules import money
from cases.rules.policy import Currency
from core.rules.types import Name, Request

MAX_DEPTH = 4


class ToolAmount(Request):
    argument: Name
    """Dots lead into objects, and a list is summed: `payments.amount`."""
    unit: Literal["major", "minor"] = "major"
    """`minor` is the currency's own smallest unit, such as cents."""
    currency: Currency

    def read(self, arguments: Any) -> Decimal | None:
        """None unless every value at that place is an amount."""
        numbers = [_number(value) for value in _values_at(arguments, self.argument.split("."))]
        if not numbers or None in numbers:
            return None
        total = sum(filter(None, numbers), Decimal(0))
        return total.scaleb(-money.decimals(self.currency)) if self.unit == "minor" else total


def numeric_arguments(value: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    """The places in a call's arguments that could hold its amount."""
    if isinstance(value, list):
        for item in value:
            yield from numeric_arguments(item, path)
    elif isinstance(value, dict) and len(path) < MAX_DEPTH:
        for name, item in value.items():
            yield from numeric_arguments(item, (*path, name))
    elif path and _number(value) is not None:
        yield ".".join(path)


def _values_at(value: Any, path: list[str]) -> Iterator[Any]:
    if isinstance(value, list):
        for item in value:
            yield from _values_at(item, path)
    elif not path:
        yield value
    else:
        yield from _values_at(value.get(path[0]), path[1:]) if isinstance(value, dict) else [None]


def _number(value: Any) -> Decimal | None:
    try:
        return money.parse_amount(str(value))
    except ValueError:
        return None
