"""Moving an attempt from one status to another, and all that follows from it."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from cases.actions import caps, freezes, locking, planner
from cases.actions.locking import LockedCase, load_locked_case
from cases.models import Attempt, Case, Proposal
from cases.queries import cases
from cases.queries.outcome_history import slots_of
from cases.rules import money
from cases.rules.attempts import FIRST_RECHECK, AttemptFacts
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, Basis, Kind, OutcomeStatus, Result
from core import journal, keyring
from core.db import clock, prepared
from core.db.transactions import action, share_names
from core.errors import NotFound
from core.models import Actor
from retention.actions.folders import pin, unpin
from retention.models import Record

BATCH = 100


class Settlement:
    """One attempt, with its case and its slot locked."""

    def __init__(self, locked: LockedCase, attempt: Attempt) -> None:
        self.locked, self.attempt = locked, attempt
        self._saved = dict(vars(attempt))

    @property
    def facts(self) -> AttemptFacts:
        attempt = self.attempt
        return AttemptFacts(
            status=AttemptStatus(attempt.status),
            kind=Kind(attempt.kind),
            send_by=attempt.send_by,
            quiet_until=attempt.quiet_until(),
            reported=Result(attempt.reported) if attempt.reported else None,
            has_receipt=attempt.has_receipt,
            settled_at=attempt.settled_at,
            accepts=attempt.revision.destination.accepted_bases(self.locked.case.environment),
            is_retry=attempt.number > 1
            and attempt.outcome.attempts.filter(revision=attempt.revision, number__lt=attempt.number).exists(),
            is_obsolete=attempt.kind == Kind.READ and not Proposal.objects.filter(current=attempt.revision_id).exists(),
        )

    def note(self, event: str, record: Record | None = None, **data: Any) -> None:
        self.locked.note(event, about=self.attempt.pk, record=record, outcome=self.attempt.outcome.key, **data)

    def move(self, status: AttemptStatus, *, basis: Basis | None = None) -> None:
        """Set the attempt's status, and save it with whatever else was set since this settlement began."""
        attempt, now, was = self.attempt, self.locked.now, self.attempt.status
        if status != was:
            attempt.status, attempt.basis, attempt.changed_at = status, basis or "", now
            attempt.settled_at = None if status in UNSETTLED else now
            if status in (AttemptStatus.UNKNOWN, AttemptStatus.DISPUTED) and not attempt.unknown_since:
                attempt.unknown_since = min(now, attempt.send_by) if was == AttemptStatus.IN_FLIGHT else now
            if AttemptStatus.SUCCEEDED in (was, status):
                self._update_outcome(succeeded=status == AttemptStatus.SUCCEEDED)
                self._plan_recheck(succeeded=status == AttemptStatus.SUCCEEDED)
            if (was, status) == (AttemptStatus.IN_FLIGHT, AttemptStatus.FAILED) and not attempt.uses_a_retry:
                self._give_retry_back()
            if (was in UNSETTLED) != (status in UNSETTLED) and not attempt.imported:
                self._update_pin(unsettled=status in UNSETTLED)
        self._save()
        if status != was:
            planner.notify(attempt)

    def book(self, real: money.Sum | None) -> dict[str, str]:
        """Set the amount that really moved, for `move` to save. Returns the event's fields for it, if it changed."""
        attempt = self.attempt
        if real is None or real == (attempt.amount, attempt.currency):
            return {}
        attempt.amount, attempt.currency = real
        return {"amount": money.format_amount(*real), "currency": real.currency}

    def mark_lapse(self) -> bool:
        """Save the status of an attempt that has had no report by `send_by`. Returns whether it had lapsed."""
        attempt, now = self.attempt, self.locked.now
        if (status := attempt.status_at(now)) == attempt.status:
            return False
        self.move(status)
        # The event has no actor, whoever holds the lock.
        key = attempt.outcome.key
        journal.append(attempt.case_id, "attempt.lapsed", by=None, at=now, about=attempt.pk, outcome=key, status=status)
        return True

    def _save(self) -> None:
        """Save only the changed fields, so that PostgreSQL checks no foreign key again."""
        values, names = vars(self.attempt), (field.attname for field in Attempt._meta.concrete_fields)
        if changed := [name for name in names if values[name] != self._saved[name]]:
            prepared.update(self.attempt, changed)
            failure_changed = "status" in changed and AttemptStatus.FAILED in (values["status"], self._saved["status"])
            if failure_changed or "amount" in changed or "currency" in changed:
                caps.follow_attempt(self.attempt)
            self._saved = dict(values)

    def _update_outcome(self, *, succeeded: bool) -> None:
        attempt, outcome = self.attempt, self.attempt.outcome
        another = any(other != attempt.pk for other in _successes(outcome.pk))
        attempt.possible_duplicate |= succeeded and another
        if outcome.status != OutcomeStatus.DROPPED and not outcome.result_id:
            outcome.status = OutcomeStatus.DONE if succeeded or another else OutcomeStatus.OPEN
            prepared.update(outcome, ["status"])

    def _plan_recheck(self, *, succeeded: bool) -> None:
        attempt = self.attempt
        has_key = attempt.kind == Kind.WRITE and not (attempt.imported or attempt.manual)
        wanted = succeeded and has_key and attempt.revision.destination.reads_back
        attempt.recheck_at = self.locked.now + FIRST_RECHECK if wanted else None

    def _give_retry_back(self) -> None:
        """Allow one more attempt, if a person granted retries. Those are counted by attempt number."""
        outcome = self.attempt.outcome
        if outcome.last_attempt_allowed and self.attempt.number <= outcome.last_attempt_allowed:
            outcome.last_attempt_allowed += 1
            prepared.update(outcome, ["last_attempt_allowed"])

    def _update_pin(self, *, unsettled: bool) -> None:
        if unsettled:
            pin(self.attempt.revision.record_id, holder=self.attempt.pk)
        else:
            unpin(holder=self.attempt.pk)


