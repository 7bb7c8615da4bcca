"""Cases that need an owner's answer, or a new owner."""

from datetime import datetime

from django.db.models import QuerySet

from casekeep.dashboard.inbox.links import link
from casekeep.dashboard.inbox.section import Item, Section
from cases.models import Escalation, Handoff
from cases.queries.ownership import offered_to
from cases.rules.vocabulary import CaseStatus, HandoffStatus
from cases.views.case import CONCERNS
from core.models import Actor
from core.rules.roles import Role
from retention.queries.access import Readings


class Offers(Section[Handoff]):
    key, title, case_badge, tone = "handoffs", "Handoffs to you", "On offer", "info"
    kind, since_field = "handoff", "offered_at"
    due_field = "due_at"
    description = "Each stays with its owner until you accept it."
    queue = ("due_at", "case__number")
    deadlines_first = False
    kept = True

    def waiting(self, now: datetime) -> QuerySet[Handoff]:
        return Handoff.objects.filter(status=HandoffStatus.OFFERED)

    def for_person(self, person: Actor, now: datetime) -> QuerySet[Handoff]:
        return offered_to(person)

    def item(self, row: Handoff, readings: Readings, now: datetime) -> Item:
        overdue = row.due_at <= now
        return Item(
            id=row.pk,
            case=row.case,
            what=f"From {row.offered_by.name}",
            status="Overdue" if overdue else "Offered",
            tone="bad" if overdue else self.tone,
            since=row.offered_at,
            button="Read the brief",
            url=link("handoff", row.pk),
        )


class Escalations(Section[Escalation]):
    key, title, case_badge, tone = "escalations", "Escalated cases", "Escalated", "warn"
    kind, since_field = "escalation", "at"
    description = "Nobody may be looking after these. Any of their reviewers can take one on."
    roles = (Role.REVIEWER, Role.MANAGER)
    queue = ("at",)
    kept = True

    def waiting(self, now: datetime) -> QuerySet[Escalation]:
        return Escalation.objects.filter(ended_at=None, case__status=CaseStatus.OPEN)

    def for_person(self, person: Actor, now: datetime) -> QuerySet[Escalation]:
        return super().for_person(person, now).select_related("case__owner")

    def item(self, row: Escalation, readings: Readings, now: datetime) -> Item:
        return Item(
            id=row.pk,
            case=row.case,
            what=CONCERNS[row.concern],
            status=self.case_badge,
            notes=[f"Owned by {row.case.owner.name}" if row.case.owner else "It has no owner"],
            since=row.at,
            button="Open",
            url=link("case", row.case_id),
        )
