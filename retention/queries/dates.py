"""When a record's period ends, under any class."""

from collections.abc import Iterable
from datetime import datetime

from django.db.models import Max, Q

from retention.models import Record, RetentionClass, RetentionEvent
from retention.rules import expiry
from retention.rules.vocabulary import Lifetime, Trigger


def started_at(record: Record, retention_class: RetentionClass) -> datetime | None:
    """None until the class's trigger has happened."""
    if retention_class.trigger == Trigger.EVENT:
        concerning = Q(folder=record.folder_id) | Q(subject__in=record.subjects)
        events = RetentionEvent.objects.filter(concerning, retention_class=retention_class)
        # The longest keep wins.
        latest: datetime | None = events.aggregate(at=Max("at"))["at"]
        return latest
    if retention_class.trigger == Trigger.CASE_CLOSED:
        return record.folder.closed_at
    if retention_class.trigger == Trigger.SUPERSEDED:
        return record.replaced_at
    return record.counted_from or record.created_at


def dates_of(
    record: Record, retention_class: RetentionClass, parents_expire: Iterable[datetime | None]
) -> expiry.Dates:
    limits = list(parents_expire) if record.follows_parents else []
    if record.lifetime == Lifetime.WORKING:
        limits.append(record.folder.working_until or record.expires_at)
    start = started_at(record, retention_class)
    dates = expiry.dates(retention_class.rule, start=start, limits=limits, extended_until=record.extended_until)
    if end := record.ends_by:
        return expiry.Dates(min(dates.due_at or end, end), min(dates.expires_at or end, end))
    return dates


def unexpired(now: datetime) -> Q:
    return Q(expires_at=None) | Q(expires_at__gt=now)
