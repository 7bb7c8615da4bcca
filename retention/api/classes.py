"""Retention classes, and the events that start their periods."""

from datetime import datetime
from uuid import UUID

from django.http import HttpRequest

from core.api.paging import Page, Paged, page_of
from core.api.routes import Routes
from core.models import Actor
from core.rules.roles import PRIVACY, READERS
from core.rules.types import Reply, checked_key
from retention.actions import classes, events
from retention.api.reviews import ForecastView, show_forecast
from retention.models import RetentionClass, RetentionEvent
from retention.queries.forecasts import Forecast
from retention.rules.inputs import ClassChange, NewClass, NewEvent
from retention.rules.vocabulary import Disposal, Trigger

routes = Routes("Retention")


class ClassView(Reply):
    id: UUID
    code: str
    name: str
    period: str | None
    trigger: Trigger
    action: Disposal
    reason: str
    legal_duty: bool
    owner: str | None
    purposes: list[str]


class EventRecorded(Reply):
    retention_class: str
    at: datetime
    effect: ForecastView | None
    """What it did. Null when the request is repeated with its Idempotency-Key."""
    warning: str | None
    """Set if it concerns no record."""


def show_class(row: RetentionClass, by: Actor) -> ClassView:
    return ClassView.from_row(row, period=row.period or None, owner=row.owner.name if row.owner else None)


def show_event(recorded: events.Recorded, by: Actor) -> EventRecorded:
    effect = recorded.effect
    told = {"effect": show_forecast(effect, by), "warning": None if effect.records else events.MATCHES_NOTHING}
    return show_event_again(recorded.remembered, by).model_copy(update=told)


def show_event_again(event: RetentionEvent, by: Actor) -> EventRecorded:
    return EventRecorded(retention_class=event.retention_class_id, at=event.at, effect=None, warning=None)


@routes.get("retention-classes", READERS)
def list_classes(by: Actor, query: Paged, request: HttpRequest) -> Page[ClassView]:
    """List the retention classes."""
    rows = RetentionClass.objects.select_related("owner")
    return page_of(rows, order="code", asked=query, request=request, show=lambda x: [show_class(r, by) for r in x])


@routes.post("retention-classes", PRIVACY, show=show_class, status=201)
def add_class(by: Actor, body: NewClass) -> RetentionClass:
    """Add a retention class."""
    return classes.add_class(asked=body, by=by)


@routes.put("retention-classes/<str:name>", PRIVACY, show=show_class)
def change_class(by: Actor, name: str, body: ClassChange) -> RetentionClass:
    """Change the retention class with this code.

    Its records get new dates, and those whose new period has already ended expire at once.
    """
    return classes.change_class(code=checked_key(name), rule=body, may_destroy=body.destroy, by=by)


@routes.post("retention-events/preview", PRIVACY, show=show_forecast)
def preview_event(by: Actor, body: NewEvent) -> Forecast:
    """See which records an event concerns, and how many it would destroy. Nothing changes."""
    return events.preview(asked=body, by=by)


@routes.post("retention-events", PRIVACY, show=show_event, replay=show_event_again, status=201)
def record_event(by: Actor, body: NewEvent) -> events.Recorded:
    """Record an event that starts a period."""
    return events.record_event(asked=body, by=by)
