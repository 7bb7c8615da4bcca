"""Finding content without reading it: by its case, by keyed hash, and by its words."""

from uuid import UUID

from django.db.models import BooleanField, F, Func, QuerySet, Value

from core import keys
from core.errors import Invalid
from retention.models import Folder, Lookup
from retention.rules.words import terms_in

__all__ = ["case_folder", "having", "looked_up", "terms_in"]


def case_folder(case_id: UUID) -> Folder:
    if folder := Folder.objects.select_related("scope").filter(pk=case_id, kind="case").first():
        return folder
    raise Invalid({"case": "There is no such case. Give a case's identifier."})


def looked_up(purpose: str, *parts: str) -> QuerySet[Lookup]:
    return Lookup.objects.filter(key__in=keys.pseudonyms(purpose, *parts))


def having(term: str, *, by_index: bool = True) -> Func:
    """A filter on records. The index gathers every match before it gives the first."""
    # In a subquery, because the planner takes any prefix that it can see for a common one.
    query = Func(Value(term), template="(SELECT %(expressions)s::tsquery)")
    if by_index:
        return Func(F("search"), query, template="%(expressions)s", arg_joiner=" @@ ", output_field=BooleanField())
    return Func(F("search"), query, function="ts_match_vq", output_field=BooleanField())
