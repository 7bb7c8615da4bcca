"""The words by which content is searched. They are cut here, not by PostgreSQL, whose text cannot hold a NUL."""

import re
from typing import Any

from core.rules import jsontext
from core.rules.names import normalise

MAX_WORDS = 10_000
_WORD = re.compile(r"[^\W_]{1,60}")


def words_in(text: str) -> list[str]:
    return list(dict.fromkeys(_WORD.findall(normalise(text))))


def vector(content: Any) -> str:
    """A tsvector literal. Words hold only letters and digits, so they need no quoting."""
    text = " ".join(str(leaf) for _, leaf in jsontext.leaves(content) if type(leaf) in (str, int))
    return " ".join(words_in(text)[:MAX_WORDS])
