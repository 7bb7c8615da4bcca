"""Identifiers that were found in content, and tagging the records that hold them."""

from typing import Annotated
from uuid import UUID

from django.db.models import F
from django.http import HttpRequest
from pydantic import Field

from core.api.paging import Page, Paged, page_of
from core.api.routes import Routes
from core.db import clock
from core.models import Actor
from core.rules.roles import PRIVACY
from core.rules.types import Key, Name, Reply, Request
from retention.actions import tagging
from retention.models import Mention
from retention.queries import discovery
from retention.queries.requests import require_desk
from retention.rules.mentions import MentionKind

routes = Routes("Retention")


class DiscoveryFilter(Paged):
    workflow: Key | None = None
    agent: Name | None = None
    """Who wrote the record."""
    kind: MentionKind | None = None
    case: UUID | None = None


class DiscoveryView(Reply):
    id: int
    record: UUID
    case: UUID
    kind: MentionKind


class Tagging(Request):
    discoveries: Annotated[list[Annotated[int, Field(ge=1, lt=2**63)]], Field(min_length=1, max_length=200)]
    """The `id` of each. One that has gone, or is tagged already, is passed over."""


class TaggingView(Reply):
    identifiers: int
    records: int
    """Their other versions and what was derived from them are tagged too, and are not counted."""
    refused: list[int]
    """Discoveries about someone who is erased or restricted. Open a privacy request to take those records in."""


def view_discoveries(rows: list[Mention]) -> list[DiscoveryView]:
    return [DiscoveryView(id=row.pk, record=row.record_id, case=vars(row)["case"], kind=row.kind) for row in rows]


def show_tagged(tagged: tagging.Tagged, by: Actor) -> TaggingView:
    return TaggingView(**vars(tagged))


@routes.get("discoveries", PRIVACY)
def list_discoveries(by: Actor, query: DiscoveryFilter, request: HttpRequest) -> Page[DiscoveryView]:
    """List identifiers found in records that are not tagged with them.

    There is one entry for each identifier in each record, the latest found first. Read the record for the identifier.
    """
    require_desk(by)
    found = discovery.discoveries(
        clock.now(), workflow=query.workflow, agent=query.agent, kind=query.kind, case=query.case
    )
    rows = found.annotate(case=F("record__folder"))
    return page_of(rows, order="-id", asked=query, request=request, show=view_discoveries)


@routes.post("discoveries/tag", PRIVACY, show=show_tagged)
def tag_discoveries(by: Actor, body: Tagging) -> tagging.Tagged:
    """Tag records with the identifiers found in them."""
    return tagging.tag_mentions(mentions=body.discoveries, by=by)
