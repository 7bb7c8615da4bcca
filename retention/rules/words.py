"""The words by which content is searched. They are cut here, not by PostgreSQL, whose text cannot hold a NUL.

A script that puts no space between words, or that joins particles to them, is searched by pairs of characters.
"""

import unicodedata
from collections.abc import Iterator
from typing import Any

import regex

from core.rules.jsontext import is_integer_list
from core.rules.names import INVISIBLE, normal_form
from retention.rules.vocabulary import CHECKPOINT_EXCERPT, GRAPH_KINDS, GRAPH_MEMORY

# PostgreSQL's limit on the words of one vector.
MAX_BYTES = 2**20 - 1
MAX_TERMS = 8

_LETTER = r"[\p{L}\p{N}\p{M}]"
_UNSPACED = r"[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Tibetan}\p{Line_Break=Complex_Context}]"
_UNSPACED_LETTER = rf"[{_LETTER}&&{_UNSPACED}--\p{{Inherited}}]"
_RUN = regex.compile(rf"{_UNSPACED_LETTER}+", regex.VERSION1)
_WORD = regex.compile(rf"[{_LETTER}--{_UNSPACED_LETTER}]{{1,60}}", regex.VERSION1)
# The number in an identifier such as W4923227, which people quote without its letters.
_NUMBER = regex.compile(r"(?<=\p{L})\p{Nd}{4,60}")
# In other scripts, a mark is often a vowel.
_ACCENTS = regex.compile(r"(?<=\p{Latin})\p{Mn}+")
_FIELD_NAME = regex.compile("[a-z_]*")
# Casekeep names the fields of these, so every case would match those names.
_OWN_FIELDS = frozenset(
    {"task", "outcome", "result", "checkpoint", "finding", "conflict", "decision", "proposal", "reason", "ending"}
    | {"receipt", "verification", "observation", "callback", "audit", "hold", "request", CHECKPOINT_EXCERPT}
)
# Marks for a record whose words do not fit. It is then found too often, and never missed.
_BY_CHARACTERS, _MATCHES_ALL = "_characters", "_all"


def unaccented(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", text)))


def words_in(text: str) -> list[str]:
    """Its words, then its runs of text without spaces."""
    text = unaccented(normal_form(text))
    return list(dict.fromkeys([*_WORD.findall(text), *_RUN.findall(text)]))


def terms_in(text: str) -> list[str]:
    """For each word of `text`, a tsquery for the records that have it, or a word that starts with it."""
    return [f"{_term(word)} | {_MATCHES_ALL}" for word in words_in(text)[:MAX_TERMS]]


def vector(kind: str, content: Any) -> str | None:
    """A tsvector literal. Words hold only letters, marks and digits, so they need no quoting."""
    if kind in GRAPH_KINDS:
        return None
    if kind == GRAPH_MEMORY and isinstance(content, dict):
        content = [content.get(field) for field in ("namespace", "key", "value")]
    text = " ".join(_texts(content, kind))
    # An invisible character can hide inside a word, or be all that parts two.
    text = unaccented(normal_form(f"{text} {INVISIBLE.sub(' ', text)}" if INVISIBLE.search(text) else text))
    words, runs = {*_WORD.findall(text), *_NUMBER.findall(text)}, set(_RUN.findall(text))
    # The last character stands alone, so that every character starts an entry.
    entries = words.union(run[start : start + 2] for run in runs for start in range(len(run)))
    if not _fits(entries):
        entries = words.union(*runs, [_BY_CHARACTERS])
    return " ".join(entries) if _fits(entries) else _MATCHES_ALL


def _term(word: str) -> str:
    if not _RUN.match(word):
        # A letter or two would begin a large share of all words.
        return f"{word}:*" if len(word) > 2 else word
    if len(word) == 1:
        return f"{word}:*"
    word = word[:60]
    pairs = (word[start : start + 2] for start in range(len(word) - 1))
    return f"{' & '.join(pairs)} | {' & '.join([_BY_CHARACTERS, *word])}"


def _texts(value: Any, kind: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            if not (kind in _OWN_FIELDS and _FIELD_NAME.fullmatch(str(key))):
                yield str(key)
            yield from _texts(item, kind)
    elif is_integer_list(value):
        if kind != "embedding":
            yield " ".join(map(str, set(value)))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item, kind)
    elif isinstance(value, str):
        yield value
    elif not (value is None or isinstance(value, bool) or kind == "embedding"):
        yield str(value)


def _fits(entries: set[str]) -> bool:
    return len("".join(entries).encode()) <= MAX_BYTES
