"""Finding content without reading it: by keyed hash, and by its words."""

from django.db.models import BooleanField, F, Func, QuerySet, Value

from core import keys
from retention.models import Lookup
from retention.rules.words import words_in

MAX_TERMS = 8


def looked_up(purpose: str, *parts: str) -> QuerySet[Lookup]:
    return Lookup.objects.filter(key__in=keys.pseudonyms(purpose, *parts))


def terms_in(text: str) -> list[str]:
    """For each word of `text`, a tsquery for the words that start with it."""
    # A letter or two would begin a large share of all words.
    return [f"{word}:*" if len(word) > 2 else word for word in words_in(text)[:MAX_TERMS]]


def having(term: str, *, by_index: bool = True) -> Func:
    """A filter on records. The index gathers every match before it gives the first."""
    # In a subquery, because the planner takes any prefix that it can see for a common one.
    query = Func(Value(term), template="(SELECT %(expressions)s::tsquery)")
    if by_index:
        return Func(F("search"), query, template="%(expressions)s", arg_joiner=" @@ ", output_field=BooleanField())
    return Func(F("search"), query, function="ts_match_vq", output_field=BooleanField())
