"""Destinations' connectors, as they are used and as they are shown."""

from datetime import datetime
from typing import Any

from cases.models import Attempt, Destination
from cases.queries.lines import effect_of
from cases.rules.vocabulary import AttemptStatus, Kind
from core import secrets
from core.errors import Invalid
from core.rules.types import Reply
from reconciliation.connectors import registry
from reconciliation.connectors.base import CannotTell, Connector, Order
from reconciliation.models import Connection
from reconciliation.rules.faults import Fault


class Health(Reply):
    proven: bool
    """The connector has found an effect with its present settings, so its "absent" counts."""
    called_at: datetime | None
    fault: Fault | None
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


def shown_settings(connection: Connection) -> dict[str, Any]:
    """With each credential masked. Sending the mask back keeps the credential."""
    try:
        return {"type": connection.type, **connector_of(connection).settings.model_dump(mode="json")}
    except CannotTell:
        return {"type": connection.type}


def health_of(connection: Connection) -> Health:
    fault = Fault(connection.fault) if connection.fault else None
    return Health(
        proven=connection.proven,
        called_at=connection.called_at,
        fault=fault,
        http_status=connection.fault_status,
        explanation=fault.explanation if fault else None,
        retry_at=connection.retry_at,
    )


def order_for(attempt: Attempt) -> Order:
    return Order(effect_of(attempt.case, attempt.revision), str(attempt.revision_id))


def known_effect(destination_id: str) -> Order | None:
    """The latest effect known to be in the destination, by which a readback can prove itself."""
    succeeded = Attempt.objects.filter(
        status=AttemptStatus.SUCCEEDED,
        kind=Kind.WRITE,
        imported=False,
        manual=False,
        revision__destination=destination_id,
        revision__record__destroyed_at=None,
    )
    attempt = succeeded.select_related("case", "revision__record").order_by("-dispatched_at").first()
    return order_for(attempt) if attempt else None
