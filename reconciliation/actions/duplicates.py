"""Answering the flag on a write that may have happened twice."""

from uuid import UUID

from cases.actions.settlement import settling
from cases.models import Attempt
from core.errors import Conflict
from core.models import Actor
from core.rules.roles import Role
from core.transactions import action


@action
def dismiss_duplicate_flag(*, attempt_id: UUID, reason: str, by: Actor) -> Attempt:
    """A person has looked into it. No status changes, and the journal keeps that it was flagged."""
    by.require(Role.REVIEWER)
    with settling(attempt_id, by) as settlement:
        attempt = settlement.attempt
        if not attempt.possible_duplicate:
            raise Conflict("This is not flagged. Someone may have dismissed it already.", code="not_flagged")
        attempt.possible_duplicate = False
        attempt.save(update_fields=["possible_duplicate"])
        record = settlement.turn.store.keep_evidence("reason", {"reason": reason})
        settlement.note("attempt.duplicate_flag_dismissed", record)
        return attempt
