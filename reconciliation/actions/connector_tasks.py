"""Connector tasks: claim an unsettled attempt's next send or readback, and run it.

An executor runs one task at a time, and only a few may be at any one destination. So a slow destination ties up
those few, and the rest go on.
"""

import time
from collections import Counter
from datetime import datetime, timedelta
from uuid import UUID

from cases.actions import locking
from cases.actions.settlement import lock_attempt
from cases.models import Attempt
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, Kind
from core import jobs
from core.db import clock, prepared
from core.db.transactions import action, lock_names
from reconciliation.actions import planning, readback, sending
from reconciliation.connectors.base import CannotTell
from reconciliation.models import Connection, ConnectorTask
from reconciliation.queries import connector_tasks
from reconciliation.queries.connections import connector_of
from reconciliation.rules import pacing

BATCH = 200
MAX_TASKS_PER_DESTINATION = 3


def run_some() -> int:
    """Run tasks for about a second, since a round of the job's other steps costs as much as one task does."""
    done, until = 0, time.monotonic() + 1
    while time.monotonic() < until and run_one():
        done += 1
    return done


def run_one() -> int:
    claimed = _claim()
    if claimed is None:
        return 0
    task, connection, now = claimed
    [attempt] = connector_tasks.attempt_of(task.pk)
    began_at = None
    if planning.is_to_send(attempt):
        readback.look_before_sending(attempt, connection)
        sending.send(attempt.pk, connection)
    elif connection and _can_look(attempt):
        waited = now - max(filter(None, [task.due_at, connection.backoff_until, connection.retry_at]))
        began_at = readback.read_back(attempt, connection, late_by=waited if waited > pacing.LATE else None)
    _finish(task, began_at)
    return 1


def mark_overdue() -> int:
    """Mark attempts that were not settled in time, which puts them before the case's owner. Readbacks go on."""
    overdue = connector_tasks.to_mark_overdue(clock.now()).values_list("pk", "case")[:BATCH]
    return sum(_mark_overdue(attempt_id, case_id) for attempt_id, case_id in overdue)


@action
def _claim() -> tuple[ConnectorTask, Connection | None, datetime] | None:
    # So that two executors cannot both take a destination's last place.
    now = lock_names(["connector tasks"])
    claimed = connector_tasks.claimed(now)
    busy = Counter(name for name, _, _ in claimed)
    with_outages = {name for name, outages, _ in claimed if outages}

    def full() -> list[str]:
        return [name for name, count in busy.items() if name in with_outages or count >= MAX_TASKS_PER_DESTINATION]

    # Sends never take all of a destination's places, so that readbacks still run.
    sends = Counter(name for name, _, is_send in claimed if is_send)
    crowded = [name for name, count in sends.items() if count >= MAX_TASKS_PER_DESTINATION - 1]
    if (task_id := connector_tasks.lock_next_free(now, full(), crowded)) is None:
        return None
    [task] = connector_tasks.with_connection(task_id)
    connection: Connection | None = getattr(task.destination, "connection", None)
    task.claimed_until = now + _claim_duration(connection)
    prepared.update(task, ["claimed_until"])
    busy[task.destination_id] += 1
    if connection and connection.outages:
        with_outages.add(task.destination_id)
    if connector_tasks.lock_next_free(now, full(), crowded):
        jobs.wake("reconciliation")
    return task, connection, now


def _can_look(attempt: Attempt) -> bool:
    unsettled = attempt.status in UNSETTLED and attempt.status != AttemptStatus.DISPUTED
    return unsettled and attempt.kind == Kind.WRITE and attempt.revision.destination.reads_back


def _claim_duration(connection: Connection | None) -> timedelta:
    """How long a claim lasts. If a task outlives it, the worst is a second readback: a send has its own mark."""
    try:
        seconds = connector_of(connection).settings.timeout_seconds if connection else 0
    except CannotTell:
        seconds = 0
    return timedelta(seconds=seconds + 5)


def _finish(task: ConnectorTask, began_at: datetime | None) -> None:
    [attempt] = connector_tasks.attempt_of(task.pk)
    still_claimed = ConnectorTask.objects.filter(pk=task.pk, claimed_until=task.claimed_until)
    due_at, looks = None, task.looks + bool(began_at)
    if _can_look(attempt):
        now = clock.now()
        due_at = planning.first_due(attempt)
        if began_at:
            due_at = pacing.next_look(looks=looks, began_at=began_at, now=now, quiet_until=attempt.quiet_until())
    # If the task was planned again while it ran, keep that plan.
    unchanged = still_claimed.filter(planned_for=task.planned_for, due_at=task.due_at)
    unchanged.update(due_at=due_at, is_send=planning.is_to_send(attempt))
    still_claimed.update(looks=looks, claimed_until=None)


@action
def _mark_overdue(attempt_id: UUID, case_id: UUID) -> bool:
    if not locking.try_lock_case(case_id):
        return False
    with lock_attempt(attempt_id, None) as settlement:
        attempt, now = settlement.attempt, settlement.locked.now
        if attempt.status in UNSETTLED and not attempt.overdue_at:
            if not connector_tasks.to_mark_overdue(now).filter(pk=attempt_id).exists():
                return False
            attempt.overdue_at = now
            attempt.save(update_fields=["overdue_at"])
            settlement.note("attempt.overdue", looks=attempt.verifications.count())
    return True
