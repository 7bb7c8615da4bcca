"""Data subjects' requests."""

from typing import Annotated
from uuid import UUID

from django.db.models import Q
from django.http import HttpRequest
from pydantic import Field

from core.api.paging import Page, Paged, page_of
from core.api.routes import Routes
from core.db import clock
from core.errors import Forbidden
from core.models import Actor, Webhook
from core.rules.roles import PRIVACY, REQUEST_OPENERS
from core.rules.types import Flag, Reason, Reply, Request, ShortText, Text, validate
from retention.actions import choices, desk_settings, execution, requests
from retention.api.copies import HolderAddress
from retention.models import PrivacyRequest
from retention.queries import certificates, intake, previews, reports, request_search
from retention.queries.access import Reader
from retention.queries.drafts import Draft, drafts
from retention.queries.plans import Plan
from retention.queries.requests import load, require_desk
from retention.rules.inputs import NewRequest
from retention.rules.objections import Purposes
from retention.rules.vocabulary import RequestKind, RequestStatus

routes = Routes("Privacy requests")
ONE = "privacy-requests/<uuid:request_id>"


class RequestFilter(Paged):
    status: RequestStatus | None = None
    kind: RequestKind | None = None
    reference: ShortText | None = None
    """In any letter case. An erasure destroys it."""
    subject: ShortText | None = None
    """Any of the person's identifiers. It also finds a completed erasure."""

    def chosen(self) -> Q:
        found = Q(**self.model_dump(include={"status", "kind"}, exclude_none=True))
        found &= request_search.with_reference(self.reference) if self.reference else Q()
        return found & request_search.with_subject(self.subject) if self.subject else found


class Drafts(Reply):
    drafts: list[Draft]


class WebhookSet(Reply):
    secret: str
    """For checking each message's signature. It is shown only now."""


class Identity(Request):
    method: Text
    """How it was checked."""


class Execution(Request):
    also: Annotated[list[UUID], Field(max_length=1000)] = []
    """Records that are about the subject though nobody had said so, from the preview's `matches`."""
    preview: Annotated[str, Field(max_length=100)] | None = None
    """The `digest` of the preview that you read. If the request would now do anything else, nothing is done."""
    before_access: Flag = False
    """Erase even though they have an open access request, which will then have nothing to give."""


class Omissions(Request):
    records: Annotated[list[UUID], Field(max_length=1000)]
    """To leave out, with their other versions and all that was derived from them. See the preview's `shared`."""


class Wording(Request):
    q: Annotated[str, Field(max_length=500)] | None = None
    """Words to find untagged records by, in place of the subject's identifier."""
    also: Annotated[str, Field(max_length=40_000)] | None = None
    """The records that you will name in `also` when you execute, separated by commas."""

    def ticked(self) -> list[UUID]:
        return validate(Execution, {"also": self.also.split(",") if self.also else []}).also


def show_request(request: PrivacyRequest, by: Actor) -> reports.RequestView:
    return reports.view(request, Reader(by, clock.now()))


def show_opened(request: PrivacyRequest, by: Actor) -> reports.RequestView | intake.IntakeView:
    return intake.read(request.pk, by) if intake.is_intake_only(by) else show_request(request, by)


def show_secret(made: tuple[Webhook, str], by: Actor) -> WebhookSet:
    return WebhookSet(secret=made[1])


@routes.post("privacy-requests", REQUEST_OPENERS, show=show_opened, status=201)
def open_request(by: Actor, body: NewRequest) -> PrivacyRequest:
    """Record a request, and start its clock.

    The intake role gets only `id`, `kind`, `received_at`, the first `due_at`, and a `status` of `open` or `finished`.
    """
    return requests.open_request(asked=body, by=by)


@routes.get("privacy-requests", REQUEST_OPENERS)
def list_requests(
    by: Actor, query: RequestFilter, request: HttpRequest
) -> Page[reports.RequestSummary] | Page[intake.IntakeView]:
    """List requests, newest first.

    The intake role gets those that it opened, with the fields that it got then, and can filter only by `kind`.
    """
    if intake.is_intake_only(by):
        if query.status or query.reference or query.subject:
            raise Forbidden("Only privacy staff can filter by status, reference or subject. Read a request by its id.")
        own = intake.opened_by(by).filter(query.chosen())
        return page_of(own, order="-opened_at", asked=query, request=request, show=intake.view)
    require_desk(by)
    rows, reader = PrivacyRequest.objects.filter(query.chosen()), Reader(by, clock.now())
    return page_of(rows, order="-opened_at", asked=query, request=request, show=lambda x: reports.summarise(x, reader))


