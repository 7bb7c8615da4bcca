"""A case's outcomes. Adding one grants no authority."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from cases.actions.approvals import withdraw
from cases.actions.leases import use_lease
from cases.actions.locking import LockedCase, lock_case
from cases.models import Attempt, Outcome, Proposal
from cases.queries.case_state import CaseState
from cases.queries.outcomes import ask_for_count, next_position, outcomes_of
from cases.queries.sources import fields_of
from cases.rules import blockers, outcome_blockers
from cases.rules.inputs import MAX_OUTCOMES, NewOutcome, check_order
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, Kind, OutcomeStatus
from core.db import prepared
from core.db.transactions import action
from core.errors import Blocked, Invalid, NotFound
from core.models import Actor
from retention.models import Record
from retention.queries.access import Reader


@action
def add_outcome(*, case_id: UUID, lease: str, asked: NewOutcome, by: Actor) -> tuple[Outcome, bool]:
    """The outcome, and whether it is new. A dropped one stays dropped."""
    with lock_case(case_id, by) as locked:
        use_lease(locked, lease)
        if known := locked.case.outcomes.filter(key=asked.key).first():
            return known, False
        position = next_position(locked.case, ask_for_count(case_id)(), field="key")
        if asked.after:
            # Nothing comes after a new outcome yet, so the only loop that it can make is with itself.
            named = locked.case.outcomes.filter(key__in=asked.after).exclude(status=OutcomeStatus.DROPPED)
            live: dict[str, list[str]] = {key: [] for key in named.values_list("key", flat=True)}
            check_order({**live, asked.key: asked.after}, field="after")
        locked.revise()
        return create_outcome(locked, asked, position=position, field=""), True


@action
def complete_outcome(*, case_id: UUID, key: str, lease: str, result: Any, by: Actor) -> Outcome:
    """Finish an outcome that needed no write. One that did is finished only by a verification."""
    with lock_case(case_id, by) as locked:
        use_lease(locked, lease)
        state = CaseState(locked.case, locked.now, among=key)
        if (history := state.history_for_key(key)) is None:
            raise NotFound("This case has no outcome with that key.")
        outcome = history.outcome
        if history.proposal and any(
            _is_write(locked, each.action, each.rule.kind) for each in history.proposal.revisions.all()
        ):
            raise Invalid({"key": "A write was proposed for this outcome. Dispatch it and verify it instead."})
        if outcome.status == OutcomeStatus.DONE:
            return outcome
        ruling = state.ruling()
        if stopping := [*outcome_blockers.finished(ruling.outcome(key)), *ruling.stopping(key)]:
            raise Blocked(stopping)
        outcome.status, outcome.result = OutcomeStatus.DONE, locked.store.write("result", {"result": result})
        outcome.save(update_fields=["status", "result"])
        locked.note("outcome.completed", about=outcome.pk, record=outcome.result, outcome=key)
        return outcome


def set_outcomes(locked: LockedCase, asked: Sequence[NewOutcome]) -> None:
    """Make `asked` the whole list. Those that are done stay as they are, whether or not they are in it."""
    known = {outcome.key: outcome for outcome in _with_records(locked.case.pk)}
    order = {each.key: each.after for each in asked}
    if len(order) < len(asked):
        raise Invalid({"outcomes": "Two outcomes have the same key. Give each its own."})
    if order.keys() - known.keys() and len(known.keys() | order.keys()) > MAX_OUTCOMES:
        raise Invalid({"outcomes": f"A case holds at most {MAX_OUTCOMES} outcomes. Open another case."})
    done: dict[str, list[str]] = {key: [] for key, each in known.items() if each.status == OutcomeStatus.DONE}
    check_order(done | order, field="outcomes")
    # A long thread is read in part, and nobody drops what they could not see.
    shown = known.values() if len(known) <= MAX_OUTCOMES else outcomes_of(locked.case)
    dropped = [each for each in shown if each.key not in order and each.status == OutcomeStatus.OPEN]
    for index, each in enumerate(asked):
        if each.key in known:
            _update(locked, known[each.key], each, field=f"outcomes.{index}")
        else:
            known[each.key] = create_outcome(locked, each, position=len(known), field=f"outcomes.{index}")
    for outcome in dropped:
        _drop(locked, outcome)


@prepared.Query
def _with_records(case_id: UUID) -> QuerySet[Outcome]:
    return Outcome.objects.filter(case=case_id).select_related("record").defer("record__search")


def _is_write(locked: LockedCase, action_name: str, kind_then: Kind) -> bool:
    return Kind.WRITE in (kind_then, locked.case.workflow.policy.rule_for(action_name).kind)


def _describe(locked: LockedCase, asked: NewOutcome, field: str) -> Record:
    return locked.store.write("outcome", {"description": asked.description}, field=field)


def create_outcome(locked: LockedCase, asked: NewOutcome, *, position: int, field: str) -> Outcome:
    record = _describe(locked, asked, field)
    outcome = prepared.insert(
        Outcome(case=locked.case, key=asked.key, position=position, after=asked.after, record=record)
    )
    # So that nobody asks the database whether it has one.
    Outcome.proposal.related.set_cached_value(outcome, None)
    locked.note("outcome.added", about=outcome.pk, record=record, outcome=outcome.key)
    return outcome


def _update(locked: LockedCase, outcome: Outcome, asked: NewOutcome, *, field: str) -> None:
    restored = outcome.status == OutcomeStatus.DROPPED
    # Late evidence can show that one which was dropped had happened after all.
    if outcome.status == OutcomeStatus.DONE or (
        restored and outcome.attempts.filter(status=AttemptStatus.SUCCEEDED).exists()
    ):
        _require_same_description(locked, outcome, asked, field=field)
        if restored:
            outcome.status = OutcomeStatus.DONE
            outcome.save(update_fields=["status"])
            locked.note("outcome.restored", about=outcome.pk, record=outcome.record, outcome=outcome.key)
        return
    reworded = fields_of(outcome.record).get("description") != asked.description
    if reworded:
        outcome.record = _describe(locked, asked, field)
    if restored:
        outcome.status = OutcomeStatus.OPEN
        Proposal.objects.filter(outcome=outcome).update(needs_person=True)
    if reworded or restored or outcome.after != asked.after:
        outcome.after = asked.after
        outcome.save()
        event = "outcome.restored" if restored else "outcome.changed"
        locked.note(event, about=outcome.pk, record=outcome.record, outcome=outcome.key)


def _require_same_description(locked: LockedCase, outcome: Outcome, asked: NewOutcome, *, field: str) -> None:
    """Refuse a new description for a finished outcome: that would be new work, shown as done."""
    assert locked.by is not None
    records = Reader(locked.by, locked.now, logged=False).read_many([outcome.record_id])
    if records.text(outcome.record_id, "description") not in (None, asked.description):
        message = f"“{outcome.key}” is finished, and cannot be changed. Give new work a key of its own."
        raise Invalid({f"{field}.key": message})


def _drop(locked: LockedCase, outcome: Outcome) -> None:
    statuses = (attempt.status_at(locked.now) for attempt in Attempt.objects.filter(outcome=outcome))
    if unsettled := [status for status in statuses if status in UNSETTLED]:
        raise Blocked(blockers.unsettled(each, what=f"“{outcome.key}”", outcome=outcome.key) for each in unsettled)
    outcome.status = OutcomeStatus.DROPPED
    outcome.save(update_fields=["status"])
    withdraw(locked, Proposal.objects.filter(outcome=outcome))
    locked.note("outcome.dropped", about=outcome.pk, outcome=outcome.key)
