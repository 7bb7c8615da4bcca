"""Patterns of action names: `*` stands for any run of characters, and `?` for any one."""

from fnmatch import fnmatchcase
from functools import lru_cache

from core.rules.names import normal_form, normalise


@lru_cache(maxsize=8192)
def matches(pattern: str, action: str) -> bool:
    """Whether any spelling of the action matches. Use it only to block or to count."""
    return matches_as_spelled(pattern, action) or _glob(normal_form(pattern), normal_form(action))


def matches_as_spelled(pattern: str, action: str) -> bool:
    """Whether the action matches, letter case aside."""
    return _glob(normalise(pattern), normalise(action))


def _glob(pattern: str, text: str) -> bool:
    return fnmatchcase(text, pattern.replace("[", "[[]"))
