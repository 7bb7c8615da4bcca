"""A person settles an attempt that evidence alone cannot."""

import math
from uuid import UUID

from cases.actions.settlement import Settlement, settling
from cases.models import Attempt, Verification
from cases.rules.blockers import TIME, Code
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, Basis, Sighting
from core.errors import Blocked, Conflict
from core.models import Actor
from core.rules.roles import Role
from core.transactions import action

_SIGHTINGS = {
    AttemptStatus.SUCCEEDED: Sighting.FOUND,
    AttemptStatus.FAILED: Sighting.ABSENT,
    AttemptStatus.ABANDONED: Sighting.INCONCLUSIVE,
}


@action
def resolve(*, attempt_id: UUID, status: AttemptStatus, reason: str, by: Actor) -> Attempt:
    by.require(Role.REVIEWER)
    with settling(attempt_id, by) as settlement:
        turn, attempt = settlement.turn, settlement.attempt
        if attempt.status == status:
            return attempt
        _require_resolvable(settlement, status)
        record = turn.store.keep_evidence("verification", {"evidence": reason})
        Verification.objects.create(
            attempt=attempt,
            basis=Basis.PERSON,
            sighting=_SIGHTINGS[status],
            resolution=status,
            looked_at=turn.now,
            by=by,
            at=turn.now,
            record=record,
        )
        settlement.move(status, basis=Basis.PERSON)
        settlement.note("attempt.resolved", record, status=status)
        return attempt


def _require_resolvable(settlement: Settlement, status: AttemptStatus) -> None:
    facts, now, key = settlement.facts, settlement.turn.now, settlement.attempt.outcome.key
    found_after_all = (facts.status, status) == (AttemptStatus.ABANDONED, AttemptStatus.SUCCEEDED)
    if facts.status not in UNSETTLED and not found_after_all:
        detail = f"This attempt is already {facts.status}. If you saw otherwise, verify it, which opens a dispute."
        raise Conflict(detail, code="already_settled")
    # Failing allows another send and abandoning frees the slot, so neither may overtake the send itself.
    if status == AttemptStatus.FAILED:
        code, wait_until = Code.EFFECT_UNKNOWN, facts.quiet_until or facts.send_by
    elif status == AttemptStatus.ABANDONED and facts.status == AttemptStatus.IN_FLIGHT:
        code, wait_until = Code.EFFECT_IN_FLIGHT, facts.send_by
    else:
        return
    if now < wait_until:
        seconds = math.ceil((wait_until - now).total_seconds())
        remedy = f"Look again in {seconds} seconds."
        message = f"The send for “{key}” could still arrive."
        raise Blocked([code.blocker(message, outcome=key, remedy=remedy, cleared_by=TIME, retry_after=seconds)])
