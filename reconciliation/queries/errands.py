"""What is due. Each unsettled attempt at a destination with a connector is an errand."""

from datetime import datetime
from uuid import UUID

from django.db.models import F, Q, QuerySet

from cases.models import Attempt, Case
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, CaseStatus, Kind
from core import prepared
from reconciliation.models import Connection, Errand

PLANNED_AT_ONCE = 200
IS_SEND = Q(attempt__brokered=True, attempt__send_marked_at__isnull=True)


def unplanned() -> QuerySet[Attempt]:
    """Attempts that are new, or have news, since their errands were planned."""
    to_look_for = Q(kind=Kind.WRITE, revision__destination__reads_back=True)
    return Attempt.objects.filter(
        to_look_for | Q(brokered=True),
        Q(errand=None) | ~Q(errand__planned_for=F("changed_at")),
        status__in=UNSETTLED,
        imported=False,
        manual=False,
    )


def due(now: datetime) -> QuerySet[Errand]:
    """It includes those that an executor has claimed, and leaves out those whose destination must be left alone."""
    connection = "destination__connection"
    return Errand.objects.filter(
        Q(**{f"{connection}__retry_at": None}) | Q(**{f"{connection}__retry_at__lte": now}),
        Q(**{f"{connection}__resting_until": None}) | Q(**{f"{connection}__resting_until__lte": now}) | IS_SEND,
        due_at__lte=now,
        attempt__status__in=UNSETTLED,
    )


@prepared.Query
def to_plan() -> QuerySet[Attempt]:
    return unplanned().select_related("revision")[:PLANNED_AT_ONCE]


@prepared.Query
def claimed(now: datetime) -> QuerySet[Errand, tuple[str, int | None, bool]]:
    """For each errand under way: its destination, that one's outages in a row, and whether it is a send."""
    rows = Errand.objects.annotate(is_send=Q(attempt__brokered=True, attempt__status=AttemptStatus.IN_FLIGHT))
    return rows.filter(claimed_until__gt=now).values_list("destination", "destination__connection__outages", "is_send")


@prepared.Query
def next_free(now: datetime, full: list[str], crowded: list[str]) -> QuerySet[Errand]:
    """Healthy destinations first. Then sends, which lapse if they wait, except where they have crowded out looks."""
    free = due(now).filter(Q(claimed_until=None) | Q(claimed_until__lte=now)).exclude(destination__any=full)
    is_crowded = Q(destination__any=crowded)
    first = Q(IS_SEND, ~is_crowded) | Q(~IS_SEND, is_crowded)
    ranked = free.annotate(ailing=Q(destination__connection__outages__gt=0), goes_first=first)
    return ranked.select_related("destination__connection").order_by("ailing", "-goes_first", "due_at")[:1]


@prepared.Query
def attempt_of(errand_id: UUID) -> QuerySet[Attempt]:
    return Attempt.objects.select_related("case", "revision__destination").filter(pk=errand_id)


def next_look(attempt: Attempt, now: datetime) -> datetime | None:
    """When the job will next look for it, if it will. With no plan yet, that is as soon as the job runs."""
    in_doubt = attempt.status_at(now) in (AttemptStatus.ACKNOWLEDGED, AttemptStatus.UNKNOWN)
    if not in_doubt or attempt.imported or attempt.manual or not attempt.revision.destination.reads_back:
        return None
    planned = Errand.objects.filter(attempt=attempt, planned_for=attempt.changed_at).values_list("due_at", flat=True)
    waits = Connection.objects.filter(pk=attempt.revision.destination_id).values_list("resting_until", "retry_at")
    return max(filter(None, [attempt.changed_at, planned.first(), *(waits.first() or ())]))


def backlog(now: datetime) -> int:
    return unplanned().count() + due(now).count()


def past_deadline(now: datetime) -> QuerySet[Attempt]:
    """Unsettled attempts that nobody has yet been told are overdue."""
    return Attempt.objects.filter(status__in=UNSETTLED, settle_by__lte=now, overdue_at=None)


def sources_due(now: datetime) -> QuerySet[Case]:
    if not Connection.objects.exclude(source_prefix="").exists():
        return Case.objects.none()
    return Case.objects.filter(status=CaseStatus.OPEN, sources_due_at__lte=now)
