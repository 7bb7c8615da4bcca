"""What the reconciliation job has to do. Each unsettled attempt at a destination with a connector has a task."""

from datetime import datetime
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from cases.models import Attempt, Case
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, CaseStatus, Kind
from core.db import prepared
from reconciliation.models import Connection, ConnectorTask

PLANNED_AT_ONCE = 200
# The first free send and the first free readback of each destination, and of those the one to run.
_NEXT_FREE = """
SELECT task.attempt_id
FROM cases_destination destination
LEFT JOIN reconciliation_connection health ON health.destination_id = destination.name
CROSS JOIN (VALUES (true), (false)) kind (is_send)
CROSS JOIN LATERAL (
    SELECT attempt_id, due_at FROM reconciliation_errand
    WHERE destination_id = destination.name AND is_send = kind.is_send AND due_at <= %(now)s
      AND (claimed_until IS NULL OR claimed_until <= %(now)s)
    ORDER BY due_at LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED
) task
WHERE destination.name <> ALL(%(full)s::text[])
  AND (health.retry_at IS NULL OR health.retry_at <= %(now)s)
  AND (health.resting_until IS NULL OR health.resting_until <= %(now)s OR kind.is_send)
ORDER BY health.outages > 0, kind.is_send = (destination.name = ANY(%(crowded)s::text[])), task.due_at
LIMIT 1
"""


def unplanned() -> QuerySet[Attempt]:
    """Attempts that have no task, or have changed since theirs was planned."""
    to_look_for = Q(kind=Kind.WRITE, revision__destination__reads_back=True)
    return Attempt.objects.filter(
        to_look_for | Q(brokered=True),
        Q(connector_task=None) | ~Q(connector_task__planned_for=F("changed_at")),
        status__in=UNSETTLED,
        imported=False,
        manual=False,
    )


def due(now: datetime) -> QuerySet[ConnectorTask]:
    """Tasks that are due, claimed or not, except at destinations that are backing off or have asked for a wait."""
    return ConnectorTask.objects.filter(
        Q(destination__connection__retry_at=None) | Q(destination__connection__retry_at__lte=now),
        Q(destination__connection__backoff_until=None)
        | Q(destination__connection__backoff_until__lte=now)
        | Q(is_send=True),
        due_at__lte=now,
    )


@prepared.Query
def to_plan() -> QuerySet[Attempt]:
    locked = unplanned().select_for_update(of=["self"], no_key=True, skip_locked=True)
    return locked.select_related("revision__destination")[:PLANNED_AT_ONCE]


@prepared.Query
def claimed(now: datetime) -> QuerySet[ConnectorTask, tuple[str, int | None, bool]]:
    """For each running task: its destination, that destination's outages in a row, and whether it is a send."""
    rows = ConnectorTask.objects.filter(claimed_until__isnull=False, claimed_until__gt=now)
    return rows.values_list("destination", "destination__connection__outages", "is_send")


def lock_next_free(now: datetime, full: list[str], crowded: list[str]) -> UUID | None:
    """The next of the `due` tasks to claim, at any destination that is not `full`.

    Healthy destinations come first. Then sends, which lapse if they wait, except at `crowded` destinations, where
    sends would otherwise leave no room for readbacks.
    """
    found = prepared.rows(_NEXT_FREE, {"now": now, "full": full, "crowded": crowded})
    return found[0][0] if found else None


@prepared.Query
def with_connection(task_id: UUID) -> QuerySet[ConnectorTask]:
    return ConnectorTask.objects.select_related("destination__connection").filter(pk=task_id)


@prepared.Query
def attempt_of(task_id: UUID) -> QuerySet[Attempt]:
    return Attempt.objects.select_related("case", "revision__destination").filter(pk=task_id)


def next_look(attempt: Attempt, now: datetime) -> datetime | None:
    """When the job will next look for it, if it will. With no plan yet, that is as soon as the job runs."""
    in_doubt = attempt.status_at(now) in (AttemptStatus.ACKNOWLEDGED, AttemptStatus.UNKNOWN)
    if not in_doubt or attempt.imported or attempt.manual or not attempt.revision.destination.reads_back:
        return None
    tasks = ConnectorTask.objects.filter(attempt=attempt, planned_for=attempt.changed_at)
    planned = tasks.values_list("due_at", flat=True)
    waits = Connection.objects.filter(pk=attempt.revision.destination_id).values_list("backoff_until", "retry_at")
    return max(filter(None, [attempt.changed_at, planned.first(), *(waits.first() or ())]))


def to_postpone(now: datetime) -> QuerySet[Attempt]:
    """Brokered sends that have not started, and have not been postponed for their destination's Retry-After."""
    retry_at = "revision__destination__connection__retry_at"
    unstarted = Attempt.objects.filter(status=AttemptStatus.IN_FLIGHT, brokered=True, send_marked_at=None)
    not_postponed = Q(postponed_until=None) | Q(postponed_until__lt=F(retry_at))
    return unstarted.filter(not_postponed, Q(**{f"{retry_at}__gt": now}), send_by__gt=now)


def successes_to_read(now: datetime) -> QuerySet[Attempt]:
    """Successes that are due to be read again, except at destinations that must not be called yet."""
    waiting = Connection.objects.filter(Q(retry_at__gt=now) | Q(backoff_until__gt=now))
    return Attempt.objects.filter(recheck_at__lte=now).exclude(revision__destination__in=waiting.values("destination"))


def past_deadline(now: datetime) -> QuerySet[Attempt]:
    """Unsettled attempts that are past their deadline, and not yet marked overdue."""
    return Attempt.objects.filter(status__in=UNSETTLED, settle_by__lte=now, overdue_at=None)


def to_mark_overdue(now: datetime) -> QuerySet[Attempt]:
    """Those of `past_deadline` with no readback waiting. After an outage, the one that could settle it runs first."""
    is_due, is_unplanned = (Exists(rows.filter(pk=OuterRef("pk"))) for rows in (due(now), unplanned()))
    return past_deadline(now).filter(~is_due, ~is_unplanned)


def sources_due(now: datetime) -> QuerySet[Case]:
    any_reader = Exists(Connection.objects.exclude(source_prefix=""))
    return Case.objects.filter(any_reader, status=CaseStatus.OPEN, sources_due_at__lte=now)
