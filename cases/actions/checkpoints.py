"""Writing a checkpoint. A worker's checkpoint can narrow what a case allows, and never widen it."""

from uuid import UUID

from cases.actions.citations import cite_sources
from cases.actions.findings import state_findings
from cases.actions.leases import use_lease
from cases.actions.locking import LockedCase, lock_case
from cases.actions.record_changes import acknowledge_changes
from cases.actions.statements import carry_over
from cases.models import Checkpoint
from cases.queries.sources import uri_keys
from cases.rules.blockers import Code
from cases.rules.inputs import NewCheckpoint, Usage
from core.db import prepared
from core.db.transactions import action
from core.errors import Blocked, Invalid
from core.models import Actor
from retention.actions.store import Lineage
from retention.models import Record
from retention.rules.vocabulary import Lifetime, Status

MAX_PROHIBITIONS = 500
_ONLY_A_PERSON = "A checkpoint can only narrow this. A reviewer can widen it by amending the case."


@action
def write_checkpoint(*, case_id: UUID, lease: str, stated: NewCheckpoint, by: Actor) -> Checkpoint:
    with lock_case(case_id, by) as locked:
        case = locked.case
        use_lease(locked, lease)
        _move_to_state(locked, stated)
        _narrow(locked, stated)
        _require_known_outcomes(locked, stated)
        lineage = Lineage(parents=_cited_records(locked, stated))
        cited = sorted({key for source in stated.sources or () for key in uri_keys(source.uri)})
        record = locked.store.write(
            "checkpoint", stated.as_sent(), lifetime=Lifetime.WORKFLOW, lineage=lineage, lookups=cited
        )
        usage = stated.usage or Usage()
        checkpoint = Checkpoint(
            case=case,
            number=case.checkpoint_count + 1,
            state=stated.state,
            record=record,
            by=by,
            at=locked.now,
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cost=usage.cost,
            cost_currency="" if usage.cost is None else usage.currency,
        )
        prepared.insert(checkpoint)
        locked.revise(checkpoint_count=checkpoint.number, checkpointed_at=locked.now)
        reviewed = case.next_review_at is not None and case.next_review_at <= locked.now and not by.is_agent
        if "next_review_at" in stated.model_fields_set or reviewed:
            locked.change(next_review_at=stated.next_review_at)
        locked.note(
            "checkpoint.written", about=checkpoint.pk, record=record, number=checkpoint.number, state=case.state
        )
        acknowledge_changes(locked, by)
        cite_sources(locked, stated, record)
        state_findings(locked, stated, record)
        carry_over(locked, stated, checkpoint, by)
        return checkpoint


def _move_to_state(locked: LockedCase, stated: NewCheckpoint) -> None:
    case = locked.case
    if stated.state != case.state:
        permitted = case.permitted_states()
        if permitted is not None and stated.state not in permitted:
            choice = ", ".join(f"“{state}”" for state in dict.fromkeys(filter(None, [case.state, *permitted])))
            raise Invalid({"state": f"That transition is not permitted. The state can be {choice}."})
        locked.change(state=stated.state, next_transitions=stated.next_transitions)
    elif stated.next_transitions:
        locked.change(next_transitions=stated.next_transitions)


def _narrow(locked: LockedCase, stated: NewCheckpoint) -> None:
    case = locked.case
    if stated.allowed_tools is not None:
        if case.allowed_tools is not None and not set(stated.allowed_tools) <= set(case.allowed_tools):
            raise Invalid({"allowed_tools": _ONLY_A_PERSON})
        locked.change(allowed_tools=stated.allowed_tools)
    if stated.deadline:
        if case.deadline and stated.deadline > case.deadline:
            raise Invalid({"deadline": _ONLY_A_PERSON})
        locked.change(deadline=stated.deadline)
    if stated.budget:
        amount = stated.budget.exact("budget")
        if case.budget is not None and (stated.budget.currency != case.currency or amount > case.budget):
            raise Invalid({"budget": _ONLY_A_PERSON})
        locked.change(budget=amount, currency=stated.budget.currency)
    if stated.prohibited_actions:
        prohibited = list(dict.fromkeys([*case.prohibited_actions, *stated.prohibited_actions]))
        if len(prohibited) > MAX_PROHIBITIONS:
            raise Invalid({"prohibited_actions": f"A case holds at most {MAX_PROHIBITIONS}. Use allowed_tools."})
        locked.change(prohibited_actions=prohibited)


def _require_known_outcomes(locked: LockedCase, stated: NewCheckpoint) -> None:
    """A mistyped key would leave a source or a conflict bearing on nothing."""
    named = {f"sources.{at}.outcomes": each.outcomes for at, each in enumerate(stated.sources or ())}
    named |= {f"conflicts.{at}.outcomes": each.outcomes for at, each in enumerate(stated.conflicts)}
    if keys := {key for each in named.values() for key in each}:
        unknown = keys.difference(locked.case.outcomes.filter(key__in=keys).values_list("key", flat=True))
        for field, each in named.items():
            if wrong := sorted(unknown.intersection(each)):
                raise Invalid({field: f"This case has no outcome “{wrong[0]}”. Add the outcome first."})


def _cited_records(locked: LockedCase, stated: NewCheckpoint) -> list[Record]:
    records = locked.store.lock_parents(stated.records, field="records")
    if outdated := [record for record in records if record.status != Status.CURRENT]:
        raise Blocked(
            (Code.RECORD_SUPERSEDED if record.status == Status.SUPERSEDED else Code.RECORD_CORRECTED).blocker(
                f"The record {record.pk} is {record.status}."
            )
            for record in outdated
        )
    return records
