"""What keeps a record from being destroyed. Previews and the job that destroys both ask this."""

from datetime import datetime

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Value, When

from retention.models import Hold, Pin, Record, RetentionClass, Sentence, Subject
from retention.rules.vocabulary import ROUTINE, Cause, Obstacle


def covered_by(holds: QuerySet[Hold]) -> Q:
    """A hold also covers its own reason."""
    rows = list(holds.values_list("folder", "case", "retention_class", "subject_keys"))
    subjects = Subject.objects.filter(key__in=[key for row in rows for key in row[3]])
    return (
        Q(folder__in=[folder for row in rows for folder in row[:2] if folder])
        | Q(retention_class__in=[row[2] for row in rows if row[2]])
        | Q(subjects__overlap=list(subjects.values_list("pk", flat=True)))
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


def sentences(*, routine: bool) -> QuerySet[Sentence]:
    return Sentence.objects.filter(cause__in=[cause for cause in Cause if (cause in ROUTINE) == routine])


def freed(now: datetime, *, routine: bool) -> QuerySet[Sentence]:
    """Those whose obstacle has ended by itself. Whoever ends a hold or a restriction frees theirs."""
    unpinned = Q(obstacle=Obstacle.UNSETTLED_EFFECT) & ~Exists(Pin.objects.filter(record=OuterRef("pk")))
    duty_over = Q(record__due_at__lte=now) | Q(record__retention_class__legal_duty=False)
    waiting = sentences(routine=routine).filter(obstacle__in=[Obstacle.UNSETTLED_EFFECT, Obstacle.LEGAL_DUTY])
    return waiting.filter(unpinned | (Q(obstacle=Obstacle.LEGAL_DUTY) & duty_over))


def backlog(now: datetime, *, routine: bool) -> int:
    return sentences(routine=routine).filter(obstacle="").count() + freed(now, routine=routine).count()


def expired(now: datetime) -> QuerySet[Record]:
    """Those not yet sentenced."""
    sentenced = Sentence.objects.filter(record=OuterRef("pk"))
    return Record.objects.filter(~Exists(sentenced), expires_at__lte=now, destroyed_at=None)


def due_for_review(now: datetime) -> QuerySet[Record]:
    reviewed = RetentionClass.objects.filter(action="review").values("code")
    due = Record.objects.filter(retention_class__in=reviewed, due_at__lte=now, destroyed_at=None, sentence=None)
    return due.filter(Q(expires_at=None) | Q(expires_at__gt=now))
