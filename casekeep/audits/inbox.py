"""Audits in the inbox of each reviewer who may do them."""

from datetime import datetime

from django.db.models import QuerySet
from django.urls import reverse

from casekeep.audits import queries
from casekeep.audits.models import Audit
from casekeep.inbox.section import Item, Section
from core.models import Actor
from retention.queries.access import Readings


class Audits(Section[Audit]):
    key, title, flag, tone = "audits", "Audits", "Sampled for audit", "info"
    advice = "You had no part in these cases. See whether each can be rebuilt from its record alone."
    # A case does not wait for its audit.
    case_field = None
    queue = ("started_at", "sample__drawn_at", "case__number")
    minds_deadlines = False

    def waiting(self, now: datetime) -> QuerySet[Audit]:
        return queries.waiting()

    def for_person(self, person: Actor, now: datetime) -> QuerySet[Audit]:
        return queries.open_to(person, now).select_related("case", "sample__drawn_by")

    def item(self, row: Audit, readings: Readings, now: datetime) -> Item:
        return Item(
            id=row.pk,
            case=row.case,
            what="Reconstruction audit",
            status="Started" if row.started_at else "Not started",
            tone=self.tone,
            notes=[f"Sampled by {row.sample.drawn_by.name}"],
            since=row.sample.drawn_at,
            verb="Audit",
            url=reverse("audit", args=[row.pk]),
        )
