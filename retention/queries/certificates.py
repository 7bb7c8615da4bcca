"""What a privacy request did, and what it may have missed."""

from datetime import datetime
from uuid import UUID

from django.db.models import Count, QuerySet
from django.utils.text import get_text_list

from core.errors import Conflict
from core.models import Event, IdempotencyKey
from core.rules.types import Reply
from retention.models import PendingHashCleanup, PrivacyRequest, Record, Subject
from retention.queries import packages, reports, requests
from retention.queries.copies import stuck_holders, waiting_for
from retention.queries.desk_settings import backups_gone_at
from retention.queries.requests import KeptView
from retention.rules.vocabulary import Regime, RequestKind, RequestStatus

HASHES_KEPT = {
    "erased_subject": "A scrambled form of each identifier, so that a restore or an import cannot bring them back.",
    "slot": "A scrambled note of what an unsettled effect acts on, until it is settled, so that it is not sent twice.",
    "repeat_window": "Scrambled notes of recent effects, for as long as repeating them is blocked.",
    "cap": "The amounts of recent effects, under scrambled names, until each cap's window ends, so no cap is reset.",
    "refusal": "A scrambled note of what a person refused, for as long as the refusal holds.",
    "intake": "A scrambled form of the request as it was sent in, for a day, so that a retry opens no second one.",
}
_NOTHING_FOUND: dict[str, str] = {
    RequestKind.ACCESS: "No record matched this subject, so the package is empty.",
    RequestKind.ERASURE: "No record matched this subject, so nothing was erased.",
    RequestKind.RECTIFICATION: "No record matched this subject, so nothing was corrected.",
    RequestKind.RESTRICTION: "No record matched this subject, so none was restricted.",
    RequestKind.OBJECTION: "No record matched this subject. The objection covers any that come later.",
}
_NOT_COVERED: dict[str, str] = {
    RequestKind.ACCESS: "not put in the package",
    RequestKind.ERASURE: "not erased",
    RequestKind.RESTRICTION: "not restricted",
    RequestKind.OBJECTION: "not covered",
    RequestKind.RECTIFICATION: "not covered",
}
_NEVER_FOUND = (
    "Untagged records were searched only for the identifiers that this request covered, and not for names or postal "
    "addresses. In a graph's thread, only email addresses, phone numbers, IBANs and card numbers are found."
)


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
    summary: str
    """What came of it, in words."""
    matched: bool
    """Whether it found any record about the subject."""
    records: int
    destroyed: dict[str, int]
    """By kind."""
    left_out: int
    """How many staff left out of a package, or kept out of an erasure as another person's."""
    undecided: int
    kept: list[KeptView]
    holds: list[UUID]
    holders: list[str]
    mentions_left: int | None
    """How many untagged records mention them, were not covered, and are still kept. Null if it never looked."""
    unscanned: int | None
    """How many records discovery had yet to scan when it last looked."""
    limits: list[str]
    """What it may have missed, in words."""
    hashes_kept: dict[str, str]
    backups_gone_at: datetime | None
    journal_hash: str
    """Of the last event in the request's own chain."""


def certificate(request: PrivacyRequest, now: datetime) -> Certificate:
    if request.status in (RequestStatus.OPEN, RequestStatus.RUNNING):
        raise Conflict(f"This request is {request.status}. It has a certificate once it has run.", code="not_finished")
    erased = request.acts_as == RequestKind.ERASURE and request.executed_at is not None
    destroyed, (kept, holds) = reports.destroyed_for(request), reports.obstacles_of(request, now)
    cleanups = PendingHashCleanup.objects.filter(folder__in=destroyed.values("record__folder"))
    reasons = cleanups.values_list("kept_for", flat=True).distinct()
    hashes = {"erased_subject", *(why for kept_for in reasons for why in kept_for)} if erased else set()
    if erased and request.finished_at and IdempotencyKey.objects.filter(folder=request.pk, status=201).exists():
        hashes.add("intake")
    return Certificate.from_row(
        request,
        request=request.pk,
        **reports.clock_of(request),
        verified_by=request.verified_by.name if request.verified_by else None,
        executed_by=request.executed_by.name if request.executed_by else None,
        summary=outcome(request),
        matched=_matched(request),
        destroyed=dict(destroyed.order_by("record__kind").values_list("record__kind").annotate(Count("pk"))),
        left_out=_left_out(request),
        kept=kept,
        holds=holds,
        holders=reports.holders_of(request),
        mentions_left=None if request.mentions_left is None else mentions_left(request).count(),
        limits=limits(request),
        hashes_kept={why: sentence for why, sentence in HASHES_KEPT.items() if why in hashes},
        backups_gone_at=backups_gone_at(request),
        journal_hash=Event.objects.filter(stream=request.pk).latest("number").hash.hex(),
    )


