"""A serializer's output as JSON, and back.

What it wrote as MessagePack is spelt out, so that the people whose data it is can read it, and an auditor can search
it. Nothing is spelt out unless that gives back the very same bytes.
"""

import math
from base64 import b64decode, b64encode
from typing import Any, NamedTuple

import ormsgpack

# With the lists and dicts that a value can sit in, this stays within what the server takes.
MAX_DEPTH = 32
_OPTION = ormsgpack.OPT_NON_STR_KEYS


class _Extension(NamedTuple):
    code: int
    data: bytes


def spell(typed: tuple[str, bytes]) -> Any:
    format, data = typed
    if (format, data) == ("null", b""):
        return None
    if format == "msgpack":
        try:
            spelt = _spell(_unpack(data), 0)
            if spelt is not None and _pack(spelt) == data:
                return spelt
        except (ValueError, TypeError):
            pass
    return {"$format": format, "data": _spell(bytes(data), 0)}


def unspell(spelt: Any) -> tuple[str, bytes]:
    if spelt is None:
        return "null", b""
    if isinstance(spelt, dict) and "$format" in spelt:
        return spelt["$format"], _unspell(spelt["data"])
    return "msgpack", _pack(spelt)


def _unpack(data: bytes) -> Any:
    return ormsgpack.unpackb(data, ext_hook=_Extension, option=_OPTION)


def _pack(spelt: Any) -> bytes:
    return ormsgpack.packb(_unspell(spelt), option=_OPTION)


def _spell(value: Any, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise ValueError
    if isinstance(value, _Extension):
        return {"$ext": value.code, "of": _spell(_unpack(value.data), depth + 1)}
    if isinstance(value, list | tuple):
        return [_spell(item, depth + 1) for item in value]
    if isinstance(value, dict):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: _spell(item, depth + 1) for key, item in value.items()}
        return {"$map": _spell(list(value.items()), depth + 1)}
    if isinstance(value, bytes):
        try:
            return {"$utf8": value.decode()}
        except UnicodeDecodeError:
            return {"$base64": b64encode(value).decode()}
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": repr(value)}
    return value


def _unspell(spelt: Any) -> Any:
    if isinstance(spelt, list):
        return [_unspell(item) for item in spelt]
    if not isinstance(spelt, dict):
        return spelt
    if "$ext" in spelt:
        return ormsgpack.Ext(spelt["$ext"], _pack(spelt["of"]))
    if "$map" in spelt:
        return {tuple(key) if isinstance(key, list) else key: item for key, item in _unspell(spelt["$map"])}
    if "$utf8" in spelt:
        return spelt["$utf8"].encode()
    if "$base64" in spelt:
        return b64decode(spelt["$base64"])
    if "$float" in spelt:
        return float(spelt["$float"])
    return {key: _unspell(item) for key, item in spelt.items()}
