"""The state that a form shows, as plain JSON that the form can carry, and the differences between two states."""

import dataclasses
import json
from collections.abc import Mapping, Set
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel

from core import keys
from core.web.display.values import Change, changes

State = dict[str, Any]

DIGEST = "digest:"
MAX_PART_LENGTH = 50_000


def digest(value: object) -> str:
    """Stands in for a part of the state that is content, or too long to read. The page says only that it changed."""
    return DIGEST + keys.pseudonym("form state", json.dumps(_plain(value), sort_keys=True))


def snapshot(state: Mapping[str, object]) -> State:
    parts: State = _plain(state)
    return {name: part if len(json.dumps(part)) <= MAX_PART_LENGTH else digest(part) for name, part in parts.items()}


def differences(before: State, after: State) -> list[Change]:
    return [
        dataclasses.replace(
            each,
            before=_readable(each.before, "As it was shown"),
            after=_readable(each.after, "New" if each.added else "Changed"),
        )
        for each in changes(before, after)
    ]


def _plain(value: object) -> Any:
    match value:
        case None | bool() | int() | float():
            return value
        case Mapping():
            return {str(key): _plain(part) for key, part in value.items()}
        case list() | tuple():
            return [_plain(part) for part in value]
        case Set():
            return sorted(map(_plain, value), key=repr)
        case datetime():
            return f"{value.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
        case BaseModel():
            return _plain(dict(value))
    return _plain(vars(value)) if dataclasses.is_dataclass(value) else str(value)


def _readable(value: object, word: str) -> object:
    match value:
        case dict():
            return {key: _readable(part, word) for key, part in value.items()}
        case list():
            return [_readable(part, word) for part in value]
    return word if isinstance(value, str) and value.startswith(DIGEST) else value
