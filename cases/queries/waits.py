"""Waits as readers see them."""

from collections.abc import Iterable
from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from cases.models import Wait
from cases.queries.schemas import WaitView
from core.db import prepared
from retention.queries.access import Readings

MAX_SHOWN = 40


@prepared.Query
def waits_of(case_id: UUID) -> QuerySet[Wait]:
    """Every open wait, then those that ended last."""
    return Wait.objects.filter(case=case_id).select_related("by", "ended_by").order_by("-ended_at", "at")[:MAX_SHOWN]


def records_of(waits: Iterable[Wait]) -> list[UUID | None]:
    """The IDs of the records that `view_wait` needs."""
    return [id for wait in waits for id in (wait.record_id, wait.note_id)]


def view_wait(wait: Wait, records: Readings, now: datetime) -> WaitView:
    return WaitView(
        id=wait.pk,
        description=records.text(wait.record_id, "description"),
        outcome=wait.outcome or None,
        until=wait.until,
        overdue=wait.ended_at is None and wait.until <= now,
        by=wait.by.name if wait.by else None,
        at=wait.at,
        ended_at=wait.ended_at,
        ended_by=wait.ended_by.name if wait.ended_by else None,
        note=records.text(wait.note_id, "note"),
    )
