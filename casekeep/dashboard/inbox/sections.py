"""The inbox's sections, in order of how much harm a delay does."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.db.models import OuterRef, QuerySet, Subquery, UUIDField
from django.db.models.functions import Coalesce

from casekeep.dashboard.inbox.approvals import Approvals
from casekeep.dashboard.inbox.audits import Audits
from casekeep.dashboard.inbox.conflicts import Conflicts
from casekeep.dashboard.inbox.discussion import Mentions, Questions
from casekeep.dashboard.inbox.effects import PossibleDuplicates, UnapprovedEffects, UnknownEffects, UnverifiedEffects
from casekeep.dashboard.inbox.handoffs import Escalations, Offers
from casekeep.dashboard.inbox.reviews import OverdueReviews
from casekeep.dashboard.inbox.section import AnySection
from casekeep.dashboard.inbox.spot_checks import SpotChecks
from casekeep.dashboard.inbox.todos import BlockedCases, StoppedBySettings
from cases.actions import todos
from cases.models import Case

MAX_LISTED = 1000

SECTIONS: list[AnySection] = [
    UnknownEffects(),
    Approvals(),
    Conflicts(),
    Questions(),
    BlockedCases(),
    StoppedBySettings(),
    Offers(),
    Mentions(),
    Escalations(),
    PossibleDuplicates(),
    UnapprovedEffects(),
    UnverifiedEffects(),
    OverdueReviews(),
    SpotChecks(),
    Audits(),
]
BY_KIND = {section.kind: section for section in SECTIONS}
ROLES = tuple(dict.fromkeys(role for section in SECTIONS for role in section.roles))


def cases_waiting(now: datetime, among: list[Any]) -> Iterator[tuple[AnySection, QuerySet[Any, Any]]]:
    """For each section, the identifiers of those cases that wait there for anyone."""
    for section, field, rows in _waiting_cases(now):
        yield section, rows.filter(**{f"{field}__in": among})


def needing_attention(cases: QuerySet[Case], now: datetime) -> QuerySet[Case]:
    """Those that wait for anyone. A few are listed. Where many do, a page is soon filled by asking of each case."""
    parts = [(field, rows) for _, field, rows in _waiting_cases(now)]
    first, *rest = (rows for _, rows in parts)
    if len(few := list(first.union(*rest, all=True)[: MAX_LISTED + 1])) <= MAX_LISTED:
        return cases.filter(pk__any=few)
    found = (Subquery(rows.filter(**{field: OuterRef("pk")})[:1]) for field, rows in parts)
    return cases.alias(waiting=Coalesce(*found, output_field=UUIDField())).filter(waiting__isnull=False)


def _waiting_cases(now: datetime) -> Iterator[tuple[AnySection, str, QuerySet[Any, Any]]]:
    todos.catch_up()
    for section in SECTIONS:
        if field := section.case_field:
            yield section, field, section.waiting(now).order_by().values_list(field, flat=True)
