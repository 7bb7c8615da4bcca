"""The inbox's sections, the most harmful to leave first."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from casekeep.audits.inbox import Audits
from casekeep.inbox.approvals import Approvals
from casekeep.inbox.conflicts import Conflicts
from casekeep.inbox.effects import PossibleDuplicates, UnapprovedEffects, UnknownEffects, UnverifiedEffects
from casekeep.inbox.handoffs import Escalations, Offers
from casekeep.inbox.reviews import OverdueReviews
from casekeep.inbox.section import AnySection

SECTIONS: list[AnySection] = [
    UnknownEffects(),
    Approvals(),
    Conflicts(),
    Offers(),
    Escalations(),
    PossibleDuplicates(),
    UnapprovedEffects(),
    UnverifiedEffects(),
    OverdueReviews(),
    Audits(),
]
ROLES = tuple(dict.fromkeys(role for section in SECTIONS for role in section.roles))


def cases_waiting(now: datetime, among: list[Any] | None = None) -> Iterator[tuple[AnySection, QuerySet[Any, Any]]]:
    """For each section, the identifiers of the cases that wait there for anyone."""
    for section in SECTIONS:
        if field := section.case_field:
            rows = section.waiting(now)
            if among is not None:
                rows = rows.filter(**{f"{field}__in": among})
            yield section, rows.values_list(field, flat=True)
