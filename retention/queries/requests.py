"""Privacy requests: what one would do, and what is left of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Count, QuerySet

from core.errors import Forbidden, NotFound
from core.models import Actor
from core.rules.roles import Role
from retention.models import Hold, PrivacyRequest, Record
from retention.queries import lineage
from retention.queries.access import Reader
from retention.queries.finding import having, terms_in
from retention.queries.obstacles import covered_by, obstacle
from retention.rules.vocabulary import Obstacle, RequestKind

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


def records_about(request: PrivacyRequest) -> QuerySet[Record]:
    """All that is still kept about its subject, apart from the request's own papers."""
    return Record.objects.filter(subjects__overlap=request.subjects, destroyed_at=None).exclude(folder=request.pk)


def earlier_versions(request: PrivacyRequest) -> list[UUID]:
    """What an erasure takes in besides: the first version of each record that names its subject only in a later one."""
    if request.kind != RequestKind.ERASURE:
        return []
    first = Record.objects.filter(pk__in=records_about(request).filter(series__isnull=False).values("series"))
    return list(first.exclude(subjects__overlap=request.subjects).values_list("pk", flat=True))


def with_kin(records: QuerySet[Record], request: PrivacyRequest, also: Sequence[UUID] = ()) -> QuerySet[Record]:
    """These, and what else executing the request would take in."""
    if not (also := [*also, *earlier_versions(request)]):
        return records
    added = lineage.kin(records=also).filter(destroyed_at=None)
    return Record.objects.filter(pk__in=records.values("pk").union(added.values("pk")))


@dataclass(frozen=True)
class Kept:
    obstacle: Obstacle
    records: int
    why: str


def kept(records: QuerySet[Record], now: datetime) -> list[Kept]:
    """Which of these an erasure would have to leave for now."""
    counts = records.annotate(obstacle=obstacle(now)).order_by().values_list("obstacle").annotate(Count("pk"))
    return [Kept(Obstacle(name), count, WHY_KEPT[name]) for name, count in sorted(counts) if name]


def holds_on(records: QuerySet[Record]) -> list[Hold]:
    in_force = Hold.objects.filter(released_at=None).order_by("placed_at")
    return [hold for hold in in_force if records.filter(covered_by(in_force.filter(pk=hold.pk))).exists()]


def untagged_matches(request: PrivacyRequest, reader: Reader, text: str | None = None) -> QuerySet[Record]:
    """Untagged records that hold every word of `text`, or of the subject's identifier."""
    identifier = reader.read_many([request.record_id]).text(request.record_id, "subject") or ""
    found = reader.readable().exclude(subjects__overlap=request.subjects).exclude(folder=request.pk)
    terms = terms_in(text or identifier.partition(":")[2] or identifier)
    return found.filter(*map(having, terms)) if terms else found.none()
