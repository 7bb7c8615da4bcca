"""Conflicting findings, which the case's owner decides."""

from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from casekeep.dashboard.inbox.links import link
from casekeep.dashboard.inbox.section import Item, Section
from cases.models import Conflict
from cases.queries.ownership import falls_to
from cases.rules.vocabulary import CaseStatus
from core.models import Actor
from retention.queries.access import Readings


class Conflicts(Section[Conflict]):
    key, title, case_badge, tone = "conflicts", "Conflicts", "Conflict", "warn"
    kind, since_field = "conflict", "raised_at"
    description = "Findings disagree, and the case waits until you say which stands."
    queue = ("raised_at",)
    kept = True

    def waiting(self, now: datetime) -> QuerySet[Conflict]:
        return Conflict.objects.filter(decided_at=None, case__status=CaseStatus.OPEN)

    def for_person(self, person: Actor, now: datetime) -> QuerySet[Conflict]:
        return super().for_person(person, now).filter(falls_to(person, now))

    def records(self, row: Conflict) -> list[UUID]:
        return [row.record_id]

    def item(self, row: Conflict, readings: Readings, now: datetime) -> Item:
        return Item(
            id=row.pk,
            case=row.case,
            what="Findings disagree",
            about=readings.text(row.record_id, "text") or readings.text(row.record_id, "key"),
            status="Undecided",
            since=row.raised_at,
            button="Decide",
            url=link("decide-conflict", row.pk),
        )
