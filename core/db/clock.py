"""The database's clock. Everything uses it, so that machines whose own clocks differ agree on every deadline."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from django.db.models import DateTimeField, Expression, ExpressionWrapper, Func
from django.db.models.functions import Now

from core.db import prepared

_shift = timedelta()


def now() -> datetime:
    """The time at this instant, not at the start of the transaction. Read it after taking a lock."""
    return from_database(prepared.rows("SELECT clock_timestamp()")[0][0])


def reading() -> Func:
    """The present time as a query's column, which saves a query. Pass the value through `from_database`."""
    return Func(function="clock_timestamp", output_field=DateTimeField())


def from_database(reading: datetime) -> datetime:
    """Convert a time read from the database to UTC, and apply any shift."""
    return reading.astimezone(UTC) + _shift


def in_query(shift: timedelta | None = None) -> Expression:
    """The time at which the query starts, for filters. It saves a query for `now`. A prepared one passes `shift()`."""
    return ExpressionWrapper(Now() + (_shift if shift is None else shift), DateTimeField())


def shift() -> timedelta:
    """What raw SQL must add to the database's time."""
    return _shift


@contextmanager
def shifted(by: timedelta) -> Iterator[None]:
    """Move this process's clock, so that the demo and the tests can make history through the real actions."""
    global _shift
    _shift += by
    try:
        yield
    finally:
        _shift -= by
