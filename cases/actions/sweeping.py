"""Once content is destroyed, deleting the keyed hashes of it, except those that still prevent harm."""

from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from cases.actions import turns
from cases.actions.decisions import withdraw
from cases.actions.leases import end_lease
from cases.actions.turns import Turn, turn_on
from cases.models import Attempt, Source
from cases.rules.vocabulary import UNSETTLED, AttemptStatus
from core import clock
from core.transactions import action
from retention.models import Lookup, Sweep

BATCH = 100
# For a hash whose end has no date: an unsettled slot, or a refusal in an open case.
LOOK_AGAIN = timedelta(hours=1)


def due(now: datetime) -> QuerySet[Sweep]:
    return Sweep.objects.filter(due_at__lte=now)


def sweep_batch() -> int:
    return sum(map(_sweep, due(clock.now()).values_list("pk", flat=True)[:BATCH]))


@action
def _sweep(case_id: UUID) -> bool:
    if not turns.claim(case_id):
        return False
    with turn_on(case_id, None) as turn:
        sweep = due(turn.now).filter(pk=case_id).select_for_update(skip_locked=True).first()
        if sweep is None:
            return False
        Source.objects.filter(~Exists(Lookup.objects.filter(key=OuterRef("uri"))), uri__in=sweep.keys).delete()
        if turn.store.seal.erased:
            end_lease(turn)
            withdraw(turn, turn.case.proposals.all())
        if kept := [*_sweep_attempts(turn), *_sweep_refusals(turn)]:
            sweep.keys, sweep.kept_for, sweep.due_at = [], sorted({why for why, _ in kept}), min(end for _, end in kept)
            sweep.save()
        else:
            sweep.delete()
        return True


def _sweep_attempts(turn: Turn) -> list[tuple[str, datetime]]:
    kept = []
    for attempt in turn.case.attempts.exclude(slot="").filter(revision__record__destroyed_at__isnull=False):
        window_ends = (attempt.settled_at or turn.now) + attempt.repeat_window
        if attempt.status in UNSETTLED:
            kept.append(("slot", turn.now + LOOK_AGAIN))
        elif attempt.status != AttemptStatus.FAILED and window_ends > turn.now:
            kept.append(("repeat_window", window_ends))
        else:
            Attempt.objects.filter(pk=attempt.pk).update(slot="", identity="")
    return kept


def _sweep_refusals(turn: Turn) -> list[tuple[str, datetime]]:
    kept = []
    for refusal in turn.case.refusals.exclude(key="").filter(revision__record__destroyed_at__isnull=False):
        ends = refusal.expires_at or turn.now + LOOK_AGAIN
        if not refusal.lifted_at and ends > turn.now:
            kept.append(("refusal", ends))
        else:
            refusal.key = ""
            refusal.save(update_fields=["key"])
    return kept
