from cases.models import Destination
from cases.rules.vocabulary import Basis
from core.api.routes import Routes
from core.errors import NotFound
from core.models import Actor
from core.rules.roles import ADMINS
from core.rules.types import Reply, checked_key
from reconciliation.actions import destinations

routes = Routes("Destinations")


class DestinationView(Reply):
    name: str
    enabled: bool
    send_seconds: int
    settle_seconds: int | None
    accepts: list[Basis] | None


def show_destination(destination: Destination, by: Actor) -> DestinationView:
    return DestinationView.model_validate(destination, from_attributes=True)


@routes.put("destinations/<str:name>", ADMINS, show=show_destination)
def set_destination(by: Actor, name: str, body: destinations.DestinationSettings) -> Destination:
    """Set up a destination."""
    return destinations.set_destination(name=checked_key(name), settings=body, by=by)


@routes.get("destinations/<str:name>", ADMINS)
def read_destination(by: Actor, name: str) -> DestinationView:
    """Read a destination's settings."""
    if destination := Destination.objects.filter(name=checked_key(name)).first():
        return show_destination(destination, by)
    raise NotFound("There is no such destination. It is made by its first proposal, or by setting it up.")
