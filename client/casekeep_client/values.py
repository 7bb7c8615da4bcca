"""Converting Python values to JSON: exactly for what a reviewer approves, and without ever failing for evidence."""

import dataclasses
import inspect
import json
import math
from collections.abc import Callable, Iterable, Mapping, Set
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal, InvalidOperation
from enum import Enum
from typing import Any
from uuid import UUID

# Both are well inside the API's limits on a request.
MAX_DEPTH = 32
MAX_EVIDENCE = 200_000
# Shorter text is too likely to occur in a receipt by chance.
SHORTEST_SECRET = 6
MASK = "[hidden]"


def exact(amount: object) -> Decimal:
    """A float counts to the 15 digits that it holds for sure, so 0.1 + 0.2 is 0.3."""
    written = f"{amount:.15g}" if isinstance(amount, float) else str(amount)
    with suppress(InvalidOperation):
        if isinstance(amount, Decimal | int | float | str) and (number := Decimal(written)).is_finite():
            return number
    raise ValueError(f"The amount {amount!r} is not a number. Give a Decimal, an int, a float or decimal text.")


def same(one: Any, other: Any) -> bool:
    """Whether two JSON values are equal. Python alone takes True for 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(item, other[key]) for key, item in one.items())
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    return bool(one == other and isinstance(one, bool) == isinstance(other, bool))


def reviewable(value: object, name: str) -> Any:
    def refuse(part: object) -> Any:
        raise TypeError(
            f"`{name}` holds a {type(part).__name__} that has no JSON form, so no reviewer could approve it. "
            "Pass plain data, or list the parameter in `hidden`."
        )

    return as_json(value, refuse)


def as_json(value: object, otherwise: Callable[[object], Any]) -> Any:
    """`otherwise` stands in for each part that has no JSON form."""
    return _plain(value, otherwise, MAX_DEPTH)


def evidence(value: object, secrets: Iterable[str] = ()) -> Any:
    """A receipt as JSON, with secrets masked. It never raises, since the effect has happened and must be reported."""
    try:
        plain = _masked(as_json(_body(value), repr), [secret for secret in secrets if len(secret) >= SHORTEST_SECRET])
        text = json.dumps(plain)
    except Exception:
        return f"A {type(value).__name__} that could not be written down."
    return plain if len(text) <= MAX_EVIDENCE else {"truncated": text[:MAX_EVIDENCE]}


def _body(value: Any) -> Any:
    """The body of an HTTP library's response or of an SDK's object, or else the value itself."""
    for name in ("to_dict", "json"):
        method = getattr(value, name, None)
        if callable(method) and not (hasattr(value, "model_dump") or inspect.iscoroutinefunction(method)):
            with suppress(Exception):
                if isinstance(body := method(), dict | list):
                    return body
    return value


def _plain(value: Any, otherwise: Callable[[object], Any], depth: int) -> Any:
    def inner(part: object) -> Any:
        return _plain(part, otherwise, depth - 1)

    if not depth:
        raise ValueError(f"Nest lists and dicts no more than {MAX_DEPTH} deep, and put none inside itself.")
    if isinstance(value, Enum):
        return inner(value.value)
    if value is None or isinstance(value, int | str) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, Mapping):
        return {str(inner(key)): inner(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [inner(item) for item in value]
    if isinstance(value, Set):
        # A set's order changes from one process to the next, which would look like another effect.
        return sorted(map(inner, value), key=json.dumps)
    if dataclasses.is_dataclass(value):
        return {each.name: inner(getattr(value, each.name)) for each in dataclasses.fields(value)}
    if hasattr(value, "model_dump"):
        return inner(value.model_dump(mode="json"))
    try:
        return as_text(value)
    except TypeError:
        return otherwise(value)


def _masked(plain: Any, secrets: list[str]) -> Any:
    if isinstance(plain, dict):
        return {_masked(key, secrets): _masked(item, secrets) for key, item in plain.items()}
    if isinstance(plain, list):
        return [_masked(item, secrets) for item in plain]
    if isinstance(plain, str):
        for secret in secrets:
            plain = plain.replace(secret, MASK)
        # Half of a surrogate pair would be refused.
        return plain.encode(errors="replace").decode()
    return plain


def as_text(value: object) -> str:
    """The API's spelling of the values that JSON lacks."""
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, timedelta):
        return f"PT{value.total_seconds():f}S"
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, UUID):
        return str(value)
    raise TypeError(f"A {type(value).__name__} cannot be sent as JSON. Turn it into text, a number, a list or a dict.")
