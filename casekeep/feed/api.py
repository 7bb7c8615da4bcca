"""The event feed."""

from typing import Annotated
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest
from pydantic import Field

from casekeep.feed import reading
from cases.models import Case
from cases.queries import cases, history
from cases.queries.shapes import EventView
from core.api.paging import Limit
from core.api.routes import Routes
from core.models import Actor, Event
from core.rules.roles import READERS
from core.rules.types import Name, Reply, Request

routes = Routes("Events", scoped=True)


class FeedFilter(Request):
    after: str | None = None
    """The `cursor` of an earlier reply, or `now`. Without it, the feed starts at the beginning."""
    case: UUID | None = None
    workflow: Name | None = None
    type: Annotated[str, Field(max_length=2000, pattern=r"^[a-z_.]+(,[a-z_.]+)*$")] | None = None
    """One or more types, with commas between them."""
    limit: Limit = 50


class FeedEvent(EventView):
    case: UUID
    workflow: str


class Feed(Reply):
    results: list[FeedEvent]
    next: str | None
    """Null once you have caught up."""
    cursor: str
    """Send this as `after` to get what follows."""


@routes.get("events", READERS)
def follow_events(by: Actor, query: FeedFilter, request: HttpRequest) -> Feed:
    """Follow the events of every case that you may read.

    It answers at once, skips nothing, and gives each case's events in their order.
    """
    found, cursor = reading.read_on(_matching(query, by), reading.cursor_at(query.after), query.limit)
    workflows = dict(Case.objects.filter(pk__in={event.stream for event in found}).values_list("pk", "workflow"))
    following = request.GET.copy()
    following["after"] = str(cursor)
    return Feed(
        results=[
            FeedEvent(**dict(history.view_event(event)), case=event.stream, workflow=workflows[event.stream])
            for event in found
        ],
        next=request.build_absolute_uri(f"?{following.urlencode()}") if cursor.has_more else None,
        cursor=str(cursor),
    )


def _matching(query: FeedFilter, by: Actor) -> QuerySet[Event]:
    visible = cases.visible_to(by)
    if query.case:
        visible = visible.filter(pk=cases.load(query.case, by).pk)
    if query.workflow:
        visible = visible.filter(workflow=query.workflow)
    events = Event.objects.filter(stream__in=visible.values("pk")).select_related("actor")
    return events.filter(type__in=query.type.split(",")) if query.type else events
