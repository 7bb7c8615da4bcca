"""Keeping each record's dates true to its class, its folder and its parents."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from django.db.models import Min, Q, QuerySet

from retention.models import Edge, Record
from retention.queries.dates import dates_of
from retention.rules import expiry

BATCH = 1000


def reschedule(records: QuerySet[Record], *, now: datetime) -> None:
    """Work out these records' dates again, then those of whatever follows them. What has expired stays expired."""
    pending = list(records.values_list("pk", flat=True))
    while pending:
        moved = move_dates(pending[:BATCH], now)
        followers = Edge.objects.filter(parent__in=moved, child__follows_parents=True)
        pending = list(dict.fromkeys([*pending[BATCH:], *followers.values_list("child", flat=True)]))


def move_dates(ids: Sequence[UUID], now: datetime) -> list[UUID]:
    """Those whose dates moved."""
    # A legal duty keeps an expired record too, so its period must still be able to start and end.
    movable = Q(expires_at=None) | Q(expires_at__gt=now) | Q(retention_class__legal_duty=True)
    live = Record.objects.filter(movable, pk__in=ids, destroyed_at=None)
    live = live.select_related("folder", "retention_class").defer("body").order_by("pk")
    records = list(live.select_for_update(of=["self"], no_key=True))
    followers = Edge.objects.filter(child__in=[record.pk for record in records if record.follows_parents])
    first_parent = dict(followers.values_list("child").annotate(Min("parent__expires_at")))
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
