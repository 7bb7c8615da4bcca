"""Noting that outside holders must be told of a change. It is done in the transaction that makes the change."""

from datetime import datetime

from django.db import connection
from django.db.models import OuterRef, Q, QuerySet, Subquery

from core import jobs
from retention.models import Copy, Notice, Record


def notify(records: QuerySet[Record], change: str, *, now: datetime) -> int:
    """A holder that was last told just this is not told again."""
    last = Notice.objects.filter(copy=OuterRef("pk")).order_by("-pk").values("change")[:1]
    copies = Copy.objects.filter(record__in=records.values("pk")).alias(last=Subquery(last))
    chosen, parameters = copies.filter(Q(last=None) | ~Q(last=change)).values("pk").query.sql_with_params()
    with connection.cursor() as cursor:
        note = f"INSERT INTO retention_notice (change, at, copy_id) SELECT %s, %s, id FROM ({chosen}) chosen(id)"
        cursor.execute(note, [change, now, *parameters])
        count = int(cursor.rowcount)
    if count:
        jobs.wake("propagation")
    return count
