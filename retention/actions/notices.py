"""Noting that outside holders must be told of a change. It is done in the transaction that makes the change."""

from datetime import datetime

from django.db.models import OuterRef, Q, QuerySet, Subquery

from core import jobs
from retention.actions.sql import insert_for_each
from retention.models import Copy, Notice, Record
from retention.queries.access import about_a_restricted_subject, wholly_objected_to


def notify(records: QuerySet[Record], change: str, *, now: datetime) -> int:
    """A holder that was last told just this is not told again."""
    last = Notice.objects.filter(copy=OuterRef("pk")).order_by("-pk").values("change")[:1]
    copies = Copy.objects.filter(record__in=records.values("pk")).alias(last=Subquery(last))
    insert = "INSERT INTO retention_notice (change, at, copy_id) SELECT %s, %s, id FROM ({}) chosen(id)"
    count = insert_for_each(insert, [change, now], copies.filter(Q(last=None) | ~Q(last=change)))
    if count:
        jobs.wake("propagation")
    return count


def notify_unrestricted(records: QuerySet[Record], *, now: datetime) -> None:
    """For those of these records that nothing else still keeps from being used."""
    kept = records.filter(destroyed_at=None, restricted_at=None, pending_disposal=None)
    notify(kept.filter(~about_a_restricted_subject(), ~wholly_objected_to()), "unrestricted", now=now)
