from datetime import datetime
from uuid import UUID

from django.http import HttpRequest

from core.api.paging import Page, Paged, page_of
from core.api.routes import Routes
from core.models import Actor
from core.rules.roles import PRIVACY
from core.rules.types import Name, Reply, Time
from retention.models import Read
from retention.queries import reads
from retention.queries.requests import load, require_desk

routes = Routes("Retention")


class ReadFilter(Paged):
    actor: Name | None = None
    token: UUID | None = None
    since: Time | None = None
    """The hour before it is included, since a repeat within an hour is not listed again."""
    until: Time | None = None
    case: UUID | None = None
    record: UUID | None = None
    request: UUID | None = None
    """A privacy request, for reads of records about its subject."""


class ReadView(Reply):
    actor: str
    token: UUID | None
    """Null for a read on a page, and for one from before tokens were recorded."""
    at: datetime
    records: list[UUID]
    """All that this read served, including any that the filter did not ask about."""


def view_reads(rows: list[Read]) -> list[ReadView]:
    return [ReadView(actor=row.actor.name, token=row.token_id, at=row.at, records=row.records) for row in rows]


@routes.get("reads", PRIVACY)
def list_reads(by: Actor, query: ReadFilter, request: HttpRequest) -> Page[ReadView]:
    """List who read what, newest first.

    The same actor and token reading the same records again within an hour is listed once.
    """
    require_desk(by)
    about = load(query.request, by) if query.request else None
    of = reads.records_of(case=query.case, record=query.record, request=about)
    rows = reads.find(actor=query.actor, token=query.token, since=query.since, until=query.until, of=of)
    return page_of(rows, order="-id", asked=query, request=request, show=view_reads)
