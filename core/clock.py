"""The one clock: PostgreSQL's, so that machines whose own clocks differ still agree on every deadline."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from django.db.models import DateTimeField, Expression, ExpressionWrapper, Func
from django.db.models.functions import Now

from core import prepared

_shift = timedelta()


def now() -> datetime:
    """The time at this instant, not at the start of the transaction. Read it after taking a lock."""
    return told_by(prepared.rows("SELECT clock_timestamp()")[0][0])


def reading() -> Func:
    """`now` as a column, to save asking for it apart. Pass the value through `told_by`."""
    return Func(function="clock_timestamp", output_field=DateTimeField())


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
