"""Making arbitrary JSON safe to compare and to store."""

import json
import math
import re
import unicodedata
from contextlib import suppress
from typing import Any

from casekeep.integrations.transcripts.pieces import DECODER
from core.rules import names
from retention.rules import credentials

SURROGATE = re.compile("[\ud800-\udfff]")
COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
# Leaves room for the fields that wrap a value, under the API's own limit on nesting.
MAX_STORED_DEPTH = 32


def clean_text(text: str) -> str:
    return text if text.isascii() else SURROGATE.sub("\ufffd", text)


def clean(value: Any, depth: int = 0) -> Any:
    """The value as strict JSON: no lone surrogates, no `NaN`, and bounded nesting."""
    if isinstance(value, str):
        return clean_text(value)
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, dict | list) and depth >= MAX_STORED_DEPTH:
        return "[nested too deeply to keep]"
    if isinstance(value, dict):
        return {clean_text(key): clean(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list):
        return [clean(inner, depth + 1) for inner in value]
    return value


def parsed(value: Any) -> Any:
    """The object or list that a string spells out; anything else as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        with suppress(ValueError, RecursionError):
            return DECODER.decode(value)
    return value


def canonical(value: Any) -> str:
    """One spelling of a clean value, whatever its key order, accents and number format."""
    text = json.dumps(_whole_numbers(value), sort_keys=True, ensure_ascii=False)
    return unicodedata.normalize("NFC", text)


def _whole_numbers(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, dict):
        return {key: _whole_numbers(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_whole_numbers(inner) for inner in value]
    return value


def identifier(value: Any) -> str:
    """A string or number as the text that names it; anything else names nothing."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return ""
    return clean_text(str(_whole_numbers(value))).strip()


def tool_name(value: Any) -> str:
    """A name that can stand as an action: printable, and of bounded length."""
    words = COLOUR_CODE.sub("", credentials.mask(identifier(value))[0]).split()
    return "".join(filter(str.isprintable, " ".join(words)))[: names.MAX_LENGTH].strip()


def keyword(value: Any) -> str:
    """A role or type, however it was capitalised or padded."""
    if not isinstance(value, str):
        return ""
    return unicodedata.normalize("NFKC", value[:60]).strip(" \t\n.").casefold()


def is_flag_set(flag: Any) -> bool:
    """Whether an error field is set, even in an export that wrote every value as text."""
    return bool(flag) and keyword(flag) not in ("false", "none", "null", "0", "no")


def snake_case(key: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[- ]", "_", key).lower()
