"""The reconciliation job's errands: plan each unsettled attempt's next step, claim one, and run it.

An executor runs one errand at a time, and only a few may be at any one destination. So a slow destination ties up
those few, and the rest go on.
"""

import time
from collections import Counter
from datetime import datetime, timedelta
from uuid import UUID

from cases.actions import turns
from cases.actions.settlement import settling
from cases.models import Attempt
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, Kind
from core import clock, jobs, prepared
from core.transactions import action, lock_names
from reconciliation.actions import readback, sending
from reconciliation.connectors.base import CannotTell
from reconciliation.models import Connection, Errand
from reconciliation.queries import errands
from reconciliation.queries.connections import connector_of
from reconciliation.rules import pacing

BATCH = 200
AT_ONE_DESTINATION = 3
_DROP_SETTLED = """
DELETE FROM reconciliation_errand WHERE (SELECT status FROM cases_attempt WHERE id = attempt_id) <> ALL(%s::text[])
"""
_PLAN = """
INSERT INTO reconciliation_errand (attempt_id, destination_id, due_at, planned_for, looks) VALUES (%s, %s, %s, %s, 0)
ON CONFLICT (attempt_id) DO UPDATE SET due_at = excluded.due_at, planned_for = excluded.planned_for
"""


def run_some() -> int:
    """Errands for about a second, since a round of the job's other steps costs as much as an errand does."""
    done, until = 0, time.monotonic() + 1
    while time.monotonic() < until and run_one():
        done += 1
    return done


def run_one() -> int:
    claimed = _claim()
    if claimed is None:
        return 0
    errand, connection, now = claimed
    [attempt] = errands.attempt_of(errand.pk)
    began_at = None
    if attempt.brokered and not attempt.send_marked_at and attempt.status == AttemptStatus.IN_FLIGHT:
        sending.send(attempt.pk, connection)
    elif connection and _can_look(attempt):
        waited = now - max(filter(None, [errand.due_at, connection.resting_until, connection.retry_at]))
        began_at = readback.read_back(attempt, connection, late_by=waited if waited > pacing.LATE else None)
    _finish(errand, began_at)
    return 1


def mark_overdue() -> int:
    """Hand what could not be settled in time to the case's owner. Looking goes on."""
    return sum(_mark_overdue(*ids) for ids in errands.past_deadline(clock.now()).values_list("pk", "case")[:BATCH])


@action
def _claim() -> tuple[Errand, Connection | None, datetime] | None:
    now = lock_names(["errands"])
    _plan()
    claimed = errands.claimed(now)
    busy = Counter(name for name, _, _ in claimed)
    ailing = {name for name, outages, _ in claimed if outages}

    def full() -> list[str]:
        return [name for name, count in busy.items() if count >= (1 if name in ailing else AT_ONE_DESTINATION)]

    # Sends never take all of a destination's places.
    sends = Counter(name for name, _, is_send in claimed if is_send)
    crowded = [name for name, count in sends.items() if count >= AT_ONE_DESTINATION - 1]
    if (errand := errands.next_free.first(now, full(), crowded)) is None:
        return None
    connection: Connection | None = getattr(errand.destination, "connection", None)
    errand.claimed_until = now + _longest_run(connection)
    prepared.update(errand, ["claimed_until"])
    busy[errand.destination_id] += 1
    if connection and connection.outages:
        ailing.add(errand.destination_id)
    if errands.next_free(now, full(), crowded):
        jobs.wake("reconciliation")
    return errand, connection, now


def _plan() -> None:
    prepared.run(_DROP_SETTLED, [list(UNSETTLED)])
    for attempt in errands.to_plan():
        prepared.run(_PLAN, [attempt.pk, attempt.revision.destination_id, _first_due(attempt), attempt.changed_at])


def _first_due(attempt: Attempt) -> datetime | None:
    if attempt.status == AttemptStatus.DISPUTED:
        return None
    if attempt.status == AttemptStatus.IN_FLIGHT and (attempt.send_marked_at or not attempt.brokered):
        return (attempt.send_marked_at or attempt.dispatched_at) + pacing.SENDERS_GRACE
    # A lapse is written down when a job next runs, and the look has been due since the lapse itself.
    return (attempt.status == AttemptStatus.UNKNOWN and attempt.unknown_since) or attempt.changed_at


def _can_look(attempt: Attempt) -> bool:
    unsettled = attempt.status in UNSETTLED and attempt.status != AttemptStatus.DISPUTED
    return unsettled and attempt.kind == Kind.WRITE and attempt.revision.destination.reads_back


def _longest_run(connection: Connection | None) -> timedelta:
    """When its executor is taken for dead. If it is not, the worst is a second look: a send has its own mark."""
    try:
        seconds = connector_of(connection).settings.timeout_seconds if connection else 0
    except CannotTell:
        seconds = 0
    return timedelta(seconds=seconds + 5)


def _finish(errand: Errand, began_at: datetime | None) -> None:
    [attempt] = errands.attempt_of(errand.pk)
    mine = Errand.objects.filter(pk=errand.pk, claimed_until=errand.claimed_until)
    due_at, looks = None, errand.looks + bool(began_at)
    if _can_look(attempt):
        now = clock.now()
        due_at = _first_due(attempt)
        if began_at:
            due_at = pacing.next_look(looks=looks, began_at=began_at, now=now, quiet_until=attempt.quiet_until())
    # If it was planned afresh while this ran, that plan stands.
    mine.filter(planned_for=errand.planned_for, due_at=errand.due_at).update(due_at=due_at)
    mine.update(looks=looks, claimed_until=None)


@action
def _mark_overdue(attempt_id: UUID, case_id: UUID) -> bool:
    if not turns.claim(case_id):
        return False
    with settling(attempt_id, None) as settlement:
        attempt, now = settlement.attempt, settlement.turn.now
        if attempt.status in UNSETTLED and not attempt.overdue_at:
            # After an outage, the look that could settle it comes first.
            if errands.due(now).filter(pk=attempt_id).exists() or errands.unplanned().filter(pk=attempt_id).exists():
                return False
            attempt.overdue_at = now
            attempt.save(update_fields=["overdue_at"])
            settlement.note("attempt.overdue", looks=attempt.verifications.count())
    return True
