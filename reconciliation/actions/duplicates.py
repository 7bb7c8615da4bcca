"""Dismissing the flag on a write that may have happened twice."""

from uuid import UUID

from cases.actions.settlement import lock_attempt
from cases.models import Attempt
from core.db.transactions import action
from core.errors import Conflict
from core.models import Actor
from core.rules.roles import Role


@action
def dismiss_duplicate_flag(*, attempt_id: UUID, reason: str, by: Actor) -> Attempt:
    """Clear the flag once a person has looked into it. No status changes, and the journal keeps the flag."""
    by.require(Role.REVIEWER)
    with lock_attempt(attempt_id, by) as settlement:
        attempt = settlement.attempt
        if not attempt.possible_duplicate:
            raise Conflict("This is not flagged. Someone may have dismissed it already.", code="not_flagged")
        attempt.possible_duplicate = False
        attempt.save(update_fields=["possible_duplicate"])
        record = settlement.locked.keep_reason(reason, attempt.revision)
        settlement.note("attempt.duplicate_flag_dismissed", record)
        return attempt
