"""Loading a destination's connector, its masked settings and its health."""

from datetime import datetime
from typing import Any

from django.db.models import F, QuerySet, TextField, Value
from django.db.models.functions import Coalesce, NullIf

from cases.models import Attempt, Destination
from cases.queries.hashes import effect_of
from cases.rules.vocabulary import AttemptStatus, Kind
from core import secrets
from core.db import clock
from core.errors import Invalid
from core.rules.types import Reply
from reconciliation.connectors import registry
from reconciliation.connectors.base import CannotTell, Connector, Order
from reconciliation.models import Connection
from reconciliation.rules.faults import Fault

KNOWN_EFFECTS = 3


class Health(Reply):
    proven: bool
    """The connector has found an effect with its present settings, so its "absent" counts."""
    passed_control: bool
    """With its present settings, it did not find an effect under a key that was never sent."""
    called_at: datetime | None
    fault: Fault | None
    """What is wrong with sending or, if nothing is, with reading."""
    send_fault: Fault | None
    """It stays until a send is accepted."""
    read_fault: Fault | None
    http_status: int | None
    explanation: str | None
    retry_at: datetime | None


def connection_of(destination: Destination) -> Connection | None:
    return Connection.objects.filter(destination=destination).first()


def connector_of(connection: Connection) -> Connector[Any]:
    try:
        return registry.build(secrets.decrypt(connection.sealed))
    except (secrets.Unreadable, Invalid):
        raise CannotTell(Fault.SETTINGS) from None


def stored_settings(connection: Connection | None) -> dict[str, Any]:
    """The settings as they were given, credentials included. Empty if there are none, or they cannot be read."""
    try:
        return registry.with_default_urls(secrets.decrypt(connection.sealed)) if connection else {}
    except (secrets.Unreadable, Invalid):
        return {}


def shown_settings(connection: Connection) -> dict[str, Any]:
    """The settings, with each credential masked. Sending a mask back keeps its credential."""
    try:
        return {"type": connection.type, **connector_of(connection).settings.model_dump(mode="json")}
    except CannotTell:
        return {"type": connection.type}


def health_of(connection: Connection) -> Health:
    send_fault = Fault(connection.send_fault) if connection.send_fault else None
    missing = missing_setting(connection)
    read_fault = Fault(connection.fault) if connection.fault else missing
    if not (send_fault or read_fault) and connection.retry_at and connection.retry_at > clock.now():
        read_fault = Fault.THROTTLED
    sentences = [f"Sending is failing. {send_fault.explanation}"] if send_fault else []
    sentences += [fault.explanation for fault in dict.fromkeys([read_fault, missing]) if fault and fault != send_fault]
    return Health.from_row(
        connection,
        fault=send_fault or read_fault,
        send_fault=send_fault,
        read_fault=read_fault,
        http_status=connection.send_status if send_fault else connection.fault_status,
        explanation=" ".join(sentences) or None,
    )


def failing() -> QuerySet[Connection]:
    """The connections whose sends or reads are failing, annotated with `shown_fault`."""
    shown = Coalesce(NullIf(F("send_fault"), Value("")), F("fault"), output_field=TextField())
    return Connection.objects.annotate(shown_fault=shown).exclude(fault="", send_fault="")


def can_read_back(attempt: Attempt) -> bool:
    """Whether it is a dispatched write, at a destination whose connector can look for it."""
    is_dispatched_write = attempt.kind == Kind.WRITE and not (attempt.imported or attempt.manual)
    return is_dispatched_write and attempt.revision.destination.reads_back


def order_for(attempt: Attempt) -> Order:
    return Order(effect_of(attempt.case, attempt.revision), str(attempt.revision_id))


def known_effects(destination_id: str) -> list[Order]:
    """The latest few effects known to be in the destination, by which a readback can prove itself."""
    succeeded = Attempt.objects.filter(
        status=AttemptStatus.SUCCEEDED,
        kind=Kind.WRITE,
        imported=False,
        manual=False,
        revision__destination=destination_id,
        revision__record__destroyed_at=None,
    )
    latest = succeeded.select_related("case", "revision__record").order_by("-dispatched_at")[:KNOWN_EFFECTS]
    return [order_for(attempt) for attempt in latest]


def missing_setting(connection: Connection) -> Fault | None:
    try:
        return connector_of(connection).missing_setting
    except CannotTell as error:
        return error.fault
