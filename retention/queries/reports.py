"""A privacy request as its handlers see it: how it stands, what it would do, and what it did."""

from datetime import datetime
from uuid import UUID

from django.db.models import Count

from core.errors import Conflict
from core.models import Event
from core.rules.types import Reply
from retention.models import PrivacyRequest, Sweep
from retention.queries import packages, requests
from retention.queries.access import Reader
from retention.queries.copies import holders_awaited
from retention.rules.vocabulary import Obstacle, Regime, RequestKind, RequestStatus

LISTED = 200

HASHES_KEPT = {
    "erased_subject": "A keyed hash of their identifier, so that a restore or an import cannot bring them back.",
    "slot": "A keyed hash of what an unsettled effect acts on, until it is settled, so that it is not sent twice.",
    "repeat_window": "Keyed hashes of recent effects, until their repeat windows end, so that they are not repeated.",
    "refusal": "A keyed hash of what a person refused, for as long as the refusal holds.",
}


class KeptView(Reply):
    obstacle: Obstacle
    records: int
    why: str


class RequestSummary(Reply):
    id: UUID
    kind: RequestKind
    regime: Regime
    status: RequestStatus
    subject: str | None
    """Null once it has been erased."""
    note: str | None
    received_at: datetime
    due_at: datetime
    extended_at: datetime | None
    verified_at: datetime | None
    executed_at: datetime | None
    finished_at: datetime | None
    lifted_at: datetime | None


class RequestView(RequestSummary):
    records: int
    """How many were about the subject when it was executed."""
    destroyed: int
    kept: list[KeptView]
    """For a partial erasure, what is left and why. It finishes by itself when that ends."""
    holds: list[UUID]
    holders: list[str]
    """The outside holders that have yet to acknowledge their notices."""


class Match(Reply):
    id: UUID
    case: UUID
    kind: str


class Preview(Reply):
    records: int
    by_kind: dict[str, int]
    cases: list[UUID]
    """Up to 200 of the cases that hold them."""
    case_count: int
    to_erase: int
    kept: list[KeptView]
    """What an erasure would have to leave for now."""
    holds: list[UUID]
    shared: list[UUID]
    """Up to 200 of the records that are also about someone else."""
    matches: list[Match]
    """Up to 200 records that mention the subject though nobody tagged them. Name any in `also` when you execute."""


class Certificate(Reply):
    """It holds no content, so it can be kept for good."""

    request: UUID
    kind: RequestKind
    regime: Regime
    status: RequestStatus
    received_at: datetime
    due_at: datetime
    verified_by: str | None
    executed_by: str | None
    executed_at: datetime | None
    finished_at: datetime | None
    records: int
    destroyed: dict[str, int]
    """By kind."""
    kept: list[KeptView]
    holders: list[str]
    hashes_kept: dict[str, str]
    journal_hash: str
    """Of the last event in the request's own chain."""


def summarise(rows: list[PrivacyRequest], reader: Reader) -> list[RequestSummary]:
    records = reader.read_many(request.record_id for request in rows)
    said = ("subject", "note")
    return [
        RequestSummary.model_validate(
            {name: getattr(request, name) for name in RequestSummary.model_fields if name not in said}
            | {name: records.text(request.record_id, name) for name in said}
        )
        for request in rows
    ]


def view(request: PrivacyRequest, reader: Reader) -> RequestView:
    left = requests.records_about(request)
    partial = (request.kind, request.status) == (RequestKind.ERASURE, RequestStatus.PARTIAL)
    return RequestView(
        **dict(summarise([request], reader)[0]),
        records=request.records,
        destroyed=request.destructions.exclude(record__folder=request.pk).count(),
        kept=_kept(request, reader.now) if partial else [],
        holds=[hold.pk for hold in requests.holds_on(left)] if partial else [],
        holders=holders_awaited(request) if request.status == RequestStatus.PARTIAL else [],
    )


def preview(request: PrivacyRequest, reader: Reader, *, text: str | None = None) -> Preview:
    records = requests.with_kin(requests.records_about(request), request)
    by_kind = dict(records.order_by("kind").values_list("kind").annotate(Count("pk")))
    cases = records.filter(folder__kind="case").order_by().values_list("folder", flat=True).distinct()
    matches = requests.untagged_matches(request, reader, text).order_by("-created_at")
    kept = _kept(request, reader.now)
    return Preview(
        records=sum(by_kind.values()),
        by_kind=by_kind,
        cases=list(cases[:LISTED]),
        case_count=cases.count(),
        to_erase=sum(by_kind.values()) - sum(each.records for each in kept)
        if request.kind == RequestKind.ERASURE
        else 0,
        kept=kept,
        holds=[hold.pk for hold in requests.holds_on(records)],
        shared=list(packages.shared(records, request).values_list("pk", flat=True)[:LISTED]),
        matches=[
            Match(id=id, case=case, kind=kind)
            for id, case, kind in matches.values_list("pk", "folder", "kind")[:LISTED]
        ],
    )


def certificate(request: PrivacyRequest, now: datetime) -> Certificate:
    if request.status in (RequestStatus.OPEN, RequestStatus.RUNNING):
        raise Conflict(f"This request is {request.status}. It has a certificate once it has run.", code="not_finished")
    erased = request.kind == RequestKind.ERASURE and request.executed_at is not None
    destroyed = request.destructions.exclude(record__folder=request.pk)
    sweeps = Sweep.objects.filter(folder__in=destroyed.values("record__folder")).values_list("kept_for", flat=True)
    hashes = {"erased_subject", *(why for kept_for in sweeps.distinct() for why in kept_for)} if erased else set()
    return Certificate(
        request=request.pk,
        kind=request.kind,
        regime=request.regime,
        status=request.status,
        received_at=request.received_at,
        due_at=request.due_at,
        verified_by=request.verified_by.name if request.verified_by else None,
        executed_by=request.executed_by.name if request.executed_by else None,
        executed_at=request.executed_at,
        finished_at=request.finished_at,
        records=request.records,
        destroyed=dict(destroyed.order_by("record__kind").values_list("record__kind").annotate(Count("pk"))),
        kept=_kept(request, now) if erased else [],
        holders=holders_awaited(request) if request.status == RequestStatus.PARTIAL else [],
        hashes_kept={why: sentence for why, sentence in HASHES_KEPT.items() if why in hashes},
        journal_hash=Event.objects.filter(stream=request.pk).latest("number").hash.hex(),
    )


def _kept(request: PrivacyRequest, now: datetime) -> list[KeptView]:
    return [KeptView(**vars(each)) for each in requests.kept(requests.records_about(request), now)]
