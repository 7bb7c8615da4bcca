"""A record's content as one text, with its escapes and encodings undone, for finding identifiers in."""

import html
import unicodedata
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

import regex

from core.rules.names import INVISIBLE

# Between two values. No identifier reaches across it, and nor does the word that says what a number is.
BREAK = " ;\n"
# How much of a field's name is repeated before each of its values.
_LABEL_LENGTH = 30

# Text that holds JSON may itself have been put in JSON, which doubles each backslash.
_ESCAPE = regex.compile(r"""\\{1,8}(?:u(?P<code>[0-9a-fA-F]{4})|x(?P<code>[0-9a-fA-F]{2})|[nrt]|(?P<mark>["'/]))""")
_ENTITY = regex.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-z]{2,8});")
_PERCENT_ENCODED = regex.compile(r"%(?:40|2[Bb0])")
_DISGUISED = regex.compile(r" ?[\[(](?:(at)|dot)[\])] ?", regex.IGNORECASE)
_VARIANT = regex.compile(r"[[\p{Zs}\p{Dash}\p{Nd}\uff01-\uff5e]--[\x00-\x7f]]", regex.VERSION1)


def plain_text(content: Any) -> str:
    """Each string and whole number, after the name of its field."""
    return BREAK.join(map(_decoded, _texts(content, "")))


def _texts(value: Any, label: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            if key == "$base64" and isinstance(item, str):
                # How a LangGraph thread keeps bytes, such as a pickle. The strings in them are UTF-8.
                with suppress(ValueError):
                    yield b64decode(item).decode(errors="replace")
                continue
            yield key
            yield from _texts(item, label if key.startswith("$") else _label(key))
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, label)
    elif type(value) in (str, int):
        yield f"{label}{value}"


def _label(key: str) -> str:
    """A key that is data, such as an address, says nothing about its value."""
    name = key[-_LABEL_LENGTH:]
    return f"{name}: " if key.replace("-", "_").replace(" ", "_").isidentifier() else ""


def _decoded(text: str) -> str:
    if "\\" in text:
        text = _ESCAPE.sub(_unescaped, text)
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    if "%" in text and _PERCENT_ENCODED.search(text):
        text = unquote(text)
    if not text.isascii():
        # Character by character, since Unicode normalisation is quadratic in a run of accents.
        text = _VARIANT.sub(lambda variant: _in_ascii(variant[0]), INVISIBLE.sub("", text))
    return _DISGUISED.sub(lambda word: "@" if word[1] else ".", text) if ")" in text or "]" in text else text


def _unescaped(escape: regex.Match[str]) -> str:
    if not escape["code"]:
        return escape["mark"] or "\n"
    character = chr(int(escape["code"], 16))
    return " " if unicodedata.category(character) == "Cs" else character


def _in_ascii(character: str) -> str:
    if character.isdecimal():
        return str(int(character))
    if character.isspace():
        return " "
    narrow = unicodedata.normalize("NFKC", character)
    return narrow if narrow.isascii() else "-"
