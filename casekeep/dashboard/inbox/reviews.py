"""Cases whose review date has passed."""

from datetime import datetime

from django.db.models import QuerySet

from casekeep.dashboard.inbox.links import link
from casekeep.dashboard.inbox.section import Item, Section
from cases.models import Case
from cases.rules.vocabulary import CaseStatus
from core.models import Actor
from core.web.display.values import label
from retention.queries.access import Readings, case_folders_open_to


class OverdueReviews(Section[Case]):
    key, title, case_badge, tone = "reviews", "Overdue reviews", "Review overdue", "warn"
    kind, since_field = "review", "next_review_at"
    description = "Look at each again. Then amend it with a new review date, or end it."
    case_field = "pk"
    queue = ("next_review_at", "number")
    kept = True

    def waiting(self, now: datetime) -> QuerySet[Case]:
        return Case.objects.filter(status=CaseStatus.OPEN, next_review_at__lte=now)

    def for_person(self, person: Actor, now: datetime) -> QuerySet[Case]:
        return self.waiting(now).filter(case_folders_open_to(person)).select_related("owner")

    def item(self, row: Case, readings: Readings, now: datetime) -> Item:
        return Item(
            id=row.pk,
            case=row,
            what=label(row.state) or "Not started",
            status="Overdue",
            notes=[f"Owned by {row.owner.name}"] if row.owner else [],
            since=row.next_review_at,
            button="Open",
            url=link("case", row.pk),
        )
