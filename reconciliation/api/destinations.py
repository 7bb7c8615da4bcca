from typing import Any

from cases.models import Destination
from cases.queries.spellings import find_destination
from cases.rules.vocabulary import Basis
from core.api.routes import Routes
from core.db import clock
from core.errors import NotFound
from core.models import Actor
from core.rules.roles import ADMINS
from core.rules.types import Reply, checked_key
from reconciliation.actions import destinations
from reconciliation.queries.callbacks import parked, receiver_of, secrets_of
from reconciliation.queries.connections import Health, connection_of, health_of, shown_settings
from reconciliation.rules.masking import MASK
from reconciliation.rules.signatures import Scheme

routes = Routes("Destinations")


class CallbacksView(Reply):
    scheme: Scheme
    secrets: list[str]
    """Masked."""


class DestinationView(Reply):
    name: str
    enabled: bool
    send_seconds: int
    settle_seconds: int | None
    overdue_seconds: int
    accepts: list[Basis] | None
    brokered: bool
    send_on_approval: bool
    synthetic: bool
    connector: dict[str, Any] | None = None
    """With every credential masked."""
    health: Health | None = None
    callbacks: CallbacksView | None = None
    parked_callbacks: int = 0
    """How many callbacks match no attempt yet."""


def show_destination(destination: Destination, by: Actor) -> DestinationView:
    view = DestinationView.model_validate(destination, from_attributes=True)
    if connection := connection_of(destination):
        view.connector, view.health = shown_settings(connection), health_of(connection)
    if receiver := receiver_of(destination):
        view.callbacks = CallbacksView(scheme=Scheme(receiver.scheme), secrets=[MASK for _ in secrets_of(receiver)])
    view.parked_callbacks = parked(clock.now()).filter(destination=destination).count()
    return view


@routes.put("destinations/<str:name>", ADMINS, show=show_destination)
def set_destination(by: Actor, name: str, body: destinations.DestinationSettings) -> Destination:
    """Set up a destination."""
    return destinations.set_destination(name=checked_key(name), settings=body, by=by)


@routes.get("destinations/<str:name>", ADMINS)
def read_destination(by: Actor, name: str) -> DestinationView:
    """Read a destination's settings."""
    return show_destination(_named(name), by)


@routes.post("destinations/<str:name>/test", ADMINS, show=show_destination, calls_out=True)
def try_destination(by: Actor, name: str) -> Destination:
    """Try the connector, without writing anything.

    It also checks that a key that was never sent finds nothing. The reply's `health` says how it went.
    """
    return destinations.try_connection(destination=_named(name), by=by).destination


def _named(name: str) -> Destination:
    if destination := find_destination(checked_key(name)):
        return destination
    raise NotFound("There is no such destination. It is made by its first proposal, or by setting it up.")
