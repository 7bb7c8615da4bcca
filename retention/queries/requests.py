"""Privacy requests: what one would do, and what is left of it."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from core.errors import Forbidden, NotFound
from core.models import Actor
from core.rules.roles import Role
from core.rules.types import Reply
from retention.models import Folder, Hold, PrivacyRequest, Record, Subject
from retention.queries import lineage
from retention.queries.obstacles import covered_by, obstacle
from retention.queries.subjects import parse
from retention.rules import spellings
from retention.rules.vocabulary import PAPERS, Obstacle, RequestKind

# The kind of record that lists a case's subjects.
TASK = "task"

WHY_KEPT = {
    Obstacle.HOLD: "A hold covers them. They are destroyed when it is released.",
    Obstacle.UNSETTLED_EFFECT: "An effect that may have happened needs them. They are destroyed when it is settled.",
    Obstacle.LEGAL_DUTY: "Their class is a legal duty. They are destroyed when its period ends.",
    Obstacle.RESTRICTION: "Their subject is restricted. They are destroyed when that is lifted.",
}


def require_desk(by: Actor) -> None:
    """A person's data is in any workflow, so whoever answers for it must be entitled to them all."""
    by.require(Role.PRIVACY)
    if by.workflows:
        raise Forbidden("This reaches every workflow, and you are entitled only to some. Ask an administrator.")


def load(request_id: UUID, by: Actor) -> PrivacyRequest:
    require_desk(by)
    try:
        return PrivacyRequest.objects.select_related("folder").get(pk=request_id)
    except PrivacyRequest.DoesNotExist:
        raise NotFound("There is no such privacy request.") from None


def paper_of(request: PrivacyRequest) -> dict[str, Any]:
    """What the request says, for Casekeep's own rules. It is empty once that has been destroyed."""
    paper = Record.objects.filter(pk__in=lineage.latest_ids([request.record])).first()
    return paper.content if paper and isinstance(paper.content, dict) else {}


def identifiers_in(paper: Mapping[str, Any]) -> list[str]:
    """Those that a request's or a hold's paper names: its `subject`, then its `subjects`."""
    more = paper.get("subjects")
    listed = [paper.get("subject"), *(more if isinstance(more, list) else ())]
    return [each for each in listed if each and isinstance(each, str)]


def identifiers_of(request: PrivacyRequest) -> list[str]:
    """The person's identifiers as they were given. There are none once they have been erased."""
    return identifiers_in(paper_of(request))


def without_papers(records: QuerySet[Record]) -> QuerySet[Record]:
    return records.filter(~Exists(Folder.objects.filter(pk=OuterRef("folder"), kind__in=PAPERS)))


def about(subjects: Sequence[int]) -> QuerySet[Record]:
    """What is still kept about them. Every count of a person's records is of these."""
    return without_papers(Record.objects.filter(subjects__overlap=subjects, destroyed_at=None))


def papers_of(request: PrivacyRequest, subjects: Sequence[int]) -> QuerySet[Record]:
    """The request's own, and those of their other requests and their holds. An erasure destroys these too."""
    folders = Folder.objects.filter(Q(subjects__overlap=subjects) | Q(pk=request.pk), kind__in=PAPERS)
    return Record.objects.filter(folder__in=folders, destroyed_at=None)


def records_about(request: PrivacyRequest) -> QuerySet[Record]:
    """All that is still kept about its subject, apart from the request's own papers."""
    return Record.objects.filter(subjects__overlap=request.subjects, destroyed_at=None).exclude(folder=request.pk)


def parked_mentions(request: PrivacyRequest) -> list[UUID]:
    """Callbacks that name its subject and belong to no case yet, so that nobody could have tagged them."""
    return mentioning(identifiers_of(request), Record.objects.filter(folder__kind="callback", destroyed_at=None))


def mentioning(identifiers: Sequence[str], records: QuerySet[Record]) -> list[UUID]:
    """Those of `records` that surely hold one of these identifiers. It reads each."""
    if not (wanted := [parse(each) for each in identifiers]):
        return []
    read = records.only("body").iterator(100)
    return [each.pk for each in read if any(spellings.is_mentioned(one, each.content) for one in wanted)]


def in_force() -> QuerySet[PrivacyRequest]:
    """Executed restrictions and objections that have not been lifted, and whose subject has not been erased."""
    living = Subject.objects.filter(id__any=OuterRef("subjects"), erased_at=None)
    liftable = PrivacyRequest.objects.filter(kind__in=[RequestKind.RESTRICTION, RequestKind.OBJECTION])
    return liftable.filter(Exists(living), executed_at__isnull=False, lifted_at=None)


def restrictions_in_force() -> QuerySet[PrivacyRequest]:
    """An objection to every use is one."""
    return in_force().filter(purposes=[])


class KeptView(Reply):
    obstacle: Obstacle
    records: int
    papers: int
    """Papers of holds and requests that name the subject, this request's own included."""
    why: str


def kept(records: QuerySet[Record], papers: QuerySet[Record], now: datetime) -> list[KeptView]:
    """Which of these an erasure would have to leave for now."""
    of_records, of_papers = (
        dict(each.annotate(obstacle=obstacle(now)).order_by().values_list("obstacle").annotate(Count("pk")))
        for each in (records, papers)
    )
    return [
        KeptView(obstacle=name, records=of_records.get(name, 0), papers=of_papers.get(name, 0), why=WHY_KEPT[name])
        for name in sorted(of_records | of_papers)
        if name
    ]


def holds_on(*sets: QuerySet[Record]) -> list[UUID]:
    in_force = Hold.objects.filter(released_at=None).order_by("placed_at")
    covers = {hold: covered_by(in_force.filter(pk=hold)) for hold in in_force.values_list("pk", flat=True)}
    return [hold for hold, covered in covers.items() if any(records.filter(covered).exists() for records in sets)]
