"""How each destination stands, for the pages that list them."""

from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q, QuerySet

from cases.models import Destination, Freeze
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
    freezes = Freeze.objects.filter(Q(destination=None) | Q(destination=OuterRef("pk")), lifted_at=None)
    return Destination.objects.select_related("connection").annotate(frozen=Exists(freezes)).order_by("name")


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
