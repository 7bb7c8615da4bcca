"""A page of cases, newest first. It is found by number, so no page counts or skips rows."""

from collections import defaultdict
from dataclasses import dataclass
from uuid import UUID

from django.db.models import QuerySet

from casekeep.inbox.section import AnySection
from casekeep.inbox.sections import cases_waiting
from cases.models import Case
from retention.queries.access import Reader

PAGE = 50


@dataclass(frozen=True)
class Window:
    cases: list[Case]
    # The values of `before` and `after` that lead to the neighbouring pages.
    older: int | None
    newer: int | None


@dataclass(frozen=True)
class Line:
    case: Case
    objective: str | None
    reference: str | None
    conversation: str | None
    waits_in: list[AnySection]


def window(cases: QuerySet[Case], *, before: int | None = None, after: int | None = None) -> Window:
    cases = cases.select_related("owner")
    if after is not None:
        found = list(cases.filter(number__gt=after).order_by("number")[: PAGE + 1])
        if len(found) > PAGE:
            shown = found[:PAGE][::-1]
            return Window(shown, older=shown[-1].number, newer=shown[0].number)
        # The top is in reach, so show the whole first page.
        before = None
    found = list((cases.filter(number__lt=before) if before else cases).order_by("-number")[: PAGE + 1])
    older = found[PAGE - 1].number if len(found) > PAGE else None
    return Window(found[:PAGE], older=older, newer=before - 1 if before else None)


def lines_of(cases: list[Case], reader: Reader) -> list[Line]:
    tasks = reader.read_many(case.task_id for case in cases)
    waits_in: dict[UUID, list[AnySection]] = defaultdict(list)
    for section, waiting in cases_waiting(reader.now, among=[case.pk for case in cases]):
        for case_id in waiting.distinct():
            waits_in[case_id].append(section)
    return [
        Line(
            case,
            objective=tasks.text(case.task_id, "objective"),
            reference=tasks.text(case.task_id, "reference"),
            conversation=tasks.text(case.task_id, "conversation"),
            waits_in=waits_in[case.pk],
        )
        for case in cases
    ]
