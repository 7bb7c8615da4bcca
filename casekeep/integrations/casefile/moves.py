"""Confirming that a case which came from a file has stopped at the installation it came from."""

from uuid import UUID

from cases.actions.locking import lock_case
from cases.models import Case
from core.db.transactions import action
from core.models import Actor
from core.rules.roles import Role


@action
def confirm_move(*, case_id: UUID, reason: str, by: Actor) -> Case:
    """Until then the gate lets nothing be sent, since neither installation knows what the other sends."""
    by.require(Role.REVIEWER)
    with lock_case(case_id, by) as locked:
        if locked.case.move_unconfirmed:
            locked.revise(move_unconfirmed=False)
            locked.note("case.move_confirmed", record=locked.store.keep_evidence("reason", {"reason": reason}))
        return locked.case
