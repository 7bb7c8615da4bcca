"""A page of cases, newest first. Paging is by case number, so no query needs a count or an offset."""

from collections import defaultdict
from dataclasses import dataclass
from uuid import UUID

from django.db.models import QuerySet
from django.http import QueryDict

from casekeep.dashboard.browse.filters import cursor_from
from casekeep.dashboard.inbox.section import AnySection
from casekeep.dashboard.inbox.sections import cases_waiting
from cases.models import Case, Workflow
from cases.queries.titles import case_titles
from cases.rules.vocabulary import Mode, Origin
from retention.queries.access import Reader

PER_PAGE = 50


@dataclass(frozen=True)
class KeysetPage:
    cases: list[Case]
    # The values of `before` and `after` that lead to the neighbouring pages.
    older: int | None
    newer: int | None


@dataclass(frozen=True)
class CaseRow:
    case: Case
    objective: str | None
    reference: str | None
    conversation: str | None
    inbox_sections: list[AnySection]
    observes: bool


def paginate(cases: QuerySet[Case], query: QueryDict) -> KeysetPage:
    before, after = cursor_from(query, "before"), cursor_from(query, "after")
    cases = cases.select_related("owner")
    if after is not None:
        found = list(cases.filter(number__gt=after).order_by("number")[: PER_PAGE + 1])
        if len(found) > PER_PAGE:
            shown = found[:PER_PAGE][::-1]
            return KeysetPage(shown, older=shown[-1].number, newer=shown[0].number)
        # This would be a partial first page, so show the whole of it.
        before = None
    found = list((cases.filter(number__lt=before) if before else cases).order_by("-number")[: PER_PAGE + 1])
    older = found[PER_PAGE - 1].number if len(found) > PER_PAGE else None
    return KeysetPage(found[:PER_PAGE], older=older, newer=before - 1 if before else None)


def rows_for(cases: list[Case], reader: Reader) -> list[CaseRow]:
    tasks = reader.read_many(case.task_id for case in cases)
    titles = case_titles(cases, tasks, reader)
    inbox_sections: dict[UUID, list[AnySection]] = defaultdict(list)
    for section, waiting in cases_waiting(reader.now, among=[case.pk for case in cases]):
        for case_id in waiting.distinct():
            inbox_sections[case_id].append(section)
    workflows = Workflow.objects.filter(pk__in={case.workflow_id for case in cases})
    observing = set(workflows.filter(document__mode=Mode.OBSERVE).values_list("pk", flat=True))
    return [
        CaseRow(
            case,
            objective=titles[case.pk],
            reference=tasks.text(case.task_id, "reference"),
            conversation=tasks.text(case.task_id, "conversation"),
            inbox_sections=inbox_sections[case.pk],
            observes=case.workflow_id in observing and case.origin != Origin.TRANSCRIPT,
        )
        for case in cases
    ]
