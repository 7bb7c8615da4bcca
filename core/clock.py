"""The one clock: PostgreSQL's, so that machines whose own clocks differ still agree on every deadline."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from django.db import connection
from django.db.models import DateTimeField, Expression, ExpressionWrapper
from django.db.models.functions import Now

_shift = timedelta()


def now() -> datetime:
    """The time at this instant, not at the start of the transaction. Read it after taking a lock."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT clock_timestamp()")
        moment: datetime = cursor.fetchone()[0]
    return told_by(moment)


def told_by(reading: datetime) -> datetime:
    return reading.astimezone(UTC) + _shift


def in_query() -> Expression:
    """The time at which a query starts, for one that should not cost a second query for `now`."""
    return ExpressionWrapper(Now() + _shift, DateTimeField())


@contextmanager
def shifted(by: timedelta) -> Iterator[None]:
    """Move this process's clock, so that the demo and the tests can make history through the real actions."""
    global _shift
    _shift += by
    try:
        yield
    finally:
        _shift -= by
