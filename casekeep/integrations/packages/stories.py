"""A person's cases, each told from the records that their package holds."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from casekeep.integrations.packages.contents import Contents
from casekeep.integrations.packages.conversations import conversation_in
from casekeep.integrations.packages.effects import effects_of
from casekeep.integrations.packages.shapes import PackagedCase, PackagedOutcome
from cases.models import Case, Revision
from cases.rules.threads import default_objective
from cases.rules.vocabulary import Origin
from core.db import clock
from retention.queries import packages
from retention.queries.discovery import found_in
from retention.queries.other_people import Requester
from retention.queries.requests import TASK, identifiers_of
from retention.queries.subjects import parse
from retention.rules.mentions import MentionKind
from retention.rules.spellings import is_mentioned

_CONTACTS = (MentionKind.EMAIL, MentionKind.PHONE)


@dataclass(frozen=True)
class Story:
    id: UUID
    case: PackagedCase
    # The records that `case` gives in full.
    told: set[UUID]


def own_cases(contents: Contents) -> list[UUID]:
    """Oldest first. That a record names them makes a case theirs only if the case itself names nobody."""
    subjects = contents.request.subjects
    naming = packages.contents(contents.request).filter(named__overlap=subjects).values("folder")
    theirs = Q(folder__subjects__overlap=subjects) | Q(folder__subjects=[], folder__in=naming)
    cases = Case.objects.filter(theirs, pk__any=list(contents.by_folder))
    return list(cases.order_by("opened_at", "number").values_list("pk", flat=True))


def stories(ids: list[UUID], contents: Contents) -> Iterator[Story]:
    requester = Requester(contents.request.subjects)
    for batch in packages.in_batches(ids):
        revisions = defaultdict(list)
        for revision in _revisions().filter(proposal__case__in=batch):
            revisions[revision.proposal.case_id].append(revision)
        cases = Case.objects.select_related("folder").prefetch_related("outcomes").in_bulk(batch)
        for id in batch:
            yield _story(cases[id], revisions[id], contents, requester)


def _revisions() -> QuerySet[Revision]:
    revisions = Revision.objects.select_related("proposal__outcome").order_by("proposal__outcome__position", "number")
    return revisions.prefetch_related("attempts", "approvals", "refusals")


def _story(case: Case, revisions: list[Revision], contents: Contents, requester: Requester) -> Story:
    task_id = next((item.id for item in reversed(contents.by_folder[case.pk]) if item.kind == TASK), None)
    outcomes = [
        (contents.latest(each.record_id), contents.latest(each.result_id) if each.result_id else None)
        for each in case.outcomes.all()
    ]
    ending_id = contents.latest(case.ending_id) if case.ending_id else None
    told = {id for id in (ending_id, *(id for pair in outcomes for id in pair)) if id}
    records = contents.read([task_id, *told, *(each.record_id for each in revisions)])
    read: dict[UUID | None, dict[str, Any]] = {
        each.id: each.content for each in records if isinstance(each.content, dict)
    }
    task, ending = read.get(task_id, {}), read.get(ending_id, {})
    people, imported = set(case.folder.subjects), case.origin == Origin.TRANSCRIPT
    shared = not (people and people <= set(requester.rows))
    revisions = [each for each in revisions if each.record_id in read]
    if shared and revisions:
        revisions = _theirs_alone(revisions, _people_in(case, contents, requester), requester)
    now, conversation = clock.now(), conversation_in(case.pk, contents)
    objective, reference = _text(task, "objective"), _text(task, "reference")
    is_unnamed_thread = reference and objective == default_objective(reference)
    packaged = PackagedCase(
        objective=None if is_unnamed_thread else objective,
        reference=None if is_unnamed_thread or imported else reference,
        status=case.status,
        imported=imported,
        opened_at=case.opened_at,
        ended_at=case.ended_at,
        ending=None if imported else _text(ending, "disposition") or _text(ending, "reason"),
        shared=shared,
        outcomes=[
            PackagedOutcome(description=description, result=read.get(result, {}).get("result"))
            for record, result in outcomes
            if not imported and (description := _text(read.get(record, {}), "description"))
        ],
        effects=[
            effect for revision in revisions for effect in effects_of(case, revision, read[revision.record_id], now)
        ],
        conversation=conversation.turns,
        state=conversation.state or None,
    )
    # Anything that has more to it than was told is also given as a record.
    plain = {id for id in told if len(read.get(id, {})) == 1} if not imported else set()
    return Story(case.pk, packaged, conversation.records | _shown(plain, outcomes, read))


def _shown(
    ids: set[UUID], outcomes: list[tuple[UUID, UUID | None]], read: dict[UUID | None, dict[str, Any]]
) -> set[UUID]:
    """A result is told only beside its outcome's description."""
    return ids - {result for record, result in outcomes if not _text(read.get(record, {}), "description")}


def _people_in(case: Case, contents: Contents, requester: Requester) -> list[str]:
    """The identifiers to look for in a shared case. There are none if it has other subjects, and does not say who."""
    if not case.folder.subjects:
        return identifiers_of(contents.request)
    task = case.task.content
    listed = [each for each in task.get("subjects") or () if isinstance(each, str)] if isinstance(task, dict) else []
    return [] if all(map(requester.goes_by, listed)) else [*listed, *identifiers_of(contents.request)]


def _theirs_alone(revisions: list[Revision], people: list[str], requester: Requester) -> list[Revision]:
    """The proposals that name the requester and nobody else: by a tag, as one of `people`, or by address or number."""

    def names_them_alone(revision: Revision) -> bool:
        content, tags = revision.record.content or {}, set(revision.record.named or ())
        effect = [content.get("subject"), content.get("arguments")]
        named = [each for each in people if is_mentioned(parse(each), effect)]
        found = [each.identifier for each in found_in(effect) if each.certain and each.kind in _CONTACTS]
        return bool(named or tags) and tags <= set(requester.rows) and all(map(requester.goes_by, [*named, *found]))

    return [each for each in revisions if names_them_alone(each)]


def _text(fields: dict[str, Any], name: str) -> str | None:
    value = fields.get(name)
    return value if isinstance(value, str) else None
