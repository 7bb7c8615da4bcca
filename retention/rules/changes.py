"""A change to a record that whoever relied on it must hear of."""

import re
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

from core.rules.jsontext import leaves
from core.rules.names import normal_form

ERASED = "erased"
_WORD = re.compile(r"\d+\.\d+|\w+")


@dataclass(frozen=True, slots=True)
class RecordChange:
    # None if a subject was restricted, which changes all the records about them.
    record: UUID | None
    # The record's status, or `erased`.
    change: str
    at: datetime
    # The latest version, if it was corrected or superseded.
    successor: UUID | None = None


def repeats_replaced(text: Any, *, old: Any, new: Any) -> bool:
    """Whether `text` says something that the `old` content said and the `new` no longer does."""
    said, before, after = _phrases(text), _phrases(old), _phrases(new)
    all_said, all_before, all_after = ("|".join(each) for each in (said, before, after))
    gone = [phrase for phrase in said if phrase in all_before] + [phrase for phrase in before if phrase in all_said]
    return any(phrase not in all_after for phrase in gone)


def _phrases(content: Any) -> list[str]:
    """Each value as its words, with a space at both ends so that one is found in another only whole."""
    values = (str(value) for _, value in leaves(content) if value is not None and not isinstance(value, bool))
    worded = ([_plain(word) for word in _WORD.findall(normal_form(value))] for value in values)
    return list({f" {' '.join(words)} " for words in worded if words})


def _plain(word: str) -> str:
    return f"{Decimal(word).normalize():f}" if "." in word else word
