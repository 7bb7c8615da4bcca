"""What keeps a record from being destroyed. Previews and the job that destroys both ask this."""

from datetime import datetime

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Value, When

from core.db import prepared
from retention.models import Hold, PendingDisposal, Pin, Record, RetentionClass, Subject
from retention.queries.dates import unexpired
from retention.queries.subjects import covered_by_keys
from retention.rules.vocabulary import ROUTINE, Cause, Obstacle


def covered_by(holds: QuerySet[Hold]) -> Q:
    """A filter for the records that these holds cover, their own reasons included."""
    rows = list(holds.values_list("folder", "case", "retention_class", "subject_keys"))
    subjects = covered_by_keys([key for row in rows for key in row[3]])
    return (
        Q(folder__in=[folder for row in rows for folder in row[:2] if folder])
        | Q(retention_class__in=[row[2] for row in rows if row[2]])
        | Q(subjects__overlap=subjects)
    )


def obstacle(now: datetime, *, routine: bool = False) -> Case:
    """An expression over records: the first `Obstacle` to each, or an empty string."""
    duties = RetentionClass.objects.filter(legal_duty=True).values("code")
    obstacles = [
        When(covered_by(Hold.objects.filter(released_at=None)), then=Value(Obstacle.HOLD.value)),
        When(Exists(Pin.objects.filter(record=OuterRef("pk"))), then=Value(Obstacle.UNSETTLED_EFFECT.value)),
        When(Q(due_at=None) | Q(due_at__gt=now), retention_class__in=duties, then=Value(Obstacle.LEGAL_DUTY.value)),
    ]
    if routine:
        restricted = Subject.objects.filter(restricted_at__isnull=False, erased_at=None).values_list("pk", flat=True)
        obstacles.append(When(subjects__overlap=list(restricted), then=Value(Obstacle.RESTRICTION.value)))
    return Case(*obstacles, default=Value(""))


def pending_disposals(*, routine: bool) -> QuerySet[PendingDisposal]:
    return PendingDisposal.objects.filter(cause__in=[cause for cause in Cause if (cause in ROUTINE) == routine])


def freed(now: datetime, *, routine: bool) -> QuerySet[PendingDisposal]:
    """Disposals whose obstacle has ended by itself. Ending a hold or a restriction calls `end_obstacle` instead."""
    unpinned = Q(obstacle=Obstacle.UNSETTLED_EFFECT) & ~Exists(Pin.objects.filter(record=OuterRef("pk")))
    duty_over = Q(record__due_at__lte=now) | Q(record__retention_class__legal_duty=False)
    waiting = pending_disposals(routine=routine).filter(obstacle__in=[Obstacle.UNSETTLED_EFFECT, Obstacle.LEGAL_DUTY])
    return waiting.filter(unpinned | (Q(obstacle=Obstacle.LEGAL_DUTY) & duty_over))


def any_pending() -> bool:
    """Usually none is, and asking this costs far less than building the queries for those that are due."""
    return bool(prepared.rows(f"SELECT FROM {PendingDisposal._meta.db_table} LIMIT 1"))


def backlog(now: datetime, *, routine: bool) -> list[QuerySet[PendingDisposal]]:
    if not any_pending():
        return []
    return [pending_disposals(routine=routine).filter(obstacle=""), freed(now, routine=routine)]


def expired(now: datetime) -> QuerySet[Record]:
    """Expired records that are not yet queued for disposal."""
    queued = PendingDisposal.objects.filter(record=OuterRef("pk"))
    return Record.objects.filter(~Exists(queued), expires_at__lte=now, destroyed_at=None)


def due_for_review(now: datetime) -> QuerySet[Record]:
    reviewed = RetentionClass.objects.filter(action="review").values("code")
    due = Record.objects.filter(retention_class__in=reviewed, due_at__lte=now, destroyed_at=None, pending_disposal=None)
    return due.filter(unexpired(now))
