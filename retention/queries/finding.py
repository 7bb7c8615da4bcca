"""Finding content without reading it: by keyed hash, and by its words."""

from collections.abc import Iterator

from django.db.models import BooleanField, F, Func, QuerySet, Value

from core import keys
from retention.models import Lookup, Record
from retention.queries.access import Reader
from retention.rules.words import words_in

MAX_TERMS = 8


def looked_up(purpose: str, *parts: str) -> QuerySet[Lookup]:
    return Lookup.objects.filter(key__in=keys.pseudonyms(purpose, *parts))


def matches_by_word(text: str, reader: Reader) -> Iterator[QuerySet[Record]]:
    """For each word of `text`, the readable records that have a word starting with it."""
    words = words_in(text)[:MAX_TERMS]
    if not words:
        yield Record.objects.none()
    for word in words:
        # A letter or two would begin a large share of all words.
        query = Value(f"{word}:*" if len(word) > 2 else word)
        match = Func(F("search"), query, template="%(expressions)s::tsquery", arg_joiner=" @@ ")
        match.output_field = BooleanField()
        yield reader.readable().filter(match)
