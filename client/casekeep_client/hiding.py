"""Which arguments a reviewer does not see, and how an approval still binds those that a model can fill."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from datetime import time
from pathlib import PurePath
from typing import Any

from casekeep_client.values import as_json

# These names are as likely to mean a coin, a card or a permit.
_AMBIGUOUS = r"token|auth(orization)?"
_CREDENTIAL = re.compile(
    rf"(.*_)?(api_?key|secret(_key)?|password|credentials?|(access|api|auth|bearer|refresh)_token)|{_AMBIGUOUS}",
    re.IGNORECASE,
)
_SECRET_TEXT = re.compile(r"(Bearer |Basic |eyJ|[crs]k[_-]|gh[pousr]_|github_pat_|glpat-|xox.-|AKIA|AIza)\S{12,}")
_PARSED_BY = ("pydantic", "ipaddress")


def is_credential(name: str) -> bool:
    return bool(_CREDENTIAL.fullmatch(name.replace("-", "_")))


def may_show(name: str, value: object) -> bool:
    """Whether a value that a model wrote, under a name like a credential's, is probably none."""
    is_secret = any(map(_SECRET_TEXT.match, texts_in(value)))
    return value is None or bool(re.fullmatch(_AMBIGUOUS, name, re.IGNORECASE) and not is_secret)


def fingerprint(value: object, name: str) -> str:
    """A digest that changes with the value. It is slow to make, so that guessing a password from it is slow."""
    text = json.dumps(as_json([value, dict(_undumped(value, name))], _opaque), sort_keys=True)
    digest = hashlib.scrypt(text.encode(), salt=f"casekeep {name}".encode(), n=2**14, r=8, p=1, dklen=8)
    return f"[hidden, fingerprint {digest.hex()}]"


def is_fingerprint(plain: object) -> bool:
    return isinstance(plain, str) and plain.startswith("[hidden, fingerprint ")


def has_fingerprint(name: str, arguments: Mapping[str, Any]) -> bool:
    """Whether a fingerprint stands for this argument or a part of it, inside it or under a dotted path."""
    parts = [value for key, value in arguments.items() if key == name or key.startswith(f"{name}.")]
    return any(map(is_fingerprint, texts_in(parts)))


def fingerprint_credentials(plain: Any, secrets: list[str]) -> Any:
    """A JSON value that a model wrote, without the credentials inside it. Their texts are added to `secrets`."""
    if isinstance(plain, list):
        return [fingerprint_credentials(item, secrets) for item in plain]
    if not isinstance(plain, dict):
        return plain
    hidden = {key for key, item in plain.items() if is_credential(key) and not may_show(key, item)}
    secrets += texts_in([plain[key] for key in hidden])
    return {
        key: fingerprint(item, key) if key in hidden else fingerprint_credentials(item, secrets)
        for key, item in plain.items()
    }


def fingerprint_undumped(value: Any, name: str, secrets: list[str]) -> dict[str, str]:
    """What pydantic leaves out of a model's JSON, or masks in it, by dotted path. Its texts are added to `secrets`."""
    parts = dict(_undumped(value, name))
    secrets += texts_in(parts)
    return {path: fingerprint(part, path) for path, part in parts.items()}


def _undumped(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if hasattr(value, "get_secret_value"):
        yield path, value
    elif hasattr(value, "model_dump"):
        for name, field in type(value).model_fields.items():
            inner = f"{path}.{name}"
            yield from [(inner, getattr(value, name))] if field.exclude else _undumped(getattr(value, name), inner)
    elif isinstance(value, Mapping | list | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _undumped(item, f"{path}.{key}")


def refuse_credentials(plain: object, name: str) -> None:
    inside = plain.items() if isinstance(plain, dict) else enumerate(plain) if isinstance(plain, list) else ()
    for key, item in inside:
        if is_credential(str(key)):
            raise TypeError(
                f"`{name}` holds `{key}`, which looks like a credential. List `{name}` in `hidden`, "
                "or in `shown` if it is none."
            )
        refuse_credentials(item, name)


def texts_in(secret: object) -> list[str]:
    secret = _revealed(secret)
    if isinstance(secret, dict):
        secret = list(secret.values())
    if isinstance(secret, list | tuple):
        return [text for part in secret for text in texts_in(part)]
    return [secret] if isinstance(secret, str) else []


def _opaque(value: object) -> Any:
    """Stands in for a value with no JSON form: its text if it was parsed from text, or else the name of its type."""
    value = _revealed(value)
    is_parsed = isinstance(value, str | bytes | PurePath | time) or type(value).__module__.startswith(_PARSED_BY)
    return str(value) if is_parsed else type(value).__name__


def _revealed(value: Any) -> Any:
    # Looked up on the type, since a connection or a mock may answer to any name.
    return value.get_secret_value() if hasattr(type(value), "get_secret_value") else value
