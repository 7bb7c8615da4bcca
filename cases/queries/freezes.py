from cases.models import Freeze


def freezes_in_force() -> set[str | None]:
    """The names of the frozen destinations. None among them means all."""
    return set(Freeze.objects.filter(lifted_at=None).values_list("destination", flat=True))
