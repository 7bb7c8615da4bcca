"""Once content is destroyed, deleting the keyed hashes of it, except those that still prevent harm."""

from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Max, QuerySet

from cases.actions import caps
from cases.actions.approvals import withdraw
from cases.actions.leases import end_lease
from cases.actions.locking import LockedCase, load_locked_case, try_lock_case
from cases.actions.sources import forget_uncited
from cases.models import Attempt, CapCharge, Revision
from cases.rules.vocabulary import UNSETTLED, AttemptStatus
from core.db import clock
from core.db.transactions import action
from retention.models import PendingHashCleanup

BATCH = 100
# For a hash whose end has no date: an unsettled slot, or a refusal in an open case.
RECHECK_INTERVAL = timedelta(hours=1)


def due(now: datetime) -> QuerySet[PendingHashCleanup]:
    return PendingHashCleanup.objects.filter(due_at__lte=now)


def clean_up_batch() -> int:
    return sum(map(_clean_up, due(clock.now()).values_list("pk", flat=True)[:BATCH]))


@action
def _clean_up(case_id: UUID) -> bool:
    if not try_lock_case(case_id):
        return False
    with load_locked_case(case_id, None) as locked:
        cleanup = due(locked.now).filter(pk=case_id).select_for_update(skip_locked=True).first()
        if cleanup is None:
            return False
        forget_uncited(cleanup.keys, now=locked.now)
        destroyed = Revision.objects.filter(proposal__case=case_id, record__destroyed_at__isnull=False)
        destroyed.exclude(refusal_key="").update(refusal_key="")
        if locked.store.restriction.erased:
            end_lease(locked)
            withdraw(locked, locked.case.proposals.all())
        if kept := [*_clean_attempts(locked), *_clean_refusals(locked), *_kept_for_caps(locked)]:
            cleanup.keys, cleanup.kept_for, cleanup.due_at = (
                [],
                sorted({why for why, _ in kept}),
                min(end for _, end in kept),
            )
            cleanup.save()
        else:
            cleanup.delete()
        return True


def _clean_attempts(locked: LockedCase) -> list[tuple[str, datetime]]:
    kept = []
    for attempt in locked.case.attempts.exclude(slot="").filter(revision__record__destroyed_at__isnull=False):
        window_ends = (attempt.settled_at or locked.now) + attempt.repeat_window
        if attempt.status in UNSETTLED:
            kept.append(("slot", locked.now + RECHECK_INTERVAL))
        elif attempt.status != AttemptStatus.FAILED and window_ends > locked.now:
            kept.append(("repeat_window", window_ends))
        else:
            Attempt.objects.filter(pk=attempt.pk).update(slot="", identity="", lowered_from=[])
    return kept


def _clean_refusals(locked: LockedCase) -> list[tuple[str, datetime]]:
    kept = []
    for refusal in locked.case.refusals.exclude(key="").filter(revision__record__destroyed_at__isnull=False):
        ends = refusal.expires_at or locked.now + RECHECK_INTERVAL
        if not refusal.lifted_at and ends > locked.now:
            kept.append(("refusal", ends))
        else:
            refusal.key = ""
            refusal.save(update_fields=["key"])
    return kept


def _kept_for_caps(locked: LockedCase) -> list[tuple[str, datetime]]:
    """A cap's charges outlast an erasure. `caps.drop_ended_charges` deletes each when its window ends."""
    charges = CapCharge.objects.filter(
        attempt__case=locked.case,
        attempt__revision__record__destroyed_at__isnull=False,
        per__in=["subject", "data_subject"],
        ends_at__gt=locked.now,
    )
    end = charges.aggregate(end=Max("ends_at"))["end"]
    return [(caps.KEPT_FOR, end)] if end else []
