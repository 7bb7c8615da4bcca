"""Acting on what a recheck of the gate found: sending what a person approved, and journalling what agents wait for.

A recheck takes no case lock, and runs when somebody only looks at a list, so it leaves these changes to the job.
Each is decided again under the case's lock, and so happens once however many jobs run.
"""

from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import QuerySet

from cases.actions.dispatch import dispatch_approved
from cases.actions.locking import lock_case
from cases.models import GateCheck
from cases.queries import cases
from cases.queries.approved_sends import ApprovedSend, approved_sends, is_to_try
from cases.queries.case_state import CaseState
from cases.queries.readiness import APPROVAL_EXPIRED, newly_expired, readiness_of
from cases.rules.gate import Ruling
from cases.rules.readiness import READY
from cases.rules.vocabulary import CaseStatus
from core import jobs
from core.db import clock
from core.db.transactions import action

BATCH = 50
# If an executor dies in a follow-up, another takes it over after this.
CLAIMED_FOR = timedelta(seconds=30)


def plan(check: GateCheck, state: CaseState, ruling: Ruling, sends: list[ApprovedSend]) -> None:
    """Set, on a check that its caller has locked and will save, whether the case is ready and needs a follow-up."""
    found = readiness_of(state, ruling, sends, check.held)
    check.ready, check.held = found.ready, found.held
    needed = found.reasons or any(map(is_to_try, sends)) or newly_expired(state)
    check.follow_up_at = state.now if needed else None
    if needed:
        jobs.wake("inbox")


def due(now: datetime) -> QuerySet[GateCheck]:
    return GateCheck.objects.filter(follow_up_at__lte=now)


def work_batch() -> int:
    first = due(clock.now()).order_by("follow_up_at").values_list("pk", "follow_up_at")[:BATCH]
    return sum(_follow_up(case_id, due_at) for case_id, due_at in first)


def _follow_up(case_id: UUID, due_at: datetime | None) -> bool:
    check, claimed_until = GateCheck.objects.filter(pk=case_id), clock.now() + CLAIMED_FOR
    if not check.filter(follow_up_at=due_at).update(follow_up_at=claimed_until):
        return False
    if _announce(case_id):
        state = CaseState(*cases.load_unchecked_with_time(case_id))
        for send in approved_sends(state, state.ruling()):
            dispatch_approved(send.proposal.pk)
    # A recheck may have asked for another follow-up meanwhile.
    check.filter(follow_up_at=claimed_until).update(follow_up_at=None)
    return True


@action
def _announce(case_id: UUID) -> bool:
    """Journal expired approvals, and that the case is ready. Returns whether it has anything for Casekeep to send."""
    with lock_case(case_id, None) as locked:
        check = GateCheck.objects.filter(pk=case_id)
        if locked.case.status != CaseStatus.OPEN or (were_held := check.values_list("held", flat=True).first()) is None:
            return False
        state = CaseState(locked.case, locked.now)
        ruling = state.ruling()
        for history, approval in newly_expired(state):
            key, proposal = history.outcome.key, history.proposal
            assert proposal
            number = proposal.current.number
            locked.note(APPROVAL_EXPIRED, about=proposal.pk, outcome=key, revision=number, approval=str(approval.pk))
        sends = list(approved_sends(state, ruling))
        found = readiness_of(state, ruling, sends, were_held)
        if found.reasons:
            locked.note(READY, reasons=found.reasons)
            # After the journal's head, in the order in which `follow_journal` locks them.
            for row in check.select_for_update():
                row.held = [each for each in row.held if each not in found.freed]
                row.save(update_fields=["held"])
        jobs.wake("propagation")
        return any(map(is_to_try, sends))
