"""After a restore: taking away all authority that may have been used since the backup."""

from datetime import UTC, datetime
from uuid import UUID

from django.db.models import F, Max

from cases.actions import freezes
from cases.actions.approvals import withdraw
from cases.actions.leases import end_lease
from cases.actions.locking import lock_case
from cases.actions.settlement import lock_attempt
from cases.models import Attempt, Case, Freeze
from cases.rules import attempts
from cases.rules.vocabulary import AttemptStatus, CaseStatus, Kind
from core.db.transactions import action
from retention.actions.pauses import pause_expiry

# More leases than one case is given between a backup and its restore.
FENCE_INCREMENT = 100_000
FENCE_EPOCH = datetime(2025, 1, 1, tzinfo=UTC)


def highest_fence() -> int:
    return int(Case.objects.aggregate(highest=Max("lease_fence", default=0))["highest"])


@action
def after_restore(*, backup_at: datetime, fence_reached: int) -> Freeze:
    """Freeze dispatch, and end all leases and approvals. `fence_reached` is the highest fence in the replaced data."""
    reason = f"Restored from the backup of {backup_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC. Expiry is paused too."
    freeze = freezes.freeze(reason=reason, by=None)
    pause_expiry(freeze.pk, now=freeze.at)
    # The clock tells two restores of one backup apart, even if the data between them is lost.
    by_clock = int((freeze.at - FENCE_EPOCH).total_seconds())
    Case.objects.update(lease_fence=max(highest_fence() + FENCE_INCREMENT, fence_reached + 1, by_clock))
    queued = Attempt.objects.filter(status=AttemptStatus.IN_FLIGHT, brokered=True, send_marked_at=None)
    for attempt_id in list(queued.values_list("pk", flat=True)):
        _mark_possibly_sent(attempt_id)
    for case_id in Case.objects.filter(status=CaseStatus.OPEN).values_list("pk", flat=True).iterator():
        _void(case_id)
    return freeze


def _mark_possibly_sent(attempt_id: UUID) -> None:
    """Treat a send that was queued in the backup as one that may have been made since."""
    Attempt.objects.filter(pk=attempt_id).update(send_marked_at=F("dispatched_at"))
    with lock_attempt(attempt_id, None) as settlement:
        settlement.move(attempts.after_restore(Kind(settlement.attempt.kind)))
        settlement.note("attempt.unqueued", status=settlement.attempt.status)


def _void(case_id: UUID) -> None:
    with lock_case(case_id, None) as locked:
        end_lease(locked)
        withdraw(locked, locked.case.proposals.all())
        locked.note("case.restored")
