"""Reading an effect again after it succeeded, where its destination can still fail it, as Stripe can a refund."""

from contextlib import suppress
from datetime import datetime, timedelta
from uuid import UUID

from cases.actions.evidence import record_look
from cases.actions.settlement import lock_attempt
from cases.models import Attempt
from cases.rules.attempts import Look
from cases.rules.vocabulary import AttemptStatus, Basis, Sighting
from core.db import clock
from core.db.transactions import action
from reconciliation.actions import calls
from reconciliation.connectors.base import CannotTell, Seen
from reconciliation.models import Connection
from reconciliation.queries import connector_tasks
from reconciliation.queries.connections import connector_of, order_for
from reconciliation.rules import pacing
from retention.queries.changes import restriction_on

BATCH = 200


def look_at_one() -> int:
    if (claimed := _claim()) is None:
        return 0
    attempt, connection = claimed
    if connection:
        look(attempt, connection)
    return 1


def look(attempt: Attempt, connection: Connection) -> None:
    """Read a success again, and record only a failure. Anything else was weighed when the attempt was settled."""
    if not _is_worth_reading(attempt):
        return
    began_at, order = clock.now(), order_for(attempt)
    with suppress(CannotTell):
        seen = calls.call_and_record(connection, lambda connector: connector.read_back(order))
        if seen.sighting == Sighting.DECLINED:
            _record(attempt.pk, Seen(seen.sighting, seen.observed, calls.scrubbed(connection, seen.evidence)), began_at)


@action
def _claim() -> tuple[Attempt, Connection | None] | None:
    """Claim one attempt, by setting its next `recheck_at`. The connection is None if it needs no readback."""
    now = clock.now()
    due = connector_tasks.successes_to_read(now).select_for_update(of=["self"], no_key=True, skip_locked=True)
    attempt = due.select_related("case", "revision__record", "revision__destination").order_by("recheck_at").first()
    if attempt is None:
        return None
    connection = Connection.objects.filter(destination=attempt.revision.destination_id).first()
    if not (window := _failure_window(connection)):
        same_destination = due.filter(revision__destination=attempt.revision.destination_id)
        Attempt.objects.filter(pk__in=list(same_destination.values_list("pk", flat=True)[:BATCH])).update(
            recheck_at=None
        )
        return attempt, None
    attempt.recheck_at = pacing.next_recheck(since=attempt.settled_at or now, now=now, window=window)
    attempt.save(update_fields=["recheck_at"])
    return attempt, connection


def _failure_window(connection: Connection | None) -> timedelta:
    try:
        return connector_of(connection).may_fail_within if connection else timedelta()
    except CannotTell:
        # Its settings cannot be read for now, and may be entered again.
        return pacing.MAX_RECHECK_WINDOW


def _is_worth_reading(attempt: Attempt) -> bool:
    record = attempt.revision.record
    if record.body is None or record.restricted_at or restriction_on(record.subjects).restricted:
        return False
    # If a person resolved it as a success after it was seen to fail, that decision stays.
    return attempt.basis != Basis.PERSON or not attempt.verifications.filter(sighting=Sighting.DECLINED).exists()


@action
def _record(attempt_id: UUID, seen: Seen, began_at: datetime) -> None:
    with lock_attempt(attempt_id, None) as settlement:
        attempt = settlement.attempt
        if attempt.status == AttemptStatus.SUCCEEDED:
            basis = Basis.SYNTHETIC if attempt.revision.destination.synthetic else Basis.CONNECTOR
            look = Look(basis=basis, sighting=seen.sighting, began_at=began_at)
            record_look(settlement, look, evidence=seen.evidence, observed=seen.observed)