def outcome(request: PrivacyRequest) -> str:
    """What has come of a request that is no longer open. Its page and its certificate both say this."""
    if request.status == RequestStatus.REJECTED:
        return "This request was rejected. No record was changed."
    sentences = [_effect(request) if _matched(request) else _NOTHING_FOUND[request.acts_as]]
    if request.undecided:
        sentences.append("It is not done: staff have yet to decide on records that may be another person's.")
    elif reports.holders_of(request) and stuck_holders().filter(copies__notices__in=waiting_for(request)).exists():
        sentences.append("It is not done: a holder of outside copies cannot be reached, so staff must confirm for it.")
    elif request.status == RequestStatus.PARTIAL:
        sentences.append("Part of the work has to wait. The request finishes by itself once it can.")
    elif request.acts_as == RequestKind.ERASURE and (count := _left_out(request)):
        sentences.append(f"Staff kept {count} that {'is' if count == 1 else 'are'} another person's.")
    if count := mentions_left(request).count():
        which = "record that mentions them was" if count == 1 else "records that mention them were"
        sentences.append(f"{count} untagged {which} {_NOT_COVERED[request.acts_as]}.")
    return " ".join(sentences)


def mentions_left(request: PrivacyRequest) -> QuerySet[Record]:
    """Those that it knew of, and any that discovery has found since in records that it had yet to scan."""
    left = list(request.mentions_left or ())
    if request.unscanned and (until := request.finished_at or request.executed_at):
        families = Subject.objects.filter(pk__in=request.subjects).values_list("family", flat=True)
        found = Record.objects.filter(mentions__families__overlap=list(families), created_at__lte=until)
        uncovered = requests.without_papers(found).exclude(subjects__overlap=request.subjects)
        if request.acts_as == RequestKind.ACCESS:
            uncovered = uncovered.exclude(pk__any=request.checked or [])
        left += uncovered.values_list("pk", flat=True)
    return Record.objects.filter(pk__any=left, destroyed_at=None)


def limits(request: PrivacyRequest) -> list[str]:
    """Where a request that has run may have missed something about the person."""
    if request.executed_at is None:
        return []
    if request.unscanned is None:
        return ["No search for untagged mentions of them is on record, so some may remain."]
    count, said = request.unscanned, []
    if count:
        said.append(
            f"{count} other record{'' if count == 1 else 's'} had not been scanned for identifiers when it ran. "
            "A mention that the scan finds there is not covered, and is counted with those that were left."
        )
    return [*said, _NEVER_FOUND]


def _effect(request: PrivacyRequest) -> str:
    if request.acts_as == RequestKind.ACCESS:
        return "The package was released."
    if request.acts_as == RequestKind.RECTIFICATION:
        return "Staff have corrected what was wrong."
    if request.acts_as == RequestKind.ERASURE:
        left = requests.about(request.subjects).exists()
        return "Their records are no longer served." if left else "Their records are erased."
    if request.lifted_at:
        return f"This {request.kind} has been lifted."
    if not requests.in_force().filter(pk=request.pk).exists():
        return f"This {request.kind} ended when an erasure of their records was carried out."
    if request.acts_as == RequestKind.OBJECTION:
        return f"Their records are not served for {get_text_list(list(request.purposes), 'or')}, until this is lifted."
    return "Their records are kept, and served to nobody, until this restriction is lifted."


def _matched(request: PrivacyRequest) -> bool:
    return request.executed_at is not None and bool(request.records or request.left_out)


def _left_out(request: PrivacyRequest) -> int:
    if request.executed_at is None:
        return 0
    if request.acts_as == RequestKind.ACCESS:
        return packages.count_left_out(request)
    return Record.objects.filter(pk__any=request.keep).exclude(subjects__overlap=request.subjects).count()
