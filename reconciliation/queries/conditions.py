"""Each destination's freeze and connector health, for the pages that list destinations."""

from dataclasses import dataclass

from django.db.models import Q, QuerySet, Value

from cases.models import Destination
from cases.queries.freezes import freezes_in_force
from core.errors import Invalid
from reconciliation.connectors import registry
from reconciliation.queries.connections import Health, health_of


@dataclass(frozen=True)
class Condition:
    destination: Destination
    frozen: bool
    connector: str
    health: Health | None


def overview() -> QuerySet[Destination]:
    """Destinations, with all that `condition_of` reads."""
    frozen = freezes_in_force()
    is_frozen = Value(True) if None in frozen else Q(name__in=frozen)
    return Destination.objects.select_related("connection").annotate(frozen=is_frozen).order_by("name")


def condition_of(destination: Destination) -> Condition:
    connection = getattr(destination, "connection", None)
    return Condition(
        destination,
        frozen=vars(destination)["frozen"],
        connector=connector_label(connection.type) if connection else "",
        health=health_of(connection) if connection else None,
    )


def connector_label(kind: str) -> str:
    try:
        return getattr(registry.connector_class(kind), "label", kind)
    except Invalid:
        return kind
