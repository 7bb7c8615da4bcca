"""Recording what a reviewer found."""

from uuid import UUID

from casekeep.dashboard.audits.actions import keep_answers
from casekeep.dashboard.spot_checks import queries
from cases.actions.locking import lock_case
from cases.models import SpotCheck
from cases.queries.cases import case_id_of
from cases.rules.spot_checks import CheckResult
from core import journal
from core.db.transactions import action
from core.errors import Conflict, Forbidden, Invalid
from core.models import Actor
from core.rules.roles import Role


@action
def finish(*, check_id: UUID, result: CheckResult, note: str, by: Actor) -> None:
    """Save the result for good. It changes nothing about the effect."""
    with lock_case(case_id_of(SpotCheck, check_id), by) as locked:
        check = queries.load(check_id, by)
        require_open_to(check, by)
        if result != CheckResult.RIGHT and not note:
            raise Invalid({"note": "Say what was wrong, or what the record lacks."})
        if note:
            check.note = keep_answers(locked, {"note": note})
        check.result, check.reviewer, check.checked_at = result, by, locked.now
        check.save()
        # Not `locked.note`: a check is not work on the case, and must not make an idle case look active.
        journal.append(
            check.case_id,
            "audit.spot_checked",
            by=by,
            at=locked.now,
            about=check.attempt_id,
            record=check.note,
            outcome=check.attempt.outcome.key,
            result=result.value,
        )


def require_open_to(check: SpotCheck, by: Actor) -> None:
    by.require(Role.REVIEWER)
    if check.result:
        raise Conflict(f"{check.reviewer} has already checked this effect.")
    if not queries.waiting().filter(pk=check.pk).exists():
        raise Conflict("This effect failed or is still being sent, so there is nothing to check.")
    if not queries.open_to(by).filter(pk=check.pk).exists():
        raise Forbidden("You, or an agent that you operate, had a part in this effect. Another reviewer must check it.")
