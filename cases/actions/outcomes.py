"""A case's outcomes. Adding one grants no authority."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from cases.actions.decisions import withdraw
from cases.actions.leases import use_lease
from cases.actions.turns import Turn, turn_on
from cases.models import Attempt, Outcome, Proposal
from cases.queries.sources import fields_of
from cases.queries.standing import Standing
from cases.rules import blockers, gate
from cases.rules.inputs import MAX_OUTCOMES, NewOutcome, check_order
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, Kind, OutcomeStatus
from core import prepared
from core.errors import Blocked, Invalid, NotFound
from core.models import Actor
from core.transactions import action
from retention.models import Record


@action
def add_outcome(*, case_id: UUID, lease: str, asked: NewOutcome, by: Actor) -> tuple[Outcome, bool]:
    """The outcome, and whether it is new. A dropped one stays dropped."""
    with turn_on(case_id, by) as turn:
        use_lease(turn, lease)
        known = {outcome.key: outcome for outcome in turn.case.outcomes.all()}
        if asked.key in known:
            return known[asked.key], False
        if len(known) >= MAX_OUTCOMES:
            raise Invalid({"key": f"A case holds at most {MAX_OUTCOMES} outcomes. Open another case."})
        live = {key: outcome.after for key, outcome in known.items() if outcome.status != OutcomeStatus.DROPPED}
        check_order({**live, asked.key: asked.after}, field="after")
        turn.revise()
        return _add(turn, asked, position=len(known), field=""), True


@action
def complete_outcome(*, case_id: UUID, key: str, lease: str, result: Any, by: Actor) -> Outcome:
    """Finish an outcome that needed no write. One that did is finished only by a verification."""
    with turn_on(case_id, by) as turn:
        use_lease(turn, lease)
        standing = Standing(turn.case, turn.now)
        if (line := standing.line_named(key)) is None:
            raise NotFound("This case has no outcome with that key.")
        outcome = line.outcome
        if line.proposal and any(
            _is_write(turn, each.action, each.rule.kind) for each in line.proposal.revisions.all()
        ):
            raise Invalid({"key": "A write was proposed for this outcome. Dispatch it and verify it instead."})
        if outcome.status == OutcomeStatus.DONE:
            return outcome
        ruling = standing.ruling()
        if stopping := [*gate.finished(ruling.outcome(key)), *ruling.stopping(key)]:
            raise Blocked(stopping)
        outcome.status, outcome.result = OutcomeStatus.DONE, turn.store.write("result", {"result": result})
        outcome.save(update_fields=["status", "result"])
        turn.note("outcome.completed", about=outcome.pk, record=outcome.result, outcome=key)
        return outcome


def set_outcomes(turn: Turn, asked: Sequence[NewOutcome]) -> None:
    """Make `asked` the whole list. Those that are done stay, whether or not they are in it."""
    known = {outcome.key: outcome for outcome in turn.case.outcomes.select_related("record")}
    order = {each.key: each.after for each in asked}
    if len(order) < len(asked):
        raise Invalid({"outcomes": "Two outcomes have the same key. Give each its own."})
    if len(known.keys() | order.keys()) > MAX_OUTCOMES:
        raise Invalid({"outcomes": f"A case holds at most {MAX_OUTCOMES} outcomes. Open another case."})
    done: dict[str, list[str]] = {key: [] for key, each in known.items() if each.status == OutcomeStatus.DONE}
    check_order(done | order, field="outcomes")
    for index, each in enumerate(asked):
        if each.key in known:
            _update(turn, known[each.key], each, field=f"outcomes.{index}")
        else:
            known[each.key] = _add(turn, each, position=len(known), field=f"outcomes.{index}")
    for outcome in known.values():
        if outcome.key not in order and outcome.status == OutcomeStatus.OPEN:
            _drop(turn, outcome)


def _is_write(turn: Turn, action_name: str, kind_then: Kind) -> bool:
    return Kind.WRITE in (kind_then, turn.case.workflow.policy.rule_for(action_name).kind)


def _describe(turn: Turn, asked: NewOutcome, field: str) -> Record:
    return turn.store.write("outcome", {"description": asked.description}, field=field)


def _add(turn: Turn, asked: NewOutcome, *, position: int, field: str) -> Outcome:
    record = _describe(turn, asked, field)
    outcome = prepared.insert(
        Outcome(case=turn.case, key=asked.key, position=position, after=asked.after, record=record)
    )
    turn.note("outcome.added", about=outcome.pk, record=record, outcome=outcome.key)
    return outcome


def _update(turn: Turn, outcome: Outcome, asked: NewOutcome, *, field: str) -> None:
    reworded = fields_of(outcome.record).get("description") != asked.description
    restored = outcome.status == OutcomeStatus.DROPPED
    if reworded:
        outcome.record = _describe(turn, asked, field)
    if restored and outcome.attempts.filter(status=AttemptStatus.SUCCEEDED).exists():
        # Late evidence showed that it had happened after all.
        outcome.status = OutcomeStatus.DONE
    elif restored:
        outcome.status = OutcomeStatus.OPEN
        Proposal.objects.filter(outcome=outcome).update(review_at=turn.now, needs_person=True)
    if reworded or restored or outcome.after != asked.after:
        outcome.after = asked.after
        outcome.save()
        event = "outcome.restored" if restored else "outcome.changed"
        turn.note(event, about=outcome.pk, record=outcome.record, outcome=outcome.key)


def _drop(turn: Turn, outcome: Outcome) -> None:
    statuses = (attempt.status_at(turn.now) for attempt in Attempt.objects.filter(outcome=outcome))
    if unsettled := [status for status in statuses if status in UNSETTLED]:
        raise Blocked(blockers.unsettled(each, what=f"“{outcome.key}”", outcome=outcome.key) for each in unsettled)
    outcome.status = OutcomeStatus.DROPPED
    outcome.save(update_fields=["status"])
    withdraw(turn, Proposal.objects.filter(outcome=outcome))
    turn.note("outcome.dropped", about=outcome.pk, outcome=outcome.key)