@routes.get(ONE, REQUEST_OPENERS)
def read_request(by: Actor, request_id: UUID) -> reports.RequestView | intake.IntakeView:
    """Read a request, with its progress.

    The intake role can read one that it opened, with the fields that it got then.
    """
    return intake.read(request_id, by) if intake.is_intake_only(by) else show_request(load(request_id, by), by)


@routes.get(f"{ONE}/drafts", PRIVACY)
def read_drafts(by: Actor, request_id: UUID) -> Drafts:
    """Draft the replies that a request calls for now."""
    return Drafts(drafts=drafts(load(request_id, by), Reader(by, clock.now())))


@routes.post(f"{ONE}/acknowledge", PRIVACY, show=show_request)
def acknowledge_request(by: Actor, request_id: UUID) -> PrivacyRequest:
    """Record that the person has been told that their request arrived."""
    return requests.acknowledge_request(request_id=request_id, by=by)


@routes.post(f"{ONE}/purposes", PRIVACY, show=show_request)
def set_objection_purposes(by: Actor, request_id: UUID, body: Purposes) -> PrivacyRequest:
    """Say what an open objection is to."""
    return requests.set_purposes(request_id=request_id, purposes=body.purposes, by=by)


@routes.put("privacy-webhook", PRIVACY, show=show_secret)
def set_completion_webhook(by: Actor, body: HolderAddress) -> tuple[Webhook, str]:
    """Set where finished requests are announced.

    Each message has the type `request.finished`, and gives the `request`, its `kind` and its `status`.
    """
    return desk_settings.set_completion_webhook(url=body.url, by=by)


@routes.get(f"{ONE}/preview", PRIVACY)
def preview_request(by: Actor, request_id: UUID, query: Wording) -> previews.Preview:
    """See what a request would do, what would be kept and why.

    This counts as checking it. If it later comes to reach more that could be another person's, preview it again.
    """
    plan = Plan(load(request_id, by), clock.now(), query.ticked())
    checked = list(plan.to_check.values_list("pk", flat=True))
    shown = previews.preview(plan, Reader(by, plan.now), text=query.q)
    choices.note_checked(request_id=request_id, records=checked, by=by)
    return shown


@routes.get(f"{ONE}/certificate", PRIVACY)
def read_certificate(by: Actor, request_id: UUID) -> certificates.Certificate:
    """Read what a request did."""
    return certificates.certificate(load(request_id, by), clock.now())


@routes.post(f"{ONE}/leave-out", PRIVACY, show=show_request)
def leave_out(by: Actor, request_id: UUID, body: Omissions) -> PrivacyRequest:
    """Leave records out of an access request's package."""
    return choices.leave_out(request_id=request_id, records=body.records, by=by)


@routes.post(f"{ONE}/decide", PRIVACY, show=show_request)
def decide_on_request(by: Actor, request_id: UUID, body: choices.Decisions) -> PrivacyRequest:
    """Say whether similar subjects are the requester, and whether an erasure keeps another person's records.

    On an erasure or a restriction that has run, it takes effect at once. An access request that gains a subject
    is opened again, so that its package can be checked.
    """
    return choices.decide(request_id=request_id, decisions=body, by=by)


@routes.post(f"{ONE}/verify-identity", PRIVACY, show=show_request)
def verify_identity(by: Actor, request_id: UUID, body: Identity) -> PrivacyRequest:
    """Record that the requester is who they say."""
    return requests.verify_identity(request_id=request_id, method=body.method, by=by)


@routes.post(f"{ONE}/execute", PRIVACY, show=show_request)
def execute_request(by: Actor, request_id: UUID, body: Execution) -> PrivacyRequest:
    """Carry a request out.

    An erasure or a restriction takes effect on every read at once. The propagation job finishes it.
    """
    return execution.execute_request(request_id=request_id, by=by, **dict(body))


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
    """Lift a restriction or an objection."""
    return requests.lift_restriction(request_id=request_id, reason=body.reason, by=by)
