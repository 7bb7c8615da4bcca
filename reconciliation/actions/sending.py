"""Brokered dispatch: Casekeep holds the credential, and sends once however often it is woken."""

import logging
import time
from dataclasses import dataclass
from uuid import UUID

from cases.actions import freezes
from cases.actions.evidence import record_report
from cases.actions.settlement import Settlement, settling
from cases.models import Attempt
from cases.queries.freezes import freezes_in_force
from cases.queries.lines import slots_of
from cases.rules.vocabulary import AttemptStatus, CaseStatus, Result
from core.outbound import NoReply
from core.transactions import action, lock_names
from reconciliation.actions import calls
from reconciliation.connectors.base import CannotTell, Order, Sent, sent_despite
from reconciliation.models import Connection
from reconciliation.queries.connections import connector_of, order_for
from reconciliation.rules.faults import Fault
from retention.queries.changes import seal_on

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Clearance:
    order: Order
    seconds_left: float


def send(attempt_id: UUID, connection: Connection | None) -> None:
    asked_at = time.monotonic()
    clearance = _mark(attempt_id, connection)
    if clearance is None or connection is None:
        return
    if time.monotonic() - asked_at >= clearance.seconds_left:
        sent = Sent(Result.NOT_SENT, error="The time to send ran out.")
    else:
        sent = _transmit(connection, clearance.order)
    _record(attempt_id, sent)
    calls.note_call(connection, sent.fault, retry_after=sent.retry_after)


@action
def _mark(attempt_id: UUID, connection: Connection | None) -> _Clearance | None:
    """Commit "about to send". Whoever does is the only sender, and from then on a silence means unknown."""
    with settling(attempt_id, None) as settlement:
        attempt, now = settlement.attempt, settlement.turn.now
        if attempt.status != AttemptStatus.IN_FLIGHT or attempt.send_marked_at:
            return None
        # A freeze either stops this send, or waits for its mark and lists it as not recalled.
        lock_names([freezes.LOCK], shared=True)
        if reason := _reason_to_hold_back(settlement, connection):
            record_report(settlement, Result.NOT_SENT, {"error": reason})
            return None
        attempt.send_marked_at = now
        attempt.save(update_fields=["send_marked_at"])
        settlement.note("attempt.sending")
        return _Clearance(order_for(attempt), (attempt.send_by - now).total_seconds())


def _reason_to_hold_back(settlement: Settlement, connection: Connection | None) -> str | None:
    """Unlike a worker's permission, a send that Casekeep has not started can still be recalled."""
    attempt, turn = settlement.attempt, settlement.turn
    revision = attempt.revision
    if connection is None or not revision.destination.enabled or not revision.destination.brokered:
        return "The destination was disabled, or is no longer brokered."
    if turn.case.status != CaseStatus.OPEN:
        return "The case was cancelled."
    if (
        revision.record.restricted_at
        or revision.record.replaced_at
        or seal_on(revision.record.subjects, lock=True).restricted
    ):
        return "What it would send was corrected, restricted or erased."
    if {None, revision.destination_id} & freezes_in_force():
        return "Dispatch was frozen."
    withdrawn = revision.approvals.filter(ended_at__gte=attempt.dispatched_at).exists()
    if withdrawn or revision.revoked_at or revision.refusals.filter(at__gte=attempt.dispatched_at).exists():
        return "Its authority was taken back."
    # An earlier attempt can turn out to have happened after this one was permitted.
    rivals = Attempt.objects.filter(slot__in=slots_of(attempt, turn.case), changed_at__gte=attempt.dispatched_at)
    if attempt.slot and rivals.exclude(pk=attempt.pk).exclude(status=AttemptStatus.FAILED).exists():
        return "An earlier attempt for the same subject may have happened after all."
    return None


def _transmit(connection: Connection, order: Order) -> Sent:
    try:
        connector = connector_of(connection)
    except CannotTell as doubt:
        return Sent(Result.NOT_SENT, error=doubt.fault.explanation, fault=doubt.fault)
    try:
        sent = connector.send(order)
    except NoReply as silence:
        return sent_despite(silence)
    except Exception:
        logger.exception("The connector of %s failed.", connection.pk)
        return Sent(Result.NO_RESPONSE, error=Fault.BROKEN.explanation, fault=Fault.BROKEN)
    receipt, error = calls.scrubbed(connection, [sent.receipt, sent.error])
    return Sent(sent.result, receipt, error, sent.correlation_id, sent.fault, sent.retry_after)


@action
def _record(attempt_id: UUID, sent: Sent) -> None:
    with settling(attempt_id, None) as settlement:
        said = {"receipt": sent.receipt, "error": sent.error, "correlation_id": sent.correlation_id}
        record_report(settlement, sent.result, said)
