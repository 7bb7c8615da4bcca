"""Finding spot checks, and who may do them."""

from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from cases.models import Attempt, Revision, SpotCheck
from cases.queries.cases import NO_SUCH_CASE
from cases.queries.ownership import active_reviewers
from cases.rules.vocabulary import AttemptStatus
from core.errors import NotFound
from core.models import Actor
from retention.queries.access import folders_open_to

# There is nothing to check while an effect is being sent, or if it did not happen. A retry is drawn afresh.
COUNTS = ~Q(result="", attempt__status__in=[AttemptStatus.IN_FLIGHT, AttemptStatus.FAILED])


def waiting() -> QuerySet[SpotCheck]:
    return SpotCheck.objects.filter(COUNTS, result="")


def open_to(person: Actor) -> QuerySet[SpotCheck]:
    """The waiting checks of effects that neither this person nor an agent of theirs proposed or sent."""
    proposed = Revision.objects.filter(Revision.written_by(person), proposal=OuterRef("attempt__revision__proposal"))
    sent = Attempt.objects.filter(Q(sender=person) | Q(sender__operator=person), pk=OuterRef("attempt"))
    return waiting().filter(folders_open_to(person, "case__folder"), ~Exists(proposed), ~Exists(sent))


def open_to_nobody(checks: QuerySet[SpotCheck]) -> QuerySet[SpotCheck]:
    unstaffed = checks.filter(result="")
    for reviewer in active_reviewers():
        unstaffed = unstaffed.filter(~Exists(open_to(reviewer).filter(pk=OuterRef("pk"))))
    return unstaffed


def load(check_id: UUID, by: Actor) -> SpotCheck:
    visible = SpotCheck.objects.filter(folders_open_to(by, "case__folder"), pk=check_id)
    if (check := visible.select_related("case", "attempt__revision__by", "reviewer").first()) is None:
        raise NotFound(NO_SUCH_CASE)
    return check
