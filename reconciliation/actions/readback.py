"""Asking the destination what became of an attempt."""

from contextlib import suppress
from datetime import datetime, timedelta
from uuid import UUID

from cases.actions.evidence import record_look
from cases.actions.settlement import lock_attempt
from cases.models import Attempt
from cases.queries import cases
from cases.rules.attempts import Look
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, Basis, Kind, Sighting
from core.db import clock
from core.db.transactions import action
from core.errors import Conflict, RateLimited
from core.models import Actor
from core.rules.roles import WORKERS
from reconciliation.actions import late_failures, proof
from reconciliation.connectors.base import CannotTell, Seen
from reconciliation.models import Connection
from reconciliation.queries.connections import can_read_back, connection_of, connector_of


def read_back(attempt: Attempt, connection: Connection, *, late_by: timedelta | None = None) -> datetime:
    """Read the attempt back once, record the result, and return when the readback began."""
    began_at = clock.now()
    try:
        seen = proof.look_for(attempt, connection)
    except CannotTell as error:
        evidence = {"fault": error.fault, "http_status": error.status, "explanation": error.fault.explanation}
        seen = Seen(Sighting.INCONCLUSIVE, evidence=evidence)
    _record(attempt.pk, connection, seen, began_at, late_by)
    return began_at


def look_before_sending(attempt: Attempt, connection: Connection | None) -> None:
    """Read back before a send, where look-ups go by subject: only a record that appears later can be this one's."""
    if connection and attempt.kind == Kind.WRITE and attempt.revision.destination.reads_back:
        with suppress(CannotTell):
            asked = connector_of(connection).looks_up_by
            if asked and "idempotency_key" not in asked:
                read_back(attempt, connection)


def check_now(*, attempt_id: UUID, by: Actor) -> Attempt:
    """Read back now, in the caller's process, so that it works while the worker is down. It is not a transaction."""
    by.require(*WORKERS)
    cases.load(cases.case_id_of(Attempt, attempt_id), by)
    attempts = Attempt.objects.select_related("case", "revision__destination")
    attempt, now = attempts.get(pk=attempt_id), clock.now()
    connection = connection_of(attempt.revision.destination)
    if connection is None or not can_read_back(attempt):
        raise Conflict("No connector can read this back. Look in the destination yourself.", code="no_readback")
    if connection.retry_at and connection.retry_at > now:
        wait = int((connection.retry_at - now).total_seconds()) + 1
        raise RateLimited(
            f"The destination asked Casekeep to slow down. Try again in {wait} seconds.", retry_after=wait
        )
    # A settled attempt shares its key with any later one, whose effect a look would take for its own.
    if attempt.status_at(now) in UNSETTLED:
        read_back(attempt, connection)
    elif attempt.status == AttemptStatus.SUCCEEDED:
        late_failures.look(attempt, connection)
    return attempts.get(pk=attempt_id)


@action
def _record(
    attempt_id: UUID, connection: Connection, seen: Seen, began_at: datetime, late_by: timedelta | None
) -> None:
    with lock_attempt(attempt_id, None) as settlement:
        attempt = settlement.attempt
        if attempt.status not in UNSETTLED and attempt.outcome.attempts.filter(number__gt=attempt.number).exists():
            return
        look = Look(
            basis=Basis.SYNTHETIC if attempt.revision.destination.synthetic else Basis.CONNECTOR,
            sighting=seen.sighting,
            began_at=began_at,
            proven=Connection.objects.filter(pk=connection.pk, version=connection.version, proven=True).exists(),
            late_by=late_by,
        )
        record_look(settlement, look, evidence=seen.evidence, observed=seen.observed)
