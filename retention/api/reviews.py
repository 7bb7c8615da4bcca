"""Disposition review, and the effect of changing a class."""

from datetime import datetime

from django.http import HttpRequest

from core.api.paging import Page, Paged, page_of
from core.api.routes import Routes
from core.db import clock
from core.errors import NotFound
from core.models import Actor
from core.rules.roles import PRIVACY
from core.rules.types import Reply, checked_key
from retention.actions import reviews
from retention.api.records import RecordSummary, summarise
from retention.models import Record, RetentionClass
from retention.queries import forecasts, obstacles
from retention.queries.forecasts import Forecast
from retention.queries.requests import require_desk
from retention.rules.inputs import ClassChange, Review

routes = Routes("Retention")


class ForecastView(Reply):
    records: int
    """How many are in the class, were chosen, or are concerned by the event."""
    moved: int
    """Of those, how many get a new date, or a new action on that date."""
    destroyed: int
    """How many are destroyed at once, with the summaries, embeddings and caches that follow them."""
    followers: int
    """Of those destroyed, how many only follow another."""
    held: int
    """How many more stop being served, while a hold or another obstacle delays their destruction."""
    due_for_review: int


class DueRecord(RecordSummary):
    due_at: datetime | None


def show_forecast(forecast: Forecast, by: Actor) -> ForecastView:
    return ForecastView(**vars(forecast))


@routes.post("retention-classes/<str:name>/preview", PRIVACY, show=show_forecast)
def preview_class(by: Actor, name: str, body: ClassChange) -> Forecast:
    """See what changing a retention class would do. Nothing changes."""
    require_desk(by)
    retention_class = RetentionClass.objects.filter(code=checked_key(name)).first()
    if retention_class is None:
        raise NotFound("There is no such retention class.")
    return forecasts.of_changing([(retention_class, body)], clock.now())


@routes.get("disposition-reviews", PRIVACY)
def list_due(by: Actor, query: Paged, request: HttpRequest) -> Page[DueRecord]:
    """List the records that are due for review."""
    require_desk(by)

    def show(rows: list[Record]) -> list[DueRecord]:
        return [DueRecord(**dict(summarise(row, by)), due_at=row.due_at) for row in rows]

    due = obstacles.due_for_review(clock.now()).defer("body")
    return page_of(due, order="id", asked=query, request=request, show=show)


@routes.post("disposition-reviews/preview", PRIVACY, show=show_forecast)
def preview_review(by: Actor, body: Review) -> Forecast:
    """See what a review decision would do. Nothing changes."""
    return reviews.preview(asked=body, by=by)


@routes.post("disposition-reviews", PRIVACY, show=show_forecast)
def decide_review(by: Actor, body: Review) -> Forecast:
    """Destroy, extend or reclassify records that are due for review."""
    return reviews.decide(asked=body, by=by)
