"""Keeping a connector task for each unsettled attempt that Casekeep is to send or look for."""

from datetime import datetime

from cases.models import Attempt
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, Kind
from core.db import prepared
from core.db.transactions import action
from reconciliation.queries import connector_tasks
from reconciliation.rules import pacing

BATCH = 200
_PLAN = """
INSERT INTO reconciliation_errand (attempt_id, destination_id, is_send, due_at, planned_for, looks)
VALUES (%s, %s, %s, %s, %s, 0)
ON CONFLICT (attempt_id) DO UPDATE
SET is_send = excluded.is_send, due_at = excluded.due_at, planned_for = excluded.planned_for
"""
_DROP = "DELETE FROM reconciliation_errand WHERE attempt_id = %s"
_DROP_SETTLED = """
DELETE FROM reconciliation_errand WHERE attempt_id = ANY(ARRAY(
    SELECT attempt_id FROM reconciliation_errand
    WHERE (SELECT status FROM cases_attempt WHERE id = attempt_id) <> ALL(%s::text[]) LIMIT %s FOR UPDATE SKIP LOCKED
))
"""


def plan(attempt: Attempt) -> None:
    """Write the attempt's task, or drop it, in the transaction that changed the attempt."""
    if attempt.imported or attempt.manual:
        return
    if not (attempt.brokered or (attempt.kind == Kind.WRITE and attempt.revision.destination.reads_back)):
        return
    if attempt.status in UNSETTLED:
        destination = attempt.revision.destination_id
        prepared.run(_PLAN, [attempt.pk, destination, is_to_send(attempt), first_due(attempt), attempt.changed_at])
    else:
        prepared.run(_DROP, [attempt.pk])


@action
def repair() -> int:
    """Mend the tasks that `plan` has not kept, as after an upgrade, or when a connector comes or goes.

    It reads every unsettled attempt, so it is run seldom.
    """
    unplanned = connector_tasks.to_plan()
    for attempt in unplanned:
        plan(attempt)
    return len(unplanned) + prepared.run(_DROP_SETTLED, [list(UNSETTLED), BATCH])


def is_to_send(attempt: Attempt) -> bool:
    return attempt.is_unstarted and attempt.status == AttemptStatus.IN_FLIGHT


def first_due(attempt: Attempt) -> datetime | None:
    if attempt.status == AttemptStatus.DISPUTED:
        return None
    if attempt.status == AttemptStatus.IN_FLIGHT and not attempt.is_unstarted:
        return (attempt.send_marked_at or attempt.dispatched_at) + pacing.SENDERS_GRACE
    # A lapse is written down when a job next runs, and the look has been due since the lapse itself.
    return (attempt.status == AttemptStatus.UNKNOWN and attempt.unknown_since) or attempt.changed_at
