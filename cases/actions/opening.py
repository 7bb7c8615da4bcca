"""Opening a case."""

from typing import Any
from uuid import UUID

from cases.actions.caps import recount_case
from cases.actions.limits import limits_asked, tighten_limits
from cases.actions.locking import LockedCase, lock_case
from cases.actions.outcomes import set_outcomes
from cases.actions.workflows import workflow_named
from cases.models import Case
from cases.queries import cases
from cases.queries.sources import fields_of, uri_keys
from cases.queries.spellings import may_use_workflow, workflow_for
from cases.rules.inputs import NewCase
from cases.rules.vocabulary import CaseStatus, Origin
from core import keys
from core.db import clock
from core.db.transactions import action, lock_names
from core.errors import Forbidden, Invalid
from core.models import Actor
from core.rules.names import normal_form
from core.rules.roles import WORKERS, Role
from retention.actions.folders import open_folder
from retention.actions.store import Lineage, Writer
from retention.actions.subjects import add_to_folder
from retention.models import Record
from retention.queries import lineage
from retention.queries.access import barred_from, refusal
from retention.queries.lookups import looked_up
from retention.rules.vocabulary import Withheld

_TASK_FIELDS = {"objective", "reference", "conversation", "target", "subjects"}


@action
def open_case(*, asked: NewCase, by: Actor) -> tuple[Case, bool]:
    """The case, and whether it is new. A known workflow and reference give the case that they gave before."""
    by.require(*WORKERS)
    if by.scope or not may_use_workflow(by, asked.workflow):
        raise Forbidden("You may not open cases in this workflow. Ask an administrator.", code="not_entitled")
    if known := known_case(asked):
        return _open_again(cases.load(known, by), asked, by), False
    return create_case(asked, by=by), True


def known_case(asked: NewCase) -> UUID | None:
    """The ID of the case with this reference, if any. It locks the reference, so two workers cannot both find none."""
    if asked.reference is None:
        return None
    lock_names(keys.pseudonyms("opening", normal_form(asked.workflow), asked.reference))
    matches = looked_up(cases.REFERENCE, asked.reference).order_by("-pk")
    by_workflow = dict(matches.values_list("folder__scope", "folder"))
    if not by_workflow or asked.workflow in by_workflow:
        return by_workflow.get(asked.workflow)
    return by_workflow.get(workflow_for(asked.workflow).name)


def _open_again(case: Case, asked: NewCase, by: Actor) -> Case:
    """Apply the subjects and limits in `asked` to an existing case. Each takes effect or is refused, never ignored."""
    _require_same_setting(case, asked)
    if not (asked.subjects or asked.budget or asked.deadline):
        return case
    with lock_case(case.pk, by) as locked:
        _add_subjects(locked, asked.subjects)
        if locked.case.status == CaseStatus.OPEN:
            tighten_limits(locked, asked)
        return locked.case


def _require_same_setting(case: Case, asked: NewCase) -> None:
    purposes = case.folder.purposes
    differs = {
        "environment": asked.environment and normal_form(asked.environment) != normal_form(case.environment),
        "purposes": asked.purposes and not (purposes and set(purposes) <= set(asked.purposes)),
        "target": asked.target and (task := _latest_task(case)) and asked.target != task.get("target"),
    }
    remedy = "Give what it was opened with, leave this out, or use another reference."
    if fields := [name for name in differs if differs[name]]:
        raise Invalid(dict.fromkeys(fields, f"The case with this reference differs in this. {remedy}"))


def create_case(asked: NewCase, *, by: Actor | None, origin: Origin = Origin.LIVE) -> Case:
    workflow, now = workflow_named(asked.workflow), clock.now()
    folder = open_folder(scope=workflow.name, subjects=asked.subjects, purposes=asked.purposes)
    if by and (barred := barred_from(folder, by)):
        raise refusal(Withheld.PURPOSE if barred == Withheld.NOT_ENTITLED else barred)
    task = asked.model_dump(include=_TASK_FIELDS)
    record = Writer(folder, by, now).write("task", task, lookups=task_lookups(task))
    opener = by.operator if by and by.is_agent else by
    default_owner = opener if opener and opener.has(Role.REVIEWER) and not barred_from(folder, opener) else None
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
    locked = LockedCase(case, by, now)
    setting: dict[str, Any] = {
        "workflow": workflow.name,
        "environment": case.environment,
        "open_ended": asked.open_ended or None,
    }
    locked.note("case.opened", record=record, **setting, **limits_asked(asked))
    set_outcomes(locked, asked.outcomes)
    return case


@action
def add_subjects(*, case_id: UUID, subjects: list[str], by: Actor) -> Case:
    """Say whom a case is about. It covers what the case already holds, and all that was derived from that."""
    by.require(*WORKERS)
    with lock_case(case_id, by) as locked:
        locked.store.require_unrestricted()
        _add_subjects(locked, subjects)
        return locked.case


def _add_subjects(locked: LockedCase, subjects: list[str]) -> None:
    known, rows = _latest_task(locked.case).get("subjects") or [], locked.case.folder.subjects
    if new := [subject for subject in dict.fromkeys(subjects) if subject not in known]:
        locked.store.require_unrestricted()
        add_to_folder(locked.case.folder, subjects)
        rewrite_task(locked, subjects=[*known, *new])
        locked.note("case.subjects_added", record=locked.case.task, count=len(new))
    elif subjects and not locked.store.restriction.restricted:
        # A correction of the task may have named them without tagging its records.
        add_to_folder(locked.case.folder, subjects)
    if locked.case.folder.subjects != rows:
        recount_case(locked.case)


def _latest_task(case: Case) -> dict[str, Any]:
    if case.task.replaced_at is None:
        return fields_of(case.task)
    return fields_of(Record.objects.filter(pk__in=lineage.latest_ids([case.task])).first())


def rewrite_task(locked: LockedCase, **changes: Any) -> None:
    """Write a new version of the task. It is derived from the old one, which stays, so an erasure reaches both."""
    parents = locked.store.lock_available(lineage.latest_ids([locked.case.task]))
    task = {**(fields_of(parents[0]) if parents else {}), **changes}
    locked.revise(task=locked.store.write("task", task, lineage=Lineage(parents=parents), lookups=task_lookups(task)))


def task_lookups(task: dict[str, Any]) -> list[str]:
    given = {name: value for name, value in task.items() if value and isinstance(value, str)}
    lookups = [keys.pseudonym(name, given[name]) for name in (cases.REFERENCE, cases.CONVERSATION) if name in given]
    return [*lookups, *uri_keys(given["target"])] if "target" in given else lookups


def owner_named(name: str, workflow: str) -> Actor:
    owner = Actor.objects.filter(name__iexact=name, is_agent=False, is_active=True).first()
    if owner is None or not owner.entitled_to(workflow):
        raise Invalid({"owner": "Name an active person who is entitled to this workflow."})
    return owner
