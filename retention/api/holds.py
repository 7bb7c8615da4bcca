from datetime import datetime
from uuid import UUID

from django.http import HttpRequest

from core.api.paging import Page, Paged, page_of
from core.api.routes import Routes
from core.db import clock
from core.models import Actor
from core.rules.roles import PRIVACY
from core.rules.types import Reason, Reply
from retention.actions import holds
from retention.models import Hold
from retention.queries import suggestions
from retention.queries.access import Reader
from retention.queries.requests import require_desk
from retention.rules.inputs import NewHold

routes = Routes("Retention")


class HoldView(Reply):
    id: UUID
    reason: str | None
    case: UUID | None
    subject: str | None
    subjects: list[str]
    """The person's other identifiers."""
    retention_class: str | None
    placed_at: datetime
    released_at: datetime | None


class PlacedHold(HoldView):
    suggestions: list[suggestions.Suggestion]
    """Identifiers that occur with theirs, and that it does not cover. If any is theirs, place a hold on it too."""


def view_holds(rows: list[Hold], by: Actor) -> list[HoldView]:
    records = Reader(by, clock.now()).read_many(hold.record_id for hold in rows)
    return [
        HoldView.from_row(
            hold,
            reason=records.text(hold.record_id, "reason"),
            case=hold.case_id,
            subject=records.text(hold.record_id, "subject"),
            subjects=records.texts(hold.record_id, "subjects"),
            retention_class=hold.retention_class_id,
        )
        for hold in rows
    ]


def show_hold(hold: Hold, by: Actor) -> HoldView:
    return view_holds([hold], by)[0]


def show_placed(hold: Hold, by: Actor) -> PlacedHold:
    shown = show_hold(hold, by)
    identifiers = [shown.subject, *shown.subjects] if shown.subject else []
    return PlacedHold(**dict(shown), suggestions=suggestions.for_hold(identifiers, Reader(by, clock.now())))


@routes.get("holds", PRIVACY)
def list_holds(by: Actor, query: Paged, request: HttpRequest) -> Page[HoldView]:
    """List the holds in force, newest first."""
    require_desk(by)
    rows = Hold.objects.filter(released_at=None)
    return page_of(rows, order="-placed_at", asked=query, request=request, show=lambda found: view_holds(found, by))


@routes.post("holds", PRIVACY, show=show_placed, status=201)
def place_hold(by: Actor, body: NewHold) -> Hold:
    """Place a hold on a case, a subject or a class.

    Nothing that it covers is destroyed. It does not keep expired or erased records readable.
    """
    return holds.place_hold(asked=body, by=by)


@routes.post("holds/<uuid:hold_id>/release", PRIVACY, show=show_hold)
def release_hold(by: Actor, hold_id: UUID, body: Reason) -> Hold:
    """Release a hold."""
    return holds.release_hold(hold_id=hold_id, reason=body.reason, by=by)
