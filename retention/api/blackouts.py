"""Black-outs in a package."""

from uuid import UUID

from core.api.routes import Routes
from core.db import clock
from core.models import Actor
from core.rules.roles import PRIVACY
from core.rules.types import Reply
from retention.actions.blackouts import NewBlackouts, black_out, remove_blackouts
from retention.models import PrivacyRequest
from retention.queries import blackouts
from retention.queries.access import Reader
from retention.queries.requests import load

routes = Routes("Privacy requests")
ALL = "privacy-requests/<uuid:request_id>/blackouts"


class Blackouts(Reply):
    blackouts: list[blackouts.BlackoutView]
    """All of the request's, oldest first. It has at most 200."""


def show_blackouts(request: PrivacyRequest, by: Actor) -> Blackouts:
    return Blackouts(blackouts=blackouts.listed(request, Reader(by, clock.now())))


@routes.get(ALL, PRIVACY)
def list_blackouts(by: Actor, request_id: UUID) -> Blackouts:
    """List what is blacked out in a package."""
    return show_blackouts(load(request_id, by), by)


@routes.post(ALL, PRIVACY, show=show_blackouts, status=201)
def add_blackouts(by: Actor, request_id: UUID, body: NewBlackouts) -> PrivacyRequest:
    """Hide words in every file of a package. The records are unchanged."""
    return black_out(request_id=request_id, asked=body, by=by)


@routes.post(f"{ALL}/<uuid:blackout_id>/remove", PRIVACY, show=show_blackouts)
def remove_blackout(by: Actor, request_id: UUID, blackout_id: UUID) -> PrivacyRequest:
    """Show blacked-out words again."""
    return remove_blackouts(request_id=request_id, blackout_ids=[blackout_id], by=by)
