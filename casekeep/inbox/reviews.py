"""Cases whose date for another look has passed."""

from datetime import datetime

from django.db.models import QuerySet
from django.urls import reverse

from casekeep.inbox.section import Item, Section
from cases.models import Case
from cases.rules.vocabulary import CaseStatus
from core.display.values import label
from core.models import Actor
from retention.queries.access import Readings, folders_open_to


class OverdueReviews(Section[Case]):
    key, title, flag, tone = "reviews", "Overdue reviews", "Review overdue", "warn"
    advice = "Look at each again. Then amend it with a new review date, or end it."
    case_field = "pk"
    queue = ("next_review_at", "number")

    def waiting(self, now: datetime) -> QuerySet[Case]:
        return Case.objects.filter(status=CaseStatus.OPEN, next_review_at__lte=now)

    def for_person(self, person: Actor, now: datetime) -> QuerySet[Case]:
        return self.waiting(now).filter(folders_open_to(person)).select_related("owner")

    def item(self, row: Case, readings: Readings, now: datetime) -> Item:
        return Item(
            id=row.pk,
            case=row,
            what=label(row.state) or "Not started",
            status="Overdue",
            tone=self.tone,
            notes=[f"Owned by {row.owner.name}"] if row.owner else [],
            since=row.next_review_at,
            verb="Open",
            url=reverse("case", args=[row.pk]),
        )