@contextmanager
def lock_attempt(
    attempt_id: UUID, by: Actor | None, *, sender_needs_access: bool = True, to_send: bool = False
) -> Iterator[Settlement]:
    """Lock an attempt's case and slot. `to_send` also holds off new freezes, locking in the same order as dispatch."""
    found = _lock_case_of.first(attempt_id)
    if found is None:
        raise NotFound(cases.NO_SUCH_CASE)
    case_id, slot, sender_id = found
    is_sender = by is not None and by.pk == sender_id and by.scope in (None, case_id)
    check_access = sender_needs_access or not is_sender
    # Only a send is gated.
    with load_locked_case(case_id, by, check_access=check_access, with_policy=to_send) as locked:
        if to_send:
            share_names([freezes.LOCK])
        slots = [slot] if slot else []
        if slot and len(keyring.secrets()) > 1:
            slots = slots_of(_attempt(attempt_id)[0], locked.case)
        with locked.locking_slots(slots) if slots else nullcontext():
            # Read only now: whoever held the slot may have changed it, through `free_slot`.
            [attempt] = _attempt(attempt_id)
        attempt.case = locked.case
        settlement = Settlement(locked, attempt)
        settlement.mark_lapse()
        yield settlement


def free_slot(slots: list[str], *, now: datetime) -> None:
    """Fail the lapsed brokered sends in a locked slot that never started. Until then, the unique index counts them."""
    for attempt in _never_started(slots, now):
        Settlement(LockedCase(attempt.case, None, now), attempt).mark_lapse()


def lapsed(now: datetime) -> QuerySet[Attempt]:
    return Attempt.objects.filter(status=AttemptStatus.IN_FLIGHT, send_by__lte=now)


@prepared.Query
def _lock_case_of(attempt_id: UUID) -> QuerySet[Case, tuple[UUID, str, UUID | None]]:
    found = Case.objects.filter(attempts=attempt_id).select_for_update(of=["self"], no_key=True)
    return found.values_list("pk", "attempts__slot", "attempts__sender")


@prepared.Query
def _attempt(attempt_id: UUID) -> QuerySet[Attempt]:
    related = Attempt.objects.select_related("outcome", "sender", "revision__destination", "revision__record")
    return related.defer("revision__record__search").filter(pk=attempt_id)


@prepared.Query
def _successes(outcome_id: UUID) -> QuerySet[Attempt, UUID]:
    return Attempt.objects.filter(outcome=outcome_id, status=AttemptStatus.SUCCEEDED).values_list("pk", flat=True)


@prepared.Query
def _never_started(slots: list[str], now: datetime) -> QuerySet[Attempt]:
    return lapsed(now).filter(slot__any=slots, brokered=True, send_marked_at=None)


def mark_lapsed() -> int:
    return sum(_mark_lapsed(*ids) for ids in lapsed(clock.now()).values_list("pk", "case")[:BATCH])


@action
def _mark_lapsed(attempt_id: UUID, case_id: UUID) -> bool:
    if not locking.try_lock_case(case_id):
        return False
    with lock_attempt(attempt_id, None):
        return True
