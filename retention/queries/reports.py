"""A privacy request as its handlers see it, with its progress."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from core.rules.types import Reply
from retention.models import Destruction, PrivacyRequest
from retention.queries import requests
from retention.queries.access import Reader
from retention.queries.copies import holders_awaited
from retention.queries.desk_settings import backups_gone_at
from retention.queries.objections import unused_purposes
from retention.queries.requests import KeptView
from retention.rules import deadlines
from retention.rules.vocabulary import PAPERS, Regime, RequestKind, RequestStatus


class RequestSummary(Reply):
    id: UUID
    kind: RequestKind
    regime: Regime
    status: RequestStatus
    subject: str | None
    """Null once it has been erased."""
    subjects: list[str]
    """The person's other identifiers."""
    reference: str | None
    note: str | None
    received_at: datetime
    due_at: datetime
    extended_at: datetime | None
    acknowledge_by: datetime | None
    """When its receipt must be confirmed to the person, if the law asks for that."""
    acknowledged_at: datetime | None
    receipt_owed: bool
    purposes: list[str]
    """What an objection is to. With none, it is to every use."""
    verified_at: datetime | None
    executed_at: datetime | None
    finished_at: datetime | None
    lifted_at: datetime | None
    undecided: int
    """How many similar subjects and other people's records it waits for staff to decide on. The preview lists them."""


class RequestView(RequestSummary):
    records: int
    """How many it released, restricted or set out to erase."""
    destroyed: int
    kept: list[KeptView]
    """For a partial erasure, what is left and why. It finishes by itself when that ends."""
    holds: list[UUID]
    holders: list[str]
    """The outside holders that have yet to acknowledge their notices."""
    unused_purposes: list[str]
    """Those of an open objection that no reader, class or record of the person's has. They may be misspelt."""
    backups_gone_at: datetime | None
    """For a completed erasure, if the operator has said how long backups are kept."""


def summarise(rows: list[PrivacyRequest], reader: Reader) -> list[RequestSummary]:
    records = reader.read_many(request.record_id for request in rows)
    said = ("subject", "reference", "note")
    return [
        RequestSummary.from_row(
            request,
            **clock_of(request),
            subjects=records.texts(request.record_id, "subjects"),
            **{name: records.text(request.record_id, name) for name in said},
        )
        for request in rows
    ]


def view(request: PrivacyRequest, reader: Reader) -> RequestView:
    kept, holds = obstacles_of(request, reader.now)
    return RequestView(
        **dict(summarise([request], reader)[0]),
        records=request.records,
        destroyed=destroyed_for(request).count(),
        kept=kept,
        holds=holds,
        holders=holders_of(request),
        unused_purposes=[] if request.executed_at else unused_purposes(request),
        backups_gone_at=backups_gone_at(request),
    )


def clock_of(request: PrivacyRequest) -> dict[str, Any]:
    """In the zone whose calendar counts, so that the dates read as they are meant."""
    zone = deadlines.zone_named(request.time_zone)
    moments = {name: getattr(request, name) for name in ("received_at", "due_at", "acknowledge_by")}
    return {name: moment and moment.astimezone(zone) for name, moment in moments.items()}


def destroyed_for(request: PrivacyRequest) -> QuerySet[Destruction]:
    """The subject's records destroyed while an erasure ran, whether by it, another request or expiry."""
    if request.acts_as != RequestKind.ERASURE or request.executed_at is None:
        return Destruction.objects.none()
    theirs = Destruction.objects.filter(at__gte=request.executed_at, record__subjects__overlap=request.subjects)
    if request.finished_at:
        theirs = theirs.filter(at__lte=request.finished_at)
    return theirs.exclude(record__folder__kind__in=PAPERS)


def obstacles_of(request: PrivacyRequest, now: datetime) -> tuple[list[KeptView], list[UUID]]:
    """What keeps a partial erasure from its end, and the holds among that."""
    if (request.acts_as, request.status) != (RequestKind.ERASURE, RequestStatus.PARTIAL):
        return [], []
    left = requests.about(request.subjects), requests.papers_of(request, request.subjects)
    return requests.kept(*left, now), requests.holds_on(*left)


def holders_of(request: PrivacyRequest) -> list[str]:
    tells_them = request.acts_as not in (RequestKind.ACCESS, RequestKind.RECTIFICATION)
    return holders_awaited(request) if tells_them and request.status == RequestStatus.PARTIAL else []
