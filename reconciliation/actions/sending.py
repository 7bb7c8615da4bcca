"""Brokered dispatch: Casekeep holds the credential, and sends once however often it is woken."""

import logging
import time
from dataclasses import replace
from uuid import UUID

from cases.actions.evidence import record_report, supported_result
from cases.actions.settlement import Settlement, lock_attempt
from cases.models import Revision
from cases.queries.caps import overruns_with, usage_by
from cases.queries.case_state import CaseState
from cases.rules.attempts import Waiver
from cases.rules.caps import Overrun, Usage
from cases.rules.vocabulary import AttemptStatus, Result
from core.db.transactions import action
from core.outbound import NoReply
from reconciliation.actions import calls
from reconciliation.connectors.base import CannotTell, Order, Sent, not_sent
from reconciliation.models import Connection
from reconciliation.queries.connections import connector_of, order_for
from reconciliation.rules.faults import Fault
from retention.queries.changes import restriction_on

THROTTLED_SECONDS = 2

logger = logging.getLogger(__name__)


def send(attempt_id: UUID, connection: Connection | None) -> None:
    asked_at = time.monotonic()
    permission = _mark_sending(attempt_id, connection)
    if permission is None or connection is None:
        return
    order, seconds_left = permission
    if time.monotonic() - asked_at >= seconds_left:
        sent = Sent(Result.NOT_SENT, error="The time to send ran out.")
    else:
        sent = _transmit(connection, order)
    calls.record_send(connection, replace(sent, result=_record(attempt_id, sent)))


@action
def _mark_sending(attempt_id: UUID, connection: Connection | None) -> tuple[Order, float] | None:
    """Commit the "about to send" mark. Only whoever commits it may send, and from then on no reply means unknown."""
    # A freeze either stops this send, or waits for its mark and lists it as not recalled.
    with lock_attempt(attempt_id, None, to_send=True) as settlement:
        attempt, now = settlement.attempt, settlement.locked.now
        if attempt.status != AttemptStatus.IN_FLIGHT or attempt.send_marked_at:
            return None
        if reason := _reason_to_hold_back(settlement, connection):
            record_report(settlement, Result.NOT_SENT, {"error": reason})
            return None
        attempt.send_marked_at = now
        attempt.save(update_fields=["send_marked_at"])
        settlement.note("attempt.sending")
        return order_for(attempt), (attempt.send_by - now).total_seconds()


def _reason_to_hold_back(settlement: Settlement, connection: Connection | None) -> str | None:
    """Why the send must not start after all, if so. Unlike a worker's permission, it can still be recalled."""
    attempt, locked = settlement.attempt, settlement.locked
    revision = attempt.revision
    if connection is None or not revision.destination.brokered:
        return "Casekeep no longer sends to this destination."
    if restriction_on(revision.record.subjects, lock=True).restricted:
        return "What it would send was restricted or erased."
    # The gate is asked again, as if this attempt had yet to be permitted.
    state = CaseState(locked.case, locked.now, locked.store.restriction, among=revision.proposal_id)
    history, proposal = state.history_and_proposal(revision.proposal_id)
    if proposal.current_id != revision.pk:
        return "Its proposal was replaced."
    history.attempts.remove(attempt)
    state.overruns = {revision.pk: _caps_approved_past(state, revision) if history.approvals else ()}
    ruling, key = state.ruling(), history.outcome.key
    blockers = [*ruling.against_dispatch(key), *(ruling.needs_fresh_read(key) if attempt.postponed_until else ())]
    return " ".join(blocker.message for blocker in blockers) or None


def _caps_approved_past(state: CaseState, revision: Revision) -> tuple[Overrun, ...]:
    """Its dispatch has spent the caps, so none blocks it now. An approval that one asked for must still stand."""
    own = {name: Usage() - usage for name, usage in usage_by(state.case, revision).items()}
    return tuple(each for each in overruns_with(state.case, revision, state.now, own) if not each.blocks)


def _transmit(connection: Connection, order: Order) -> Sent:
    try:
        connector = connector_of(connection)
    except CannotTell as error:
        return not_sent(error)
    try:
        sent = connector.send(order)
    except NoReply as error:
        fault = Fault(error.trouble)
        return Sent(Result.NOT_SENT if error.nothing_sent else Result.NO_RESPONSE, error=fault.explanation, fault=fault)
    except Exception:
        logger.exception("The connector of %s failed.", connection.pk)
        return Sent(Result.NO_RESPONSE, error=Fault.BROKEN.explanation, fault=Fault.BROKEN)
    receipt, error_body = calls.scrubbed(connection, [sent.receipt, sent.error])
    # Being throttled uses no retry, so there must be a pause even if the destination names none.
    pause = sent.retry_after or (THROTTLED_SECONDS if sent.fault == Fault.THROTTLED else None)
    return replace(sent, receipt=receipt, error=error_body, retry_after=pause)


@action
def _record(attempt_id: UUID, sent: Sent) -> Result:
    with lock_attempt(attempt_id, None) as settlement:
        content = {"receipt": sent.receipt, "error": sent.error, "correlation_id": sent.correlation_id}
        settlement.attempt.waiver = _waiver(sent) or ""
        result = supported_result(settlement, sent.result, content)
        record_report(settlement, result, content)
        return result


def _waiver(sent: Sent) -> Waiver | None:
    if sent.result not in (Result.REJECTED, Result.NOT_SENT):
        return None
    if sent.key_spent:
        return Waiver.KEY_SPENT
    return Waiver.THROTTLED if sent.fault == Fault.THROTTLED else None
