"""Moving an attempt from one status to another, and all that follows from it."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from cases.actions import turns
from cases.actions.turns import Turn, turn_on_locked
from cases.models import Attempt, Case, Proposal
from cases.queries import cases
from cases.queries.lines import slots_of
from cases.rules.attempts import AttemptFacts
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, Basis, Kind, OutcomeStatus, Result
from core import clock, journal, keyring, prepared
from core.errors import NotFound
from core.models import Actor
from core.transactions import action
from retention.actions.folders import pin, unpin
from retention.models import Record

BATCH = 100
_LEAVE_REVIEW = "UPDATE cases_proposal SET review_at = NULL WHERE outcome_id = %s AND review_at IS NOT NULL"


class Settlement:
    """One attempt, with its case and its slot locked."""

    def __init__(self, turn: Turn, attempt: Attempt) -> None:
        self.turn, self.attempt = turn, attempt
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
            accepts=attempt.revision.destination.accepted_bases(self.turn.case.environment),
            is_retry=attempt.number > 1
            and attempt.outcome.attempts.filter(revision=attempt.revision, number__lt=attempt.number).exists(),
            is_obsolete=attempt.kind == Kind.READ and not Proposal.objects.filter(current=attempt.revision_id).exists(),
        )

    def note(self, event: str, record: Record | None = None, **data: Any) -> None:
        self.turn.note(event, about=self.attempt.pk, record=record, outcome=self.attempt.outcome.key, **data)

    def move(self, status: AttemptStatus, *, basis: Basis | None = None) -> None:
        """Also saves whatever else was set on the attempt since this settlement began."""
        attempt, now, was = self.attempt, self.turn.now, self.attempt.status
        if status != was:
            attempt.status, attempt.basis, attempt.changed_at = status, basis or "", now
            attempt.settled_at = None if status in UNSETTLED else now
            if status in (AttemptStatus.UNKNOWN, AttemptStatus.DISPUTED) and not attempt.unknown_since:
                attempt.unknown_since = min(now, attempt.send_by) if was == AttemptStatus.IN_FLIGHT else now
            if AttemptStatus.SUCCEEDED in (was, status):
                self._follow_with_outcome(succeeded=status == AttemptStatus.SUCCEEDED)
            if (was in UNSETTLED) != (status in UNSETTLED) and not attempt.imported:
                self._follow_with_pin(unsettled=status in UNSETTLED)
        self._save()

    def mark_lapse(self) -> bool:
        """Write down a silence past `send_by`, which is already true on read."""
        attempt, now = self.attempt, self.turn.now
        if (status := attempt.status_at(now)) == attempt.status:
            return False
        self.move(status)
        # Nobody did this, whoever's turn it is.
        key = attempt.outcome.key
        journal.append(attempt.case_id, "attempt.lapsed", by=None, at=now, about=attempt.pk, outcome=key, status=status)
        return True

    def _save(self) -> None:
        """Only what changed: PostgreSQL then checks no reference again."""
        values, names = vars(self.attempt), (field.attname for field in Attempt._meta.concrete_fields)
        if changed := [name for name in names if values[name] != self._saved[name]]:
            prepared.update(self.attempt, changed)
            self._saved = dict(values)

    def _follow_with_outcome(self, *, succeeded: bool) -> None:
        attempt, outcome = self.attempt, self.attempt.outcome
        another = any(other != attempt.pk for other in _successes(outcome.pk))
        attempt.possible_duplicate |= succeeded and another
        if outcome.status != OutcomeStatus.DROPPED and not outcome.result_id:
            outcome.status = OutcomeStatus.DONE if succeeded or another else OutcomeStatus.OPEN
            prepared.update(outcome, ["status"])
        if succeeded:
            prepared.run(_LEAVE_REVIEW, [outcome.pk])

    def _follow_with_pin(self, *, unsettled: bool) -> None:
        if unsettled:
            pin(self.attempt.revision.record_id, holder=self.attempt.pk)
        else:
            unpin(holder=self.attempt.pk)


@contextmanager
def settling(attempt_id: UUID, by: Actor | None, *, sender_needs_access: bool = True) -> Iterator[Settlement]:
    found = _lock_case_of.first(attempt_id)
    if found is None:
        raise NotFound(cases.NO_SUCH_CASE)
    case_id, slot, sender_id = found
    is_sender = by is not None and by.pk == sender_id and by.scope in (None, case_id)
    with turn_on_locked(case_id, by, check_access=sender_needs_access or not is_sender) as turn:
        if slot:
            turn.lock_slots(slots_of(_attempt(attempt_id)[0], turn.case) if len(keyring.secrets()) > 1 else [slot])
        [attempt] = _attempt(attempt_id)
        attempt.case = turn.case
        settlement = Settlement(turn, attempt)
        settlement.mark_lapse()
        yield settlement


def free_slot(slots: list[str], *, now: datetime) -> None:
    """With the slot locked, write down any brokered send in it that never started: the unique index cannot tell."""
    for attempt in _never_started(slots, now):
        Settlement(Turn(attempt.case, None, now), attempt).mark_lapse()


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
    if not turns.claim(case_id):
        return False
    with settling(attempt_id, None):
        return True
