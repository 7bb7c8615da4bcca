"""Updating a case's subjects and lookups when its task record is corrected."""

from typing import Any

from pydantic import ConfigDict

from cases.actions.caps import recount_case
from cases.actions.locking import LockedCase, lock_case
from cases.actions.opening import known_case, task_lookups
from cases.queries import cases
from cases.queries.sources import fields_of
from cases.rules.inputs import Lines, NewCase
from core import keys
from core.errors import Invalid
from core.rules.types import Request, ShortText, validate
from retention.actions.subjects import add_to_folder, remove_from_folder
from retention.models import Lookup, Record
from retention.queries.subjects import match


class _Identifiers(Request):
    """A field that the new version leaves out stays in effect as it was."""

    model_config = ConfigDict(extra="ignore")

    subjects: Lines | None = None
    reference: ShortText | None = None
    conversation: ShortText | None = None


class _Correction(Request):
    content: _Identifiers


def follow_task(old: Record, new: Record) -> None:
    """Update the case's lookups and subjects, after `new` has replaced `old` in this transaction."""
    with lock_case(new.folder_id, None) as locked:
        if (locked.case.task.series or locked.case.task.pk) != new.series:
            return
        given = validate(_Correction, {"content": fields_of(new)}).content
        earlier = list(locked.case.folder.records.filter(kind=new.kind).exclude(pk=new.pk))
        _follow_lookups(locked, given, new, [fields_of(task) for task in earlier])
        _follow_subjects(locked, given.subjects, new, earlier)
        recount_case(locked.case)


def _follow_lookups(locked: LockedCase, given: _Identifiers, new: Record, earlier: list[dict[str, Any]]) -> None:
    lookups = Lookup.objects.filter(folder=locked.case.pk, record__kind=new.kind)
    for field in given.model_fields_set & {cases.REFERENCE, cases.CONVERSATION}:
        values = {task[field] for task in earlier if isinstance(task.get(field), str)}
        lookups.filter(key__in=[key for value in values for key in keys.pseudonyms(field, value)]).delete()
    if known_case(NewCase.model_construct(workflow=locked.case.workflow_id, reference=given.reference, objective="")):
        raise Invalid({"content.reference": "Another case in this workflow has this reference. Give another."})
    Lookup.objects.bulk_create(Lookup(key=key, record=new, folder=new.folder) for key in task_lookups(fields_of(new)))


def _follow_subjects(locked: LockedCase, subjects: list[str] | None, new: Record, earlier: list[Record]) -> None:
    """Update the case's subjects. Earlier versions of the task stay tagged with anyone removed, for erasure."""
    folder = locked.case.folder
    add_to_folder(folder, subjects or [])
    lists = [names for task in earlier if isinstance(names := fields_of(task).get("subjects"), list)]
    named_before = _rows({name for names in lists for name in names if isinstance(name, str)})
    if wrong := named_before - (set(folder.subjects) if subjects is None else _rows(set(subjects))):
        remove_from_folder(folder, sorted(wrong), but_not=[task.pk for task in earlier])
        locked.revise(task=new)


def _rows(identifiers: set[str]) -> set[int]:
    return {row for identifier in identifiers for row in match(identifier).own}
