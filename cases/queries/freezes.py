from django.db.models import QuerySet

from cases.models import Destination, Freeze
from cases.queries.spellings import stored_spellings
from core.db import prepared


def freezes_in_force() -> set[str | None]:
    """The names of the frozen destinations. None among them means all.

    Destinations whose names differ only in spelling share their freezes.
    """
    frozen = set(_frozen())
    named = [name for name in frozen if name]
    return frozen.union(stored_spellings(Destination, *named)) if named else frozen


@prepared.Query
def _frozen() -> QuerySet[Freeze, str | None]:
    return Freeze.objects.filter(lifted_at=None).values_list("destination", flat=True)
