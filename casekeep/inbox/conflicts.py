"""Readings that disagree, for the case's owner."""

from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet
from django.urls import reverse

from casekeep.inbox.owners import falls_to
from casekeep.inbox.section import Item, Section
from cases.models import Conflict
from cases.rules.vocabulary import CaseStatus
from core.models import Actor
from retention.queries.access import Readings, folders_open_to


class Conflicts(Section[Conflict]):
    key, title, flag, tone = "conflicts", "Conflicts", "Conflict", "warn"
    advice = "Findings disagree, and the case waits until you say which stands."
    queue = ("raised_at",)

    def waiting(self, now: datetime) -> QuerySet[Conflict]:
        return Conflict.objects.filter(decided_at=None, case__status=CaseStatus.OPEN)

    def for_person(self, person: Actor, now: datetime) -> QuerySet[Conflict]:
        rows = self.waiting(now).filter(folders_open_to(person, "case__folder"), falls_to(person))
        return rows.select_related("case")

    def records(self, row: Conflict) -> list[UUID]:
        return [row.record_id]

    def item(self, row: Conflict, readings: Readings, now: datetime) -> Item:
        return Item(
            id=row.pk,
            case=row.case,
            what="Findings disagree",
            about=readings.text(row.record_id, "text") or readings.text(row.record_id, "key"),
            status="Undecided",
            tone=self.tone,
            since=row.raised_at,
            verb="Decide",
            url=reverse("decide-conflict", args=[row.pk]),
        )
