"""Data subjects' requests."""

from typing import Annotated
from uuid import UUID

from django.http import HttpRequest, StreamingHttpResponse
from pydantic import Field

from core import clock
from core.api.paging import Page, Paged, page_of
from core.api.routes import Routes
from core.models import Actor
from core.rules.roles import PRIVACY
from core.rules.types import Reason, Request, Text
from retention.actions import requests
from retention.models import PrivacyRequest
from retention.queries import packages, reports
from retention.queries.access import Reader
from retention.queries.requests import load, require_desk
from retention.rules.inputs import NewRequest
from retention.rules.vocabulary import RequestStatus

routes = Routes("Privacy requests")
ONE = "privacy-requests/<uuid:request_id>"


class RequestFilter(Paged):
    status: RequestStatus | None = None


class Identity(Request):
    method: Text
    """How it was checked."""


class Execution(Request):
    also: Annotated[list[UUID], Field(max_length=1000)] = []
    """Records that are about the subject though nobody had said so, from the preview's `matches`."""


class Omissions(Request):
    records: Annotated[list[UUID], Field(max_length=1000)]
    """To leave out of the package. The preview's `shared` lists those that are also about someone else."""


class Wording(Request):
    q: Annotated[str, Field(max_length=500)] | None = None
    """Words to find untagged records by, in place of the subject's identifier."""


def show_request(request: PrivacyRequest, by: Actor) -> reports.RequestView:
    return reports.view(request, Reader(by, clock.now()))


@routes.post("privacy-requests", PRIVACY, show=show_request, status=201)
def open_request(by: Actor, body: NewRequest) -> PrivacyRequest:
    """Record a request, and start its clock."""
    return requests.open_request(asked=body, by=by)


@routes.get("privacy-requests", PRIVACY)
def list_requests(by: Actor, query: RequestFilter, request: HttpRequest) -> Page[reports.RequestSummary]:
    """List requests, newest first."""
    require_desk(by)
    rows, reader = (
        PrivacyRequest.objects.filter(**query.model_dump(include={"status"}, exclude_none=True)),
        Reader(by, clock.now()),
    )
    return page_of(rows, order="-opened_at", asked=query, request=request, show=lambda x: reports.summarise(x, reader))


@routes.get(ONE, PRIVACY)
def read_request(by: Actor, request_id: UUID) -> reports.RequestView:
    """Read a request, with its progress."""
    return show_request(load(request_id, by), by)


@routes.get(f"{ONE}/preview", PRIVACY)
def preview_request(by: Actor, request_id: UUID, query: Wording) -> reports.Preview:
    """See what a request reaches, what would be kept and why."""
    return reports.preview(load(request_id, by), Reader(by, clock.now()), text=query.q)


@routes.get(f"{ONE}/certificate", PRIVACY)
def read_certificate(by: Actor, request_id: UUID) -> reports.Certificate:
    """Read what a request did."""
    return reports.certificate(load(request_id, by), clock.now())


@routes.get(f"{ONE}/package", PRIVACY, streams=packages.Package)
def read_package(by: Actor, request_id: UUID) -> StreamingHttpResponse:
    """Download an access request's package.

    Executing the request releases it, for 30 days. It is made from the records as they are now.
    """
    request = load(request_id, by)
    pieces = packages.as_json(packages.cover(request, Reader(by, clock.now())), packages.batches(request, by))
    return StreamingHttpResponse(pieces, content_type="application/json")


@routes.post(f"{ONE}/leave-out", PRIVACY, show=show_request)
def leave_out(by: Actor, request_id: UUID, body: Omissions) -> PrivacyRequest:
    """Leave records out of an access request's package."""
    return requests.leave_out(request_id=request_id, records=body.records, by=by)


@routes.post(f"{ONE}/verify-identity", PRIVACY, show=show_request)
def verify_identity(by: Actor, request_id: UUID, body: Identity) -> PrivacyRequest:
    """Record that the requester is who they say."""
    return requests.verify_identity(request_id=request_id, method=body.method, by=by)


@routes.post(f"{ONE}/execute", PRIVACY, show=show_request)
def execute_request(by: Actor, request_id: UUID, body: Execution) -> PrivacyRequest:
    """Carry a request out.

    An erasure or a restriction takes effect on every read at once. The propagation job finishes it.
    """
    return requests.execute_request(request_id=request_id, also=body.also, by=by)


@routes.post(f"{ONE}/extend", PRIVACY, show=show_request)
def extend_request(by: Actor, request_id: UUID, body: Reason) -> PrivacyRequest:
    """Extend the time to answer, as far as the law allows."""
    return requests.extend_request(request_id=request_id, reason=body.reason, by=by)


@routes.post(f"{ONE}/reject", PRIVACY, show=show_request)
def reject_request(by: Actor, request_id: UUID, body: Reason) -> PrivacyRequest:
    """Turn a request down."""
    return requests.reject_request(request_id=request_id, reason=body.reason, by=by)


@routes.post(f"{ONE}/lift", PRIVACY, show=show_request)
def lift_restriction(by: Actor, request_id: UUID, body: Reason) -> PrivacyRequest:
    """Lift a restriction."""
    return requests.lift_restriction(request_id=request_id, reason=body.reason, by=by)
