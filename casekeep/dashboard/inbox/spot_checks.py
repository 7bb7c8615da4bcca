"""Spot checks in the inbox of each reviewer who may do them."""

from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from casekeep.dashboard.inbox.links import link
from casekeep.dashboard.inbox.section import Item, Section
from casekeep.dashboard.spot_checks import queries
from cases.models import SpotCheck
from core.models import Actor
from core.web.display.values import label
from retention.queries.access import Readings


class SpotChecks(Section[SpotCheck]):
    key, title, case_badge, tone = "spot-checks", "Spot checks", "Drawn for a spot check", "info"
    kind, since_field = "spot_check", "drawn_at"
    revision_field, to_money = "attempt__revision", "attempt__"
    description = "These went through by themselves, and were drawn at random. Would you have approved them?"
    # A case does not wait for its check.
    case_field = None
    queue = ("drawn_at",)
    deadlines_first = False

    def waiting(self, now: datetime) -> QuerySet[SpotCheck]:
        return queries.waiting()

    def for_person(self, person: Actor, now: datetime) -> QuerySet[SpotCheck]:
        return queries.open_to(person).select_related("case", "attempt__revision")

    def records(self, row: SpotCheck) -> list[UUID]:
        return [row.attempt.revision.record_id]

    def item(self, row: SpotCheck, readings: Readings, now: datetime) -> Item:
        revision = row.attempt.revision
        return Item(
            id=row.pk,
            case=row.case,
            what=label(revision.action),
            about=readings.text(revision.record_id, "subject"),
            amount=row.attempt.amount,
            currency=row.attempt.currency,
            status="Sent automatically",
            since=row.drawn_at,
            button="Check",
            url=link("spot-check", row.pk),
        )
