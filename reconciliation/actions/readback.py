"""Asking the destination what became of an attempt."""

from datetime import datetime, timedelta
from uuid import UUID

from cases.actions.evidence import record_look
from cases.actions.settlement import settling
from cases.models import Attempt
from cases.queries import cases
from cases.rules.attempts import Look
from cases.rules.vocabulary import UNSETTLED, Basis, Kind, Sighting
from core import clock
from core.errors import Conflict, RateLimited
from core.models import Actor
from core.rules.roles import WORKERS
from core.transactions import action
from reconciliation.actions import calls
from reconciliation.connectors.base import CannotTell, Seen
from reconciliation.models import Connection
from reconciliation.queries.connections import connection_of, order_for


def read_back(attempt: Attempt, connection: Connection, *, late_by: timedelta | None = None) -> datetime:
    """Look once, record what was seen, and say when the look began."""
    began_at = clock.now()
    try:
        seen = calls.look_for(connection, order_for(attempt))
    except CannotTell as doubt:
        why = {"fault": doubt.fault, "http_status": doubt.status, "explanation": doubt.fault.explanation}
        seen = Seen(Sighting.INCONCLUSIVE, evidence=why)
    _record(attempt.pk, connection, seen, began_at, late_by)
    return began_at


def check_now(*, attempt_id: UUID, by: Actor) -> Attempt:
    """Look at once, in the caller's process, so that it works while the worker is down. It is not a transaction."""
    by.require(*WORKERS)
    cases.load(cases.case_id_of(Attempt, attempt_id), by)
    attempts = Attempt.objects.select_related("case", "revision__destination")
    attempt, now = attempts.get(pk=attempt_id), clock.now()
    connection = connection_of(attempt.revision.destination)
    if (
        connection is None
        or not attempt.revision.destination.reads_back
        or attempt.imported
        or attempt.manual
        or attempt.kind == Kind.READ
    ):
        raise Conflict("No connector can read this back. Look in the destination yourself.", code="no_readback")
    if connection.retry_at and connection.retry_at > now:
        wait = int((connection.retry_at - now).total_seconds()) + 1
        raise RateLimited(f"The destination asked to be left alone. Try again in {wait} seconds.", retry_after=wait)
    # A settled attempt shares its key with any later one, whose effect a look would take for its own.
    if attempt.status_at(now) in UNSETTLED:
        read_back(attempt, connection)
    return attempts.get(pk=attempt_id)


@action
def _record(
    attempt_id: UUID, connection: Connection, seen: Seen, began_at: datetime, late_by: timedelta | None
) -> None:
    with settling(attempt_id, None) as settlement:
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
