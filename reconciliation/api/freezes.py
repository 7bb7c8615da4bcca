from datetime import datetime
from uuid import UUID

from django.http import HttpRequest

from cases.actions import freezes
from cases.models import Freeze
from core.api.paging import Page, Paged, page_of
from core.api.routes import Routes
from core.models import Actor
from core.rules.roles import ADMINS
from core.rules.types import Key, Reason, Reply

routes = Routes("Destinations")


class NewFreeze(Reason):
    """Every member of staff can read the reason, and it is never erased: put no personal data in it."""

    destination: Key | None = None
    """With none, every destination."""


class FreezeView(Reply):
    id: UUID
    destination: str | None
    reason: str
    at: datetime
    lifted_at: datetime | None


class FreezeMade(FreezeView):
    unrecalled: list[UUID]
    """Attempts whose permission was already given, and whose senders have not reported."""


def view(freeze: Freeze) -> FreezeView:
    return FreezeView.from_row(freeze, destination=freeze.destination_id)


def show_freeze(freeze: Freeze, by: Actor) -> FreezeMade:
    return FreezeMade(**dict(view(freeze)), unrecalled=list(freezes.unrecalled(freeze).values_list("pk", flat=True)))


@routes.post("freezes", ADMINS, show=show_freeze, status=201)
def freeze_dispatch(by: Actor, body: NewFreeze) -> Freeze:
    """Freeze dispatch."""
    return freezes.freeze(reason=body.reason, destination=body.destination, by=by)


@routes.get("freezes", ADMINS)
def list_freezes(query: Paged, request: HttpRequest) -> Page[FreezeView]:
    """List the freezes in force, newest first."""
    found = Freeze.objects.filter(lifted_at=None)
    return page_of(found, order="-at", asked=query, request=request, show=lambda rows: [*map(view, rows)])


@routes.post("freezes/<uuid:freeze_id>/lift", ADMINS, show=show_freeze)
def lift_freeze(by: Actor, freeze_id: UUID, body: Reason) -> Freeze:
    """Lift a freeze."""
    return freezes.lift_freeze(freeze_id=freeze_id, reason=body.reason, by=by)
