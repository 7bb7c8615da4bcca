"""Failures that a function returns instead of raising.

Casekeep reads every receipt, and takes none that says "failed" for an acknowledgement. This covers what it cannot read.
"""

from collections.abc import Mapping
from contextlib import suppress
from operator import attrgetter
from typing import Any

from casekeep_client.values import MASK

_FAILURES = ("fail", "error", "declin")


def http_status(answer: object) -> int | None:
    """Where httpx, requests and the usual SDKs put it, on a response or on an exception."""
    for place in ("status_code", "http_status", "response.status_code"):
        if isinstance(status := _attribute(answer, place), int) and 100 <= status <= 599:
            return status
    return None


def lost_its_fields(value: object, receipt: Any) -> bool:
    """Whether the receipt is less than the value: a `repr`, a named tuple's bare items, masked or cut."""
    if MASK in str(receipt):
        return True
    if isinstance(receipt, dict):
        return receipt.keys() == {"truncated"}
    return hasattr(type(value), "_fields") or (isinstance(receipt, str) and not isinstance(value, str))


def says_failed(value: object) -> bool:
    """Whether its top-level keys or attributes report a failure."""

    def field(name: str) -> Any:
        found = value.get(name) if isinstance(value, Mapping) else _attribute(value, name)
        return _attribute(found, "name") if _attribute(found, "value") is not None else found

    statuses = [field(name) for name in ("status", "state")]
    return (
        isinstance(value, BaseException)
        or any(isinstance(each, str) and each.casefold().startswith(_FAILURES) for each in statuses)
        or any(type(each) is int and 400 <= each <= 599 for each in statuses)
        or any(field(name) is False for name in ("ok", "success"))
        or any(field(name) is True for name in ("isError", "is_error", "failed"))
        or (isinstance(error := field("error"), str | Mapping | BaseException) and bool(error))
        or (type(code := field("returncode")) is int and code != 0)
    )


def _attribute(thing: object, path: str) -> Any:
    # It is anybody's object, and nothing that it does may keep the report from being made.
    with suppress(Exception):
        return attrgetter(path)(thing)
    return None
