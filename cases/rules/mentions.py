"""Finding the names that a comment mentions."""

import re
from collections.abc import Iterable


def mentioned_in(text: str, names: Iterable[str]) -> list[str]:
    """Those of `names` that follow an @, in any letter case, in order. Where several fit, the longest is meant."""
    return list(dict.fromkeys(name for name in _mentions(text, names) if name))


def mentions_others(text: str, names: Iterable[str]) -> bool:
    """Whether it mentions a name that is not among `names`."""
    return None in _mentions(text, names)


def _mentions(text: str, names: Iterable[str]) -> list[str | None]:
    longest_first = sorted(names, key=len, reverse=True)
    # An email address is no mention, and `@pat.lee` is not one of `pat`.
    known = "".join(rf"({re.escape(name)})(?![.@+-]?\w)|" for name in longest_first)
    found = re.finditer(rf"(?<![\w.+-])@(?:{known}\w)", text, re.IGNORECASE)
    return [longest_first[match.lastindex - 1] if match.lastindex else None for match in found]
