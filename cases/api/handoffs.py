from typing import Annotated
from uuid import UUID

from django.http import HttpRequest
from pydantic import Field

from cases.actions import handoffs
from cases.api.cases import show_case
from cases.models import Case, Handoff
from cases.queries.handoffs import HandoffDetails, HandoffView, read_details, view_handoffs
from cases.queries.ownership import handoffs_open_to
from cases.rules.vocabulary import HandoffStatus
from core.api.paging import Page, Paged, page_of
from core.api.routes import Routes
from core.db import clock
from core.models import Actor
from core.rules.roles import READERS, REVIEWERS
from core.rules.types import Name, Reason, Reply, Request, Text, Time
from retention.queries.access import Reader

routes = Routes("Handoffs")


class Offer(Request):
    cases: Annotated[list[UUID], Field(min_length=1, max_length=200)]
    to: Name
    note: Text | None = None
    due_at: Time | None = None
    """Unanswered by then, it escalates. By default, in an hour."""


class Offered(Reply):
    handoffs: list[HandoffView]


class HandoffFilter(Paged):
    status: HandoffStatus | None = None


def show_handoff(handoff: Handoff, by: Actor) -> HandoffView:
    return view_handoffs([handoff], Reader(by, clock.now()))[0]


def show_shift(first: Handoff, by: Actor) -> Offered:
    together = Handoff.objects.filter(shift=first.shift).select_related("offered_by", "to").order_by("case__number")
    return Offered(handoffs=view_handoffs(list(together), Reader(by, clock.now())))


@routes.post("handoffs", REVIEWERS, show=show_shift, status=201)
def offer_cases(by: Actor, body: Offer) -> Handoff:
    """Offer one case, or a shift's cases, to another reviewer."""
    return handoffs.offer(case_ids=body.cases, to=body.to, note=body.note, due_at=body.due_at, by=by)[0]


@routes.get("handoffs", READERS)
def list_handoffs(by: Actor, query: HandoffFilter, request: HttpRequest) -> Page[HandoffView]:
    """List handoffs, newest first."""
    rows, reader = handoffs_open_to(by), Reader(by, clock.now())
    rows = rows.filter(status=query.status) if query.status else rows
    return page_of(rows, order="-offered_at", asked=query, request=request, show=lambda x: view_handoffs(x, reader))


@routes.get("handoffs/<uuid:handoff_id>", READERS)
def read_handoff(by: Actor, handoff_id: UUID) -> HandoffDetails:
    """Read a handoff, with its brief as of now."""
    return read_details(handoff_id, Reader(by, clock.now()))


@routes.post("handoffs/<uuid:handoff_id>/accept", REVIEWERS, show=show_handoff)
def accept_handoff(by: Actor, handoff_id: UUID) -> Handoff:
    """Accept a case, and become its owner."""
    return handoffs.accept(handoff_id=handoff_id, by=by)


@routes.post("handoffs/<uuid:handoff_id>/decline", REVIEWERS, show=show_handoff)
def decline_handoff(by: Actor, handoff_id: UUID, body: Reason) -> Handoff:
    """Decline a case. It stays with its owner."""
    return handoffs.decline(handoff_id=handoff_id, reason=body.reason, by=by)


@routes.post("handoffs/<uuid:handoff_id>/withdraw", REVIEWERS, show=show_handoff)
def withdraw_handoff(by: Actor, handoff_id: UUID) -> Handoff:
    """Withdraw an offer."""
    return handoffs.withdraw_offer(handoff_id=handoff_id, by=by)


@routes.post("cases/<uuid:case_id>/take-on", REVIEWERS, show=show_case)
def take_case_on(by: Actor, case_id: UUID) -> Case:
    """Become the owner of a case that has escalated, or that has no owner."""
    return handoffs.take_on(case_id=case_id, by=by)
