"""Turning an argument that a reviewer edited, which is JSON, back into the kind of value that the function takes."""

import dataclasses
from collections.abc import Mapping, Set
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

from casekeep_client.values import reviewable, same


class CannotApply(Exception):
    """No value of the argument's type is exactly what was approved."""


def as_approved(given: Any, approved: Any) -> Any:
    """`approved` in the types of `given`, whose unchanged parts it keeps."""
    try:
        value = _rebuilt(given, approved)
        exact = same(reviewable(value, "the edit"), approved)
    except Exception as error:
        # The types are the caller's own, and may raise anything at a value that they do not take.
        raise CannotApply from error
    if not exact:
        raise CannotApply
    return value


def _rebuilt(given: Any, approved: Any) -> Any:
    if same(reviewable(given, "the argument"), approved):
        return given
    if given is None or approved is None:
        return approved
    if isinstance(given, Enum | Decimal | UUID):
        return type(given)(approved)
    if isinstance(given, date):
        return type(given).fromisoformat(approved)
    if isinstance(given, timedelta):
        return timedelta(seconds=float(approved.removeprefix("PT").removesuffix("S")))
    if isinstance(given, Mapping):
        keys = {str(reviewable(key, "a key")): key for key in given}
        return {keys.get(name, name): _rebuilt(given.get(keys.get(name)), item) for name, item in approved.items()}
    if isinstance(given, list | tuple | Set) and isinstance(approved, list):
        return _rebuilt_collection(given, approved)
    if dataclasses.is_dataclass(given) and not isinstance(given, type):
        parts = {name: _rebuilt(getattr(given, name), item) for name, item in approved.items()}
        return dataclasses.replace(given, **parts)
    if hasattr(given, "model_validate"):
        return given.model_validate(approved)
    if type(given) in (int, float) and type(approved) in (int, float):
        return float(approved) if isinstance(given, float) else approved
    if type(given) is not type(approved):
        raise TypeError(f"A {type(approved).__name__} cannot stand for a {type(given).__name__}.")
    return approved


def _rebuilt_collection(given: Any, approved: list[Any]) -> Any:
    """Each item takes the type of the one in its place, or else of the last."""
    models = list(given) or [None]
    items = [_rebuilt(models[min(place, len(models) - 1)], item) for place, item in enumerate(approved)]
    return given._make(items) if hasattr(given, "_make") else type(given)(items)
