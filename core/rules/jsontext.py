"""JSON in and out, such that any value comes back as it was sent."""

import re
from collections.abc import Iterator
from datetime import date
from decimal import Decimal, InvalidOperation
from functools import cache
from typing import Any
from uuid import UUID

import simplejson

from core.errors import Invalid

MAX_DEPTH = 64
_SURROGATE = re.compile("[\ud800-\udfff]")
# Text with none of these, and too few brackets to be deep, holds nothing that `check` refuses.
_SIGNS = ("\\ud", "\\uD", "NaN", "Infinity")


def dumps(value: Any, *, indent: int | None = None, sort_keys: bool = False) -> str:
    return _encoder(indent, sort_keys).encode(value)


def loads(text: str | bytes) -> Any:
    """Read JSON that Casekeep wrote. A number with more digits than a float holds becomes a Decimal."""
    return simplejson.loads(text, parse_float=_number)


def parse(body: bytes) -> Any:
    """Read JSON from outside, refusing what could not be stored and shown faithfully."""
    try:
        text = body.decode("utf-8-sig")
        value = simplejson.loads(text, parse_float=_number, parse_constant=Decimal, allow_nan=True)
    except RecursionError:
        raise Invalid({"body": f"Nest objects and lists no more than {MAX_DEPTH} levels deep."}) from None
    except simplejson.JSONDecodeError as error:
        raise Invalid({"body": f"Send valid JSON. It breaks at line {error.lineno}, column {error.colno}."}) from None
    except UnicodeDecodeError:
        raise Invalid({"body": "Send JSON encoded as UTF-8."}) from None
    except (ValueError, InvalidOperation):
        raise Invalid({"body": "A number is too long. Send it as a string."}) from None
    if text.count("[") + text.count("{") > MAX_DEPTH or any(sign in text for sign in _SIGNS):
        check(value)
    return value


def check(value: Any, path: tuple[str | int, ...] = ()) -> None:
    if isinstance(value, dict | list):
        if len(path) >= MAX_DEPTH:
            raise _refusal(path[:1], f"Nest objects and lists no more than {MAX_DEPTH} levels deep.")
        if is_integer_list(value):
            return
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            check(key, path)
            check(item, (*path, key))
    elif isinstance(value, str) and not value.isascii() and _SURROGATE.search(value):
        raise _refusal(path, "This holds half of a surrogate pair, which is not text. Send the whole character.")
    elif isinstance(value, Decimal) and not value.is_finite():
        raise _refusal(path, "NaN and Infinity are not JSON numbers. Give a finite number.")


def is_integer_list(value: Any) -> bool:
    """Whether it is a list of integers alone. One body can hold half a million, too many to visit one by one."""
    return isinstance(value, list) and set(map(type, value)) == {int}


def canonical(value: Any) -> str:
    """One spelling for equal values: keys sorted, and 40, 40.0 and 4e1 alike."""
    if is_integer_list(value):
        spellings = {number: _canonical_integer(number) for number in set(value)}
        return "[" + ",".join(map(spellings.__getitem__, value)) + "]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{dumps(key)}:{canonical(value[key])}" for key in sorted(value)) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(canonical, value)) + "]"
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        sign, digits, exponent = Decimal(str(value)).as_tuple()
        figures = "".join(map(str, digits)).rstrip("0")
        return f"{'-' * sign}{figures}e{int(exponent) + len(digits) - len(figures)}" if figures else "0"
    return dumps(value)


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Every scalar in `value`, with its dotted path."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, f"{path}.{key}" if path else str(key))
    else:
        yield path, value


@cache
def _encoder(indent: int | None, sort_keys: bool) -> simplejson.JSONEncoder:
    separators = (",", ":") if indent is None else (",", ": ")
    return simplejson.JSONEncoder(
        ensure_ascii=False, separators=separators, default=_plain, indent=indent, sort_keys=sort_keys
    )


def _canonical_integer(number: int) -> str:
    digits = str(number)
    figures = digits.rstrip("0")
    return f"{figures}e{len(digits) - len(figures)}" if number else "0"


def _number(text: str) -> float | Decimal:
    nearest = float(text)
    return nearest if repr(nearest) == text or Decimal(repr(nearest)) == Decimal(text) else Decimal(text)


def _plain(value: object) -> str:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)
    raise TypeError(f"{type(value).__name__} has no JSON form")


def _refusal(path: tuple[str | int, ...], message: str) -> Invalid:
    return Invalid({".".join(map(str, path)) or "body": message})
