"""The event feed."""

from typing import Annotated
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest
from pydantic import Field

from casekeep.integrations.feed import reading, stamps, watching
from cases.models import Case
from cases.queries import cases, history
from cases.queries.schemas import EventView
from cases.queries.spellings import workflow_for
from core.api.paging import Limit
from core.api.routes import Routes
from core.models import Actor, Event
from core.rules.roles import READERS
from core.rules.types import Name, Reply, Request

routes = Routes("Events", scoped=True)

MAX_WAIT_SECONDS = 60


class FeedFilter(Request):
    after: str | None = None
    """The `cursor` of an earlier reply, or `now`. Without it, the feed starts at the beginning."""
    case: UUID | None = None
    workflow: Name | None = None
    type: Annotated[str, Field(max_length=2000, pattern=r"^[a-z_.]+(,[a-z_.]+)*$")] | None = None
    """One or more types, with commas between them."""
    limit: Limit = 50
    wait: Annotated[float, Field(ge=0, le=MAX_WAIT_SECONDS)] = 0
    """Seconds for which an empty reply may be kept back. It comes sooner if there may be news: ask again."""
    stamp: Annotated[str, Field(max_length=64)] | None = None
    """The `stamp` of an earlier reply. If the case now has another, the reply is not kept back."""


class FeedEvent(EventView):
    case: UUID
    workflow: str


class Feed(Reply):
    results: list[FeedEvent]
    next: str | None
    """Null once you have caught up."""
    cursor: str
    """Send this as `after` to get what follows."""
    stamp: str | None
    """With `case`, this changes when the case's blockers may have changed with no event, as at its deadline."""


@routes.get("events", READERS)
def follow_events(by: Actor, query: FeedFilter, request: HttpRequest) -> Feed:
    """Follow the events of every case that you may read.

    It skips nothing, and gives each case's events in their order.
    """
    stamp = _stamp(query.case, by) if query.case else None
    found, cursor = _read(query, by)
    if not found:
        if query.wait and query.stamp in (None, stamp):
            watching.hold_reply(request, query.wait, by=by, case=query.case, after=cursor.done)
        return Feed(results=[], next=None, cursor=str(cursor), stamp=stamp)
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
        stamp=stamp,
    )


def _stamp(case_id: UUID, by: Actor) -> str:
    case, now = cases.load_unchecked_with_time(case_id)
    cases.require_access(case, by)
    return stamps.stamp_of(case, now)


def _read(query: FeedFilter, by: Actor) -> tuple[list[Event], reading.Cursor]:
    cursor = reading.cursor_at(query.after)
    if query.case and (caught_up := reading.skip_if_quiet(query.case, cursor)):
        return [], caught_up
    return reading.read_after(_matching(query, by), cursor, query.limit)


def _matching(query: FeedFilter, by: Actor) -> QuerySet[Event]:
    visible = cases.visible_to(by)
    if query.case:
        visible = visible.filter(pk=query.case)
    if query.workflow:
        visible = visible.filter(workflow=workflow_for(query.workflow).name)
    events = Event.objects.filter(stream__in=visible.values("pk")).select_related("actor")
    return events.filter(type__in=query.type.split(",")) if query.type else events
