"""Writing a checkpoint. A worker's checkpoint can narrow what a case allows, and never widen it."""

from uuid import UUID

from cases.actions.findings import state_findings
from cases.actions.leases import use_lease
from cases.actions.sources import queue_read
from cases.actions.turns import Turn, turn_on
from cases.models import Checkpoint
from cases.queries.sources import uri_keys
from cases.rules.blockers import Code
from cases.rules.inputs import NewCheckpoint, Usage
from core import prepared
from core.errors import Blocked, Invalid
from core.models import Actor
from core.transactions import action
from retention.actions.store import Lineage
from retention.models import Record
from retention.rules.vocabulary import Lifetime, Status

MAX_PROHIBITIONS = 500
_ONLY_A_PERSON = "A checkpoint can only narrow this. A reviewer can widen it by amending the case."


@action
def write_checkpoint(*, case_id: UUID, lease: str, stated: NewCheckpoint, by: Actor) -> Checkpoint:
    with turn_on(case_id, by) as turn:
        case = turn.case
        use_lease(turn, lease)
        _move_to_state(turn, stated)
        _narrow(turn, stated)
        lineage = Lineage(parents=_cited_records(turn, stated))
        cited = sorted({key for source in stated.sources or () for key in uri_keys(source.uri)})
        record = turn.store.write(
            "checkpoint", stated.as_sent(), lifetime=Lifetime.WORKFLOW, lineage=lineage, lookups=cited
        )
        usage = stated.usage or Usage()
        checkpoint = Checkpoint(
            case=case,
            number=case.checkpoint_count + 1,
            state=stated.state,
            record=record,
            by=by,
            at=turn.now,
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cost=usage.cost,
            cost_currency="" if usage.cost is None else usage.currency,
        )
        prepared.insert(checkpoint)
        turn.revise(checkpoint_count=checkpoint.number, checkpointed_at=turn.now)
        if stated.sources is not None:
            turn.change(citing=record)
            queue_read(turn)
        reviewed = case.next_review_at is not None and case.next_review_at <= turn.now and not by.is_agent
        if "next_review_at" in stated.model_fields_set or reviewed:
            turn.change(next_review_at=stated.next_review_at)
        turn.note("checkpoint.written", about=checkpoint.pk, record=record, number=checkpoint.number, state=case.state)
        state_findings(turn, stated, record)
        return checkpoint


def _move_to_state(turn: Turn, stated: NewCheckpoint) -> None:
    case = turn.case
    if stated.state != case.state:
        permitted = case.permitted_states()
        if permitted is not None and stated.state not in permitted:
            choice = ", ".join(f"“{state}”" for state in dict.fromkeys(filter(None, [case.state, *permitted])))
            raise Invalid({"state": f"That transition is not permitted. The state can be {choice}."})
        turn.change(state=stated.state, next_transitions=stated.next_transitions)
    elif stated.next_transitions:
        turn.change(next_transitions=stated.next_transitions)


def _narrow(turn: Turn, stated: NewCheckpoint) -> None:
    case = turn.case
    if stated.allowed_tools is not None:
        if case.allowed_tools is not None and not set(stated.allowed_tools) <= set(case.allowed_tools):
            raise Invalid({"allowed_tools": _ONLY_A_PERSON})
        turn.change(allowed_tools=stated.allowed_tools)
    if stated.deadline:
        if case.deadline and stated.deadline > case.deadline:
            raise Invalid({"deadline": _ONLY_A_PERSON})
        turn.change(deadline=stated.deadline)
    if stated.budget:
        amount = stated.budget.exact("budget")
        if case.budget is not None and (stated.budget.currency != case.currency or amount > case.budget):
            raise Invalid({"budget": _ONLY_A_PERSON})
        turn.change(budget=amount, currency=stated.budget.currency)
    if stated.prohibited_actions:
        prohibited = list(dict.fromkeys([*case.prohibited_actions, *stated.prohibited_actions]))
        if len(prohibited) > MAX_PROHIBITIONS:
            raise Invalid({"prohibited_actions": f"A case holds at most {MAX_PROHIBITIONS}. Use allowed_tools."})
        turn.change(prohibited_actions=prohibited)


def _cited_records(turn: Turn, stated: NewCheckpoint) -> list[Record]:
    records = turn.store.lock_parents(stated.records, field="records")
    if outdated := [record for record in records if record.status != Status.CURRENT]:
        raise Blocked(
            (Code.RECORD_SUPERSEDED if record.status == Status.SUPERSEDED else Code.RECORD_CORRECTED).blocker(
                f"The record {record.pk} is {record.status}."
            )
            for record in outdated
        )
    return records
