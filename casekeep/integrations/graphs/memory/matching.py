"""LangGraph's filters on values and conditions on namespaces."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

_ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}
_OPERATORS = ("$eq", "$ne", *_ORDERINGS)


def checked_filter(filter: dict[str, Any]) -> dict[str, Any]:
    _check(list(filter.values()))
    return filter


def passes(value: dict[str, Any], filter: dict[str, Any]) -> bool:
    return all(_fits(value.get(field), wanted) for field, wanted in filter.items())


def has_path(namespace: Sequence[str], path: Sequence[str], *, at_end: bool) -> bool:
    if len(path) > len(namespace):
        return False
    labels = namespace[len(namespace) - len(path) :] if at_end else namespace
    return all(wanted in ("*", label) for wanted, label in zip(path, labels, strict=False))


def _has_operators(wanted: Any) -> bool:
    return isinstance(wanted, dict) and any(name.startswith("$") for name in wanted)


def _check(wanted: Any) -> None:
    if _has_operators(wanted):
        if not wanted.keys() <= set(_OPERATORS):
            raise ValueError(f"Use only the operators {', '.join(_OPERATORS)}, and put no field beside one.")
    elif isinstance(wanted, dict | list):
        for each in wanted.values() if isinstance(wanted, dict) else wanted:
            _check(each)


def _fits(found: Any, wanted: Any) -> bool:
    if _has_operators(wanted):
        return all(_compares(found, name, operand) for name, operand in wanted.items())
    if isinstance(wanted, dict):
        return isinstance(found, dict) and passes(found, wanted)
    if isinstance(wanted, list):
        return isinstance(found, list) and len(found) == len(wanted) and all(map(_fits, found, wanted))
    return bool(found == wanted)


def _compares(found: Any, name: str, operand: Any) -> bool:
    """Numbers are ordered as numbers, even in strings. Other strings, such as dates, are ordered as text."""
    if name not in _ORDERINGS:
        return bool(found == operand) == (name == "$eq")
    try:
        return _ORDERINGS[name](float(found), float(operand))
    except (TypeError, ValueError, OverflowError):
        return isinstance(found, str) and isinstance(operand, str) and _ORDERINGS[name](found, operand)
