"""Keeping credentials out of what is shown and stored."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote_plus

from pydantic import SecretStr

from core.errors import Invalid
from core.rules import addresses, jsontext

# What pydantic writes for a SecretStr. Sent back, it means "as it was".
MASK = "**********"
SHORTEST_SECRET = 8
# How the name of a credential ends.
CREDENTIAL_WORD = r"(?:key|token|secret|pass(?:word|wd)?|pwd|sig(?:nature)?|auth(?:orization)?|credentials?)"
# A query parameter whose name says that it is a credential, and whose value has no placeholder.
_IN_URL = re.compile(rf"([?&][^=&#]*{CREDENTIAL_WORD}=|[?&]code=)([^&#{{}}]+)(?=[&#]|$)", re.IGNORECASE)


def mask_url(url: str) -> str:
    return _IN_URL.sub(lambda found: found[1] + MASK, url)


def unmask(given: Any, before: Any, *, field: str) -> Any:
    """`given`, with each mask replaced by the secret that it stands for."""
    return _unmask(given, before if same_hosts(given, before) else None, field)


def same_hosts(given: Any, before: Any) -> bool:
    """Whether no host is new, and no call has moved to another one. Only then may a stored secret be kept.

    Otherwise anyone who can edit the settings could read a secret, by having it sent to a host of theirs.
    """
    new, old = _origins(given), _origins(before)
    return all(origin == old[path] if path in old else origin in old.values() for path, origin in new.items())


def secrets_in(value: Any) -> Iterator[str]:
    """Every secret in a connector's settings, given as `model_dump()` returns them."""
    if isinstance(value, SecretStr):
        # Also the token alone, of a header such as "Bearer TOKEN".
        yield from (value.get_secret_value(), value.get_secret_value().rpartition(" ")[2])
    elif _is_url(value):
        yield from (spelling for _, secret in _IN_URL.findall(value) for spelling in (secret, unquote_plus(secret)))
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from secrets_in(item)


def scrub(value: Any, secrets: list[str]) -> Any:
    """A destination's answer, without any credential that it echoed."""
    if isinstance(value, dict):
        return {key: scrub(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [scrub(item, secrets) for item in value]
    if isinstance(value, str):
        for secret in secrets:
            value = value.replace(secret, MASK) if len(secret) >= SHORTEST_SECRET else value
    return value


def _unmask(given: Any, before: Any, path: str) -> Any:
    if isinstance(given, dict):
        earlier = before if isinstance(before, dict) else {}
        return {key: _unmask(item, earlier.get(key), f"{path}.{key}") for key, item in given.items()}
    if isinstance(given, list):
        items = dict(enumerate(before)) if isinstance(before, list) else {}
        return [_unmask(item, items.get(index), f"{path}.{index}") for index, item in enumerate(given)]
    if _is_url(given):
        stored = _IN_URL.findall(before) if _is_url(before) else []
        return _IN_URL.sub(lambda found: found[1] + _unmask(found[2], _pop_parameter(stored, found[1]), path), given)
    if given != MASK:
        return given
    if not isinstance(before, str):
        raise Invalid({path: "Enter this credential again. One is kept only while the hosts stay the same."})
    return before


def _is_url(value: Any) -> bool:
    return isinstance(value, str) and value.lower().startswith(("http://", "https://"))


def _pop_parameter(stored: list[tuple[str, str]], parameter: str) -> str | None:
    """Remove and return the first stored value of this query parameter, whether it followed `?` or `&`."""
    indexes = (index for index, (name, _) in enumerate(stored) if name[1:] == parameter[1:])
    return next((stored.pop(index)[1] for index in indexes), None)


def _origins(settings: Any) -> dict[str, object]:
    """The origin of each URL that is called, by its path. One in a request's body is only data."""
    found: dict[str, object] = {}
    for path, leaf in jsontext.leaves(settings):
        if isinstance(leaf, str) and path.endswith("url") and "body" not in path.split("."):
            try:
                found[path] = addresses.origin(leaf)
            except ValueError:
                found[path] = leaf
    return found
