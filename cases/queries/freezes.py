from django.db.models import QuerySet

from cases.models import Freeze
from core import prepared


def freezes_in_force() -> set[str | None]:
    """The names of the frozen destinations. None among them means all."""
    return set(_frozen())


@prepared.Query
def _frozen() -> QuerySet[Freeze, str | None]:
    return Freeze.objects.filter(lifted_at=None).values_list("destination", flat=True)
