"""Approving less than was proposed. The arguments are what is sent, so they must not keep the larger amount."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from itertools import combinations
from typing import Any

import regex

from cases.rules import money
from cases.rules.effects import Effect
from core.rules.jsontext import leaves
from core.rules.names import normal_form

# With more numbers than this that could be parts of the amount, it is assumed that they are.
MAX_PARTS = 16

_MONEY_WORDS = regex.compile(r"\b(amount|amt|(sub)?total|sum|price|cost|fee|tax|value|cent|pence|minor|micro)s?\b")
_PLAIN = regex.compile(r"[-+]?[0-9]{1,30}(\.[0-9]{1,30})?([eE][-+]?[0-9])?")
# Digits with their separators, such as 1,000.50. Those inside a word belong to an identifier.
_FIGURE = regex.compile(r"(?<![\p{Latin}\d])\d++(?:[.,'\u2019]\d++)*+(?!\p{Latin})")
_GROUPING_SPACE = regex.compile(r"(?<=\d) (?=\d{3}(?!\d))")
_CURRENCY_SIGN = regex.compile(r"\p{Currency_Symbol}")
_DECIMALS = regex.compile(r"\d+[.,]\d{2,}")


class CannotLower(Exception):
    """The arguments may hold the amount in a form that cannot be rewritten with certainty.

    Its text is the request for changes that the worker gets.
    """

    def __init__(self, doubt: str, *, ceiling: Decimal, currency: str) -> None:
        most = money.format_money(ceiling, currency)
        super().__init__(f"Propose it again for at most {most}, with arguments to match: {doubt}.")


def lowered(effect: Effect, *, to: Decimal) -> Effect:
    """The same effect for a smaller amount. Of its arguments, only a top-level `amount` equal to its own is changed."""
    assert effect.amount is not None
    arguments = others = effect.arguments
    if repeats_amount(effect):
        given = arguments["amount"]
        whole = to == to.to_integral_value() and isinstance(given, int)
        amount = money.format_amount(to, effect.currency) if isinstance(given, str) else int(to) if whole else to
        arguments, others = {**arguments, "amount": amount}, {**arguments, "amount": None}
    if doubt := next(_doubts(others, effect, effect.amount), None):
        raise CannotLower(doubt, ceiling=to, currency=effect.currency)
    return replace(effect, amount=to, arguments=arguments)


def repeats_amount(effect: Effect) -> bool:
    """Whether its arguments have a top-level `amount` that equals its own."""
    return effect.amount is not None and _amount_argument(effect) == effect.amount


def understates_amount(effect: Effect) -> bool:
    """Whether its arguments have a top-level `amount` above its own, other than its own in minor units."""
    if effect.amount is None or (given := _amount_argument(effect)) is None:
        return False
    return given > effect.amount and given != effect.amount.scaleb(money.decimals(effect.currency))


def _amount_argument(effect: Effect) -> Decimal | None:
    return _plain_number(effect.arguments.get("amount")) if isinstance(effect.arguments, dict) else None


def _doubts(arguments: Any, effect: Effect, was: Decimal) -> Iterator[str]:
    full = {was, was.scaleb(money.decimals(effect.currency))}
    code = effect.currency.lower()
    for path, value in leaves(arguments):
        if value is None or isinstance(value, bool) or (value == effect.subject and not _names_money(path, code)):
            continue
        text = normal_form(f"{number:f}" if (number := _plain_number(value)) is not None else str(value))
        figures, where = set(_figures(text.replace(code, " "))), f"“{path}”" if path else "their value"
        if not figures.isdisjoint(full):
            yield f"{where} repeats the full amount"
        elif any(figures) and (_names_money(path, code) or _reads_as_money(text, code)):
            yield f"{where} may be a part of the amount"
    numbers = list(_terms(arguments))
    if any(_can_add_up_to(total, numbers) for total in full):
        yield "their numbers may add up to the full amount"


def _names_money(path: str, code: str) -> bool:
    words = regex.sub(r"(?<=\p{Ll})(?=\p{Lu})|[\W_\d]+", " ", path).lower()
    return bool(_MONEY_WORDS.search(words)) or code in words.split()


def _reads_as_money(text: str, code: str) -> bool:
    return bool(_CURRENCY_SIGN.search(text) or _DECIMALS.fullmatch(text)) or code in regex.findall(r"\p{L}+", text)


def _figures(text: str) -> Iterator[Decimal]:
    """Every number that `text` can be read to hold, whichever marks it uses for decimals and for thousands."""
    for figure in {*_FIGURE.findall(text), *_FIGURE.findall(_GROUPING_SPACE.sub("'", text))}:
        *groups, last = regex.split(r"\D", figure)
        if groups:
            yield Decimal(f"{''.join(groups)}.{last}")
        if all(len(group) == 3 for group in [*groups, last][1:]):
            yield Decimal("".join([*groups, last]))


def _terms(value: Any) -> Iterator[Decimal]:
    """Each number, and the product of each pair in one object, which may be a quantity and a price."""
    if not isinstance(value, dict | list):
        return
    items = list(value.values()) if isinstance(value, dict) else value
    numbers = [abs(number) for item in items if (number := _plain_number(item))]
    yield from numbers
    if isinstance(value, dict):
        yield from (one * other for one, other in combinations([each for each in numbers if each != 1][:MAX_PARTS], 2))
    for item in items:
        yield from _terms(item)


def _can_add_up_to(total: Decimal, numbers: list[Decimal]) -> bool:
    parts, sums = [number for number in numbers if number <= total], {Decimal(0)}
    if sum(parts) < total:
        return False
    for part in parts[:MAX_PARTS]:
        sums |= {each + part for each in sums if each + part <= total}
    return total in sums or len(parts) > MAX_PARTS


def _plain_number(value: Any) -> Decimal | None:
    """A JSON number, or text that is nothing but one."""
    if isinstance(value, float | Decimal) and abs(Decimal(str(value)).adjusted()) < 30:
        return Decimal(str(value))
    return Decimal(value) if type(value) in (int, str) and _PLAIN.fullmatch(str(value)) else None
