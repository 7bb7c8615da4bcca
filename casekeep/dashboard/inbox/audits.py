"""Audits in the inbox of each reviewer who may do them."""

from datetime import datetime

from django.db.models import QuerySet

from casekeep.dashboard.audits import queries
from casekeep.dashboard.audits.models import Audit
from casekeep.dashboard.inbox.links import link
from casekeep.dashboard.inbox.section import Item, Section
from core.models import Actor
from retention.queries.access import Readings


class Audits(Section[Audit]):
    key, title, case_badge, tone = "audits", "Audits", "Sampled for audit", "info"
    kind, since_field = "audit", "sample__drawn_at"
    description = "You had no part in these cases. See whether each can be rebuilt from its record alone."
    # A case does not wait for its audit.
    case_field = None
    queue = ("started_at", "sample__drawn_at", "case__number")
    deadlines_first = False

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
            notes=[f"Sampled by {row.sample.drawn_by.name}"],
            since=row.sample.drawn_at,
            button="Audit",
            url=link("audit", row.pk),
        )
