"""Taking an ended case up again. No approval, lease or token comes back."""

from uuid import UUID

from cases.actions.locking import LockedCase, lock_case
from cases.models import Case
from cases.queries.idle import was_closed_as_idle
from cases.rules.vocabulary import CaseStatus, Origin
from core.db.transactions import action
from core.errors import Conflict
from core.models import Actor
from core.rules.roles import Role
from retention.actions.folders import set_closed
from retention.models import Record


@action
def reopen(*, case_id: UUID, reason: str, by: Actor) -> Case:
    by.require(Role.REVIEWER)
    with lock_case(case_id, by) as locked:
        case = locked.case
        if case.status == CaseStatus.OPEN:
            return case
        if case.origin == Origin.TRANSCRIPT:
            raise Conflict("This case is imported history. Open a new case to do more.", code="imported")
        _reopen(locked, locked.store.write("reason", {"reason": reason}))
        return case


def reopen_if_idle(locked: LockedCase) -> None:
    """Reopen a thread's case if it was closed only for being idle. What anyone chose to end stays ended."""
    if was_closed_as_idle(locked.case) and not locked.store.restriction.restricted:
        _reopen(locked, None)


def _reopen(locked: LockedCase, reason: Record | None) -> None:
    case = locked.case
    locked.revise(status=CaseStatus.OPEN, ended_at=None, ending=None)
    set_closed(case.folder, None, now=locked.now)
    case.refusals.filter(follows_case=True, expires_at__gt=locked.now).update(expires_at=None)
    locked.note("case.reopened", record=reason)
