"""Opening a case."""

from typing import Any
from uuid import UUID

from cases.actions.outcomes import set_outcomes
from cases.actions.turns import Turn, turn_on
from cases.actions.workflows import workflow_named
from cases.models import Case
from cases.queries import cases
from cases.queries.sources import fields_of, uri_keys
from cases.rules.inputs import NewCase
from cases.rules.vocabulary import Origin
from core import clock, keys
from core.errors import Forbidden, Invalid
from core.models import Actor
from core.rules.roles import WORKERS
from core.transactions import action, lock_names
from retention.actions.folders import open_folder
from retention.actions.store import Lineage, Writer
from retention.actions.subjects import add_to_folder
from retention.queries import lineage
from retention.queries.access import barred_from, refusal
from retention.queries.finding import looked_up
from retention.rules.vocabulary import Withheld

_TASK_FIELDS = {"objective", "reference", "conversation", "target", "subjects"}


@action
def open_case(*, asked: NewCase, by: Actor) -> tuple[Case, bool]:
    """The case, and whether it is new. A known workflow and reference give the case that they gave before."""
    by.require(*WORKERS)
    if by.scope or not by.entitled_to(asked.workflow):
        raise Forbidden("You may not open cases in this workflow. Ask an administrator.", code="not_entitled")
    if known := known_case(asked):
        return cases.load(known, by), False
    return create_case(asked, by=by), True


def known_case(asked: NewCase) -> UUID | None:
    """Also locks the reference, so that two workers cannot both find none."""
    if asked.reference is None:
        return None
    lock_names(keys.pseudonyms("opening", asked.workflow, asked.reference))
    matches = looked_up(cases.REFERENCE, asked.reference).filter(folder__scope=asked.workflow)
    return matches.values_list("folder", flat=True).first()


def create_case(asked: NewCase, *, by: Actor | None, origin: Origin = Origin.LIVE) -> Case:
    workflow, now = workflow_named(asked.workflow), clock.now()
    folder = open_folder(scope=workflow.name, subjects=asked.subjects, purposes=asked.purposes)
    if by and (barred := barred_from(folder, by)):
        raise refusal(Withheld.PURPOSE if barred == Withheld.NOT_ENTITLED else barred)
    task = asked.model_dump(include=_TASK_FIELDS)
    record = Writer(folder, by, now).write("task", task, lookups=task_lookups(task))
    default_owner = by.operator if by and by.is_agent else by
    case = Case.objects.create(
        id=folder.pk,
        folder=folder,
        workflow=workflow,
        environment=asked.environment or workflow.policy.environment,
        origin=origin,
        task=record,
        owner=owner_named(asked.owner, workflow.name) if asked.owner else default_owner,
        opened_by=by,
        opened_at=now,
        active_at=now,
        deadline=asked.deadline,
        sources_due_at=now if asked.target else None,
        budget=asked.budget.exact("budget") if asked.budget else None,
        currency=asked.budget.currency if asked.budget else "",
    )
    turn = Turn(case, by, now)
    turn.note("case.opened", record=record, workflow=workflow.name, environment=case.environment)
    set_outcomes(turn, asked.outcomes)
    return case


@action
def add_subjects(*, case_id: UUID, subjects: list[str], by: Actor) -> Case:
    """Say whom a case is about. It covers what the case already holds, and all that was derived from that."""
    by.require(*WORKERS)
    with turn_on(case_id, by) as turn:
        turn.store.require_unsealed()
        known = fields_of(turn.case.task).get("subjects") or []
        if new := [subject for subject in dict.fromkeys(subjects) if subject not in known]:
            add_to_folder(turn.case.folder, new)
            rewrite_task(turn, subjects=[*known, *new])
            turn.note("case.subjects_added", record=turn.case.task, count=len(new))
        return turn.case


def rewrite_task(turn: Turn, **changes: Any) -> None:
    """The earlier wording stays, as evidence. The new one is derived from it, so erasing one reaches the other."""
    parents = turn.store.lock_available(lineage.latest_ids([turn.case.task]))
    task = {**(fields_of(parents[0]) if parents else {}), **changes}
    turn.revise(task=turn.store.write("task", task, lineage=Lineage(parents=parents), lookups=task_lookups(task)))


def task_lookups(task: dict[str, Any]) -> list[str]:
    given = {name: value for name, value in task.items() if value and isinstance(value, str)}
    lookups = [keys.pseudonym(name, given[name]) for name in (cases.REFERENCE, cases.CONVERSATION) if name in given]
    return [*lookups, *uri_keys(given["target"])] if "target" in given else lookups


def owner_named(name: str, workflow: str) -> Actor:
    owner = Actor.objects.filter(name__iexact=name, is_agent=False, is_active=True).first()
    if owner is None or not owner.entitled_to(workflow):
        raise Invalid({"owner": "Name an active person who is entitled to this workflow."})
    return owner
