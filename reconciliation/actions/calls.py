"""Calling a connector, and keeping note of how it fares. No call is made in a transaction or under a lock."""

import logging
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

from django.db.models import Case, F, TextField, Value, When

from cases.rules.vocabulary import Sighting
from core import clock
from core.outbound import NoReply
from reconciliation.connectors.base import CannotTell, Connector, Order, Seen
from reconciliation.models import Connection, Errand
from reconciliation.queries.connections import connector_of, known_effect
from reconciliation.rules import masking, pacing
from reconciliation.rules.faults import Fault

T = TypeVar("T")

logger = logging.getLogger(__name__)


def ask(connection: Connection, question: Callable[[Connector[Any]], T]) -> T:
    """Make a call that writes nothing. However it fails, that is a `CannotTell`."""
    try:
        answer = _guarded(connection, question)
    except CannotTell as doubt:
        note_call(connection, doubt.fault, status=doubt.status, retry_after=doubt.retry_after)
        raise
    note_call(connection, None)
    return answer


def look_for(connection: Connection, order: Order) -> Seen:
    """Read an effect back. Finding one proves the settings, and so can finding an earlier one."""
    seen = ask(connection, lambda connector: connector.read_back(order))
    if not connection.proven:
        if seen.sighting != Sighting.ABSENT:
            _prove(connection)
        elif not try_to_prove(connection):
            note_call(connection, Fault.UNPROVEN)
    return Seen(seen.sighting, seen.observed, scrubbed(connection, seen.evidence))


def try_to_prove(connection: Connection) -> bool:
    order = known_effect(connection.pk)
    if order and ask(connection, lambda connector: connector.read_back(order)).sighting != Sighting.ABSENT:
        _prove(connection)
    return connection.proven


def scrubbed(connection: Connection, answer: Any) -> Any:
    return masking.scrub(answer, list(masking.secrets_in(connector_of(connection).settings.model_dump())))


def note_call(
    connection: Connection, fault: Fault | None, *, status: int | None = None, retry_after: int | None = None
) -> None:
    now = clock.now()
    changes: dict[str, Any] = {"fault": fault or "", "fault_status": status, "called_at": now}
    if fault is None:
        # That a send or a source's read went well says nothing for a readback that has never found anything.
        changes["fault"] = Case(
            When(fault=Fault.UNPROVEN, then=F("fault")), default=Value(""), output_field=TextField()
        )
    if fault and fault.is_outage:
        changes |= {"outages": F("outages") + 1, "resting_until": now + pacing.rest_after(connection.outages + 1)}
    else:
        changes |= {"outages": 0, "resting_until": None}
    if fault and retry_after:
        until = now + timedelta(seconds=retry_after)
        changes["retry_at"] = Case(When(retry_at__gt=until, then=F("retry_at")), default=Value(until))
    _as_it_was(connection).update(**changes)


def _guarded(connection: Connection, question: Callable[[Connector[Any]], T]) -> T:
    try:
        return question(connector_of(connection))
    except NoReply as silence:
        raise CannotTell(Fault(silence.trouble)) from None
    except CannotTell:
        raise
    except Exception:
        # A team's own connector must not stop the job for every other destination.
        logger.exception("The connector of %s failed.", connection.pk)
        raise CannotTell(Fault.BROKEN) from None


def _prove(connection: Connection) -> None:
    if _as_it_was(connection).update(proven=True, fault=""):
        connection.proven = True
        # Looks that it could not be trusted for are worth making again.
        Errand.objects.filter(destination=connection.pk, due_at__isnull=False, looks__gt=0).update(due_at=clock.now())


def _as_it_was(connection: Connection) -> Any:
    """What a call showed says nothing about settings that were saved while it ran."""
    return Connection.objects.filter(pk=connection.pk, version=connection.version)
