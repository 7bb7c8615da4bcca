"""Keeping brokered sends waiting while their destination has asked Casekeep to slow down."""

from dataclasses import replace
from datetime import datetime, timedelta
from uuid import UUID

from cases.actions import locking
from cases.actions.evidence import record_report
from cases.actions.settlement import lock_attempt
from cases.queries.case_state import CaseState
from cases.rules import authority
from cases.rules.vocabulary import AttemptStatus, Result
from core.db import clock
from core.db.transactions import action
from reconciliation.queries import connector_tasks

BATCH = 200
_TOO_LONG = "The destination asked Casekeep to wait until after the approval or the case's deadline ends."


def postpone_sends() -> int:
    waiting = connector_tasks.to_postpone(clock.now()).order_by("send_by")
    rows = waiting.values_list("pk", "case", "revision__destination__connection__retry_at")[:BATCH]
    return sum(_postpone(attempt_id, case_id, until) for attempt_id, case_id, until in rows if until)


@action
def _postpone(attempt_id: UUID, case_id: UUID, until: datetime) -> bool:
    """Restart the attempt's time to send from the end of the wait, within the limits that dispatch would set."""
    if not locking.try_lock_case(case_id):
        return False
    with lock_attempt(attempt_id, None) as settlement:
        locked, attempt = settlement.locked, settlement.attempt
        if attempt.status != AttemptStatus.IN_FLIGHT or not attempt.is_unstarted:
            return True
        state = CaseState(locked.case, locked.now)
        proposal = state.proposal_facts(*state.history_and_proposal(attempt.revision.proposal_id))
        if authority.valid_approvals(proposal, locked.now):
            # A cap may be what asked for them, and caps are weighed only before dispatch.
            proposal = replace(proposal, needs_person=True)
        limits = [
            until + timedelta(seconds=attempt.revision.destination.send_seconds),
            authority.approved_until(proposal, locked.now),
            locked.case.deadline,
        ]
        send_by = min(filter(None, limits))
        if send_by <= until:
            record_report(settlement, Result.NOT_SENT, {"error": _TOO_LONG})
            return True
        attempt.settle_by = attempt.settle_by and attempt.settle_by + (send_by - attempt.send_by)
        attempt.send_by, attempt.postponed_until = send_by, until
        attempt.save(update_fields=["send_by", "settle_by", "postponed_until"])
        settlement.note("attempt.postponed", until=until.isoformat())
    return True
