"""Work that is for its case's owner."""

from django.db.models import Exists, F, OuterRef, Q

from cases.models import Case
from core.models import Actor
from core.rules.roles import Role


def falls_to(person: Actor) -> Q:
    """They own the row's case, or it has no owner who can review it."""
    return Q(case__owner=person) | ~Q(_owner_can_review())


def _owner_can_review() -> Exists:
    """`standing.can_review`, for the case's owner, as a filter."""
    return Exists(
        Case.objects.filter(
            Q(owner__workflows=[]) | Q(owner__workflows__contains=[F("workflow_id")]),
            Q(owner__purposes=[])
            | Q(folder__purposes=[])
            | Q(owner__purposes__overlap=F("folder__purposes"))
            | Q(owner__roles__contains=[Role.PRIVACY]),
            owner__is_active=True,
            owner__roles__contains=[Role.REVIEWER],
            pk=OuterRef("case"),
        )
    )
