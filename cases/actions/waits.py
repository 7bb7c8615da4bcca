"""Waiting for something outside a case, such as a provider's update."""

from datetime import datetime, timedelta
from uuid import UUID

from cases.actions.leases import use_lease
from cases.actions.locking import LockedCase, lock_case
from cases.models import Wait
from cases.queries.cases import case_id_of
from cases.queries.sources import fields_of
from cases.rules.vocabulary import OutcomeStatus
from core.db.transactions import action
from core.errors import Forbidden, Invalid
from core.models import Actor
from core.rules.roles import WORKERS

MAX_OPEN_WAITS = 20
MAX_WAIT = timedelta(days=366)


@action
def start_wait(
    *, case_id: UUID, lease: str, description: str, until: datetime, by: Actor, outcome: str | None = None
) -> tuple[Wait, bool]:
    """The wait, and whether it is new. An open one with the same description and outcome takes the new time."""
    with lock_case(case_id, by) as locked:
        use_lease(locked, lease)
        waits = list(locked.case.waits.filter(ended_at=None).select_related("record"))
        alike = (each for each in waits if each.outcome == (outcome or ""))
        known = next((each for each in alike if fields_of(each.record).get("description") == description), None)
        if known and known.until == until:
            return known, False
        locked.require_future(until, field="until")
        if until > locked.now + MAX_WAIT:
            raise Invalid({"until": f"A wait lasts at most {MAX_WAIT.days} days. Give an earlier time."})
        if known:
            _require_may_change(known, by)
            known.until = until
            known.save(update_fields=["until"])
            locked.note("wait.moved", about=known.pk, until=until.isoformat(), outcome=outcome)
            return known, False
        if outcome and not locked.case.outcomes.filter(key=outcome).exclude(status=OutcomeStatus.DROPPED).exists():
            raise Invalid({"outcome": "This case has no outcome with that key. Add it first, or leave this out."})
        if len(waits) >= MAX_OPEN_WAITS:
            raise Invalid({"description": f"A case has at most {MAX_OPEN_WAITS} waits at a time. End one first."})
        record = locked.store.write("wait", {"description": description})
        wait = Wait.objects.create(
            case=locked.case, outcome=outcome or "", record=record, by=by, at=locked.now, until=until
        )
        locked.note("wait.started", about=wait.pk, record=record, until=until.isoformat(), outcome=outcome)
        return wait, True


@action
def end_wait(*, wait_id: UUID, by: Actor, note: str | None = None) -> Wait:
    """End a wait, with no lease: whoever hears the news need not be working on the case. The first ending stands."""
    by.require(*WORKERS)
    with lock_case(case_id_of(Wait, wait_id), by) as locked:
        wait = Wait.objects.get(pk=wait_id)
        if wait.ended_at is None:
            _require_may_change(wait, by)
            wait.ended_at, wait.ended_by = locked.now, by
            wait.note = locked.store.keep_evidence("wait_note", {"note": note}) if note else None
            wait.save(update_fields=["ended_at", "ended_by", "note"])
            locked.note("wait.ended", about=wait.pk, record=wait.note, outcome=wait.outcome or None)
        return wait


def end_waits(locked: LockedCase) -> None:
    """End the waits of a case that is ending. Reopening it brings none back."""
    locked.case.waits.filter(ended_at=None).update(ended_at=locked.now)


def _require_may_change(wait: Wait, by: Actor) -> None:
    if by.is_agent and wait.by and not wait.by.is_agent:
        raise Forbidden(f"{wait.by.name} started this wait. Ask a reviewer to end it, or to change its time.")
