"""Which versions of sources are current."""

from datetime import datetime

from django.http import HttpRequest

from cases.actions import sources
from cases.models import Source
from cases.queries import source_list
from cases.queries.source_list import ListedSource
from cases.rules.inputs import Version
from core.api.paging import Page, Paged, page_of
from core.api.routes import Routes
from core.db import clock
from core.models import Actor
from core.rules.roles import READERS, Role
from core.rules.types import Reply, Request, ShortText
from retention.queries.access import Reader

routes = Routes("Sources")


class SourceVersion(Request):
    uri: ShortText
    version: Version


class SourceQuery(Paged):
    uri: ShortText | None = None
    """Exactly as it is cited."""


class SourceState(Reply):
    changed_at: datetime
    confirmed_at: datetime


def show_source(source: Source, by: Actor) -> SourceState:
    return SourceState(changed_at=source.changed_at, confirmed_at=source.confirmed_at)


@routes.post("sources", (Role.SOURCE,), show=show_source)
def declare_source_version(by: Actor, body: SourceVersion) -> Source:
    """Say which version of a source is current."""
    return sources.declare_version(uri=body.uri, version=body.version, by=by)


@routes.get("sources", (*READERS, Role.SOURCE))
def list_sources(by: Actor, query: SourceQuery, request: HttpRequest) -> Page[ListedSource]:
    """List the declared sources that your cases cite, the latest change first.

    The `source` role alone reads no case, so it gets only the `uri` that it names.
    """
    reader = Reader(by, clock.now())
    return page_of(
        source_list.find(reader, query.uri),
        order=source_list.ORDER,
        asked=query,
        request=request,
        show=lambda found: source_list.describe(found, reader, query.uri),
    )
