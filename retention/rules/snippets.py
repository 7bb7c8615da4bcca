"""A few words of a record, by which a person can tell what it is."""

from typing import Any

from core.rules import jsontext
from retention.rules.words import unaccented, words_in


def snippet(content: Any, *, around: str = "", length: int = 200) -> str:
    """Starts shortly before the words of `around`, or else at the beginning."""
    text = " · ".join(str(leaf) for _, leaf in jsontext.leaves(content) if type(leaf) in (str, int) and leaf != "")
    lowered = unaccented(text.lower())
    places = (lowered.find(wanted) for wanted in (unaccented(around.lower()), *words_in(around)))
    start = max(next((place for place in places if place >= 0), 0) - length // 3, 0)
    return ("…" if start else "") + text[start : start + length] + ("…" if start + length < len(text) else "")
