"""A serializer's output as JSON, and back.

What it wrote as MessagePack is decoded, so that the people whose data it is can read it, and an auditor can search
it. Nothing is decoded unless that gives back the very same bytes.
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


def to_json(typed: tuple[str, bytes]) -> Any:
    format, data = typed
    if (format, data) == ("null", b""):
        return None
    if format == "msgpack":
        try:
            encoded = _encode(_unpack(data), 0)
            if encoded is not None and _pack(encoded) == data:
                return encoded
        except (ValueError, TypeError):
            pass
    return {"$format": format, "data": _encode(bytes(data), 0)}


def from_json(encoded: Any) -> tuple[str, bytes]:
    if encoded is None:
        return "null", b""
    if isinstance(encoded, dict) and "$format" in encoded:
        return encoded["$format"], _decode(encoded["data"])
    return "msgpack", _pack(encoded)


def _unpack(data: bytes) -> Any:
    return ormsgpack.unpackb(data, ext_hook=_Extension, option=_OPTION)


def _pack(encoded: Any) -> bytes:
    return ormsgpack.packb(_decode(encoded), option=_OPTION)


def _encode(value: Any, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise ValueError
    if isinstance(value, _Extension):
        return {"$ext": value.code, "of": _encode(_unpack(value.data), depth + 1)}
    if isinstance(value, list | tuple):
        return [_encode(item, depth + 1) for item in value]
    if isinstance(value, dict):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: _encode(item, depth + 1) for key, item in value.items()}
        return {"$map": _encode(list(value.items()), depth + 1)}
    if isinstance(value, bytes):
        try:
            return {"$utf8": value.decode()}
        except UnicodeDecodeError:
            return {"$base64": b64encode(value).decode()}
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": repr(value)}
    return value


def _decode(encoded: Any) -> Any:
    if isinstance(encoded, list):
        return [_decode(item) for item in encoded]
    if not isinstance(encoded, dict):
        return encoded
    if "$ext" in encoded:
        return ormsgpack.Ext(encoded["$ext"], _pack(encoded["of"]))
    if "$map" in encoded:
        return {tuple(key) if isinstance(key, list) else key: item for key, item in _decode(encoded["$map"])}
    if "$utf8" in encoded:
        return encoded["$utf8"].encode()
    if "$base64" in encoded:
        return b64decode(encoded["$base64"])
    if "$float" in encoded:
        return float(encoded["$float"])
    return {key: _decode(item) for key, item in encoded.items()}
