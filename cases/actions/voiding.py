"""After a restore: taking away all authority that may have been used since the backup."""

from datetime import UTC, datetime
from uuid import UUID

from django.db.models import F, Max

from cases.actions import freezes
from cases.actions.leases import end_lease
from cases.actions.settlement import settling
from cases.actions.turns import turn_on
from cases.models import Approval, Attempt, Case, Freeze
from cases.rules.vocabulary import AttemptStatus, CaseStatus, Kind, OutcomeStatus
from core.transactions import action
from retention.actions.pauses import pause_expiry

# More leases than one case is given between a backup and its restore.
FENCE_LEAP = 100_000
FENCE_EPOCH = datetime(2025, 1, 1, tzinfo=UTC)


def highest_fence() -> int:
    return int(Case.objects.aggregate(highest=Max("lease_fence", default=0))["highest"])


@action
def after_restore(*, backup_at: datetime, fence_reached: int) -> Freeze:
    """`fence_reached` is the highest in the data that the restore replaced."""
    reason = f"Restored from the backup of {backup_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC. Expiry is paused too."
    freeze = freezes.freeze(reason=reason, by=None)
    pause_expiry(freeze.pk, now=freeze.at)
    # The clock tells two restores of one backup apart, even if the data between them is lost.
    by_clock = int((freeze.at - FENCE_EPOCH).total_seconds())
    Case.objects.update(lease_fence=max(highest_fence() + FENCE_LEAP, fence_reached + 1, by_clock))
    queued = Attempt.objects.filter(status=AttemptStatus.IN_FLIGHT, brokered=True, send_marked_at=None)
    for attempt_id in list(queued.values_list("pk", flat=True)):
        _doubt(attempt_id)
    for case_id in Case.objects.filter(status=CaseStatus.OPEN).values_list("pk", flat=True).iterator():
        _void(case_id)
    return freeze


def _doubt(attempt_id: UUID) -> None:
    """The backup has no mark of its sending, but one may have been made since."""
    Attempt.objects.filter(pk=attempt_id).update(send_marked_at=F("dispatched_at"))
    with settling(attempt_id, None) as settlement:
        settlement.move(AttemptStatus.FAILED if settlement.attempt.kind == Kind.READ else AttemptStatus.UNKNOWN)
        settlement.note("attempt.unqueued", status=settlement.attempt.status)


def _void(case_id: UUID) -> None:
    with turn_on(case_id, None) as turn:
        end_lease(turn)
        approvals = Approval.objects.filter(revision__proposal__case=case_id, ended_at=None)
        approved = turn.case.proposals.filter(current__in=approvals.values("revision"))
        approved.filter(outcome__status=OutcomeStatus.OPEN).update(review_at=turn.now)
        approvals.update(ended_at=turn.now)
        turn.note("case.restored")
