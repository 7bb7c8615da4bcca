"""Keeping each record's dates true to its class, its folder and its parents."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet

from retention.models import Record
from retention.queries.dates import dates_of, unexpired
from retention.queries.lineage import children_of, first_parent_expiries
from retention.rules import expiry

BATCH = 1000


def reschedule(records: QuerySet[Record], *, now: datetime) -> None:
    """Work out these records' dates again, then those of whatever follows them. What has expired stays expired."""
    pending = list(records.values_list("pk", flat=True))
    while pending:
        moved = move_dates(pending[:BATCH], now)
        followers = children_of(moved).filter(follows_parents=True).values_list("pk", flat=True) if moved else ()
        pending = list(dict.fromkeys([*pending[BATCH:], *followers]))


def expire(ids: Sequence[UUID], *, now: datetime) -> None:
    """End these records now, whatever their class says. The expiry job destroys them."""
    records = Record.objects.filter(pk__in=ids)
    records.update(ends_by=now)
    reschedule(records, now=now)


def move_dates(ids: Sequence[UUID], now: datetime) -> list[UUID]:
    """Work out one batch of records' dates again. Returns the records whose dates changed."""
    # A legal duty keeps an expired record too, so its period must still be able to start and end.
    movable = unexpired(now) | Q(retention_class__legal_duty=True)
    live = Record.objects.filter(movable, pk__in=ids, destroyed_at=None)
    live = live.select_related("folder", "retention_class").defer("body").order_by("pk")
    records = list(live.select_for_update(of=["self"], no_key=True))
    first_parent = first_parent_expiries([record.pk for record in records if record.follows_parents])
    moves: dict[expiry.Dates, list[UUID]] = defaultdict(list)
    for record in records:
        dates = dates_of(record, record.retention_class, [first_parent.get(record.pk)])
        if record.expires_at and record.expires_at <= now:
            dates = expiry.Dates(dates.due_at, record.expires_at)
        if dates != expiry.Dates(record.due_at, record.expires_at):
            moves[dates].append(record.pk)
    for dates, moved in moves.items():
        Record.objects.filter(pk__in=moved).update(due_at=dates.due_at, expires_at=dates.expires_at)
    return [id for moved in moves.values() for id in moved]
