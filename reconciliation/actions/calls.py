"""Calling a connector, and recording its health. No call is made in a transaction or under a lock."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

from django.db.models import Case, F, QuerySet, TextField, Value, When

from cases.rules.vocabulary import Result
from core import outbound
from core.db import clock
from core.outbound import Answer, NoReply
from reconciliation.connectors.base import CannotTell, Connector, Sent
from reconciliation.models import Connection
from reconciliation.queries.connections import connector_of, missing_setting
from reconciliation.rules import caching, faults, masking, pacing
from reconciliation.rules.faults import Fault

T = TypeVar("T")

logger = logging.getLogger(__name__)


def call(connection: Connection, read: Callable[[Connector[Any]], T]) -> tuple[T, list[Answer]]:
    """Make a read-only call, and return its result with the HTTP answers behind it.

    Every failure, and any answer from a cache, raises `CannotTell`.
    """
    try:
        with outbound.uncached() as http_answers:
            reply = read(connector_of(connection))
    except NoReply as error:
        raise CannotTell(Fault(error.trouble)) from None
    except CannotTell:
        raise
    except Exception:
        # A team's own connector must not stop the job for every other destination.
        logger.exception("The connector of %s failed.", connection.pk)
        raise CannotTell(Fault.BROKEN) from None
    if any(caching.is_cached(answer.headers, now=datetime.now(UTC)) for answer in http_answers):
        raise CannotTell(Fault.CACHED)
    return reply, http_answers


@contextmanager
def recording_health(connection: Connection) -> Iterator[None]:
    """Record in the connection's health whether the reads in this block failed."""
    try:
        yield
    except CannotTell as error:
        record_error(connection, error)
        raise
    record_read(connection, None)


def call_and_record(connection: Connection, read: Callable[[Connector[Any]], T]) -> T:
    with recording_health(connection):
        return call(connection, read)[0]


def scrubbed(connection: Connection, answer: Any) -> Any:
    return masking.scrub(answer, list(masking.secrets_in(connector_of(connection).settings.model_dump())))


def record_error(connection: Connection, error: CannotTell) -> None:
    record_read(connection, error.fault, status=error.status, retry_after=error.retry_after)


def record_read(
    connection: Connection, fault: Fault | None, *, status: int | None = None, retry_after: int | None = None
) -> None:
    missing = Value(missing_setting(connection) or "")
    lasting_fault = Case(When(fault__in=faults.UNTIL_FOUND, then=F("fault")), default=missing, output_field=TextField())
    _update_health(connection, fault, retry_after, {"fault": fault or lasting_fault, "fault_status": status})


def record_send(connection: Connection, sent: Sent) -> None:
    """Record a send's result in the connection's health. Only an accepted send clears a send fault."""
    changes: dict[str, Any] = {}
    if sent.result == Result.ACCEPTED:
        changes = {"send_fault": "", "send_status": None, "failed_sends": 0}
    elif sent.fault or sent.result != Result.NOT_SENT:
        changes = {"failed_sends": F("failed_sends") + 1}
        # A sound destination rejects an effect now and then.
        if sent.fault or connection.failed_sends + 1 >= faults.REJECTIONS_IN_A_ROW:
            changes |= {"send_fault": sent.fault or Fault.REJECTS_SENDS, "send_status": sent.status}
    _update_health(connection, sent.fault, sent.retry_after, changes)


def same_settings(connection: Connection) -> QuerySet[Connection]:
    """The connection's row, unless its settings have changed since: a call says nothing about newer settings."""
    return Connection.objects.filter(pk=connection.pk, version=connection.version)


def _update_health(
    connection: Connection, fault: Fault | None, retry_after: int | None, changes: dict[str, Any]
) -> None:
    now = clock.now()
    if fault and fault.is_outage:
        changes |= {"outages": F("outages") + 1, "backoff_until": now + pacing.pause_after(connection.outages + 1)}
    else:
        changes |= {"outages": 0, "backoff_until": None}
    if fault and retry_after:
        until = now + timedelta(seconds=retry_after)
        changes["retry_at"] = Case(When(retry_at__gt=until, then=F("retry_at")), default=Value(until))
    same_settings(connection).update(called_at=now, **changes)
