"""The records of an access or portability request's package. Each download reads them afresh, so it is no copy."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db.models import F, Func, QuerySet

from core.db import clock
from core.errors import Conflict, Erased
from core.models import Actor
from core.rules.types import Reply
from retention.models import PrivacyRequest, Record, RetentionClass
from retention.queries import blackouts, lineage
from retention.queries.access import Reader, Reading
from retention.queries.requests import identifiers_in, identifiers_of
from retention.queries.subjects import parse
from retention.rules.expiry import Rule
from retention.rules.spellings import is_mentioned
from retention.rules.vocabulary import DERIVED_KINDS, PACKAGE_KINDS, REASON, Disposal, RequestKind, Trigger, Withheld

LASTS = timedelta(days=30)
BATCH = 50
# What agents and staff concluded or said among themselves. Portability covers only what came from the person.
CONCLUSIONS = DERIVED_KINDS | {
    *(REASON, "finding", "conflict", "decision", "comment", "audit", "question", "answer"),
    *("verification", "observation", "wait", "wait_note"),
}
# The records of an effect. They take their case's subjects and their sources', so they can be wholly another person's.
EFFECT_KINDS = ("proposal", "receipt", "verification", "observation")


class PackagedClass(Reply):
    code: str
    name: str
    reason: str
    trigger: str
    period: str | None
    action: str

    @property
    def rule(self) -> Rule:
        return Rule(self.period, Trigger(self.trigger), Disposal(self.action))


class PackagedRecord(Reply):
    id: UUID
    kind: str
    status: str
    created_at: datetime
    purposes: list[str]
    retention_class: str
    expires_at: datetime | None
    """Null if its period has not begun, or does not end in erasure."""
    withheld: Withheld | None
    """Why there is no content. `not_entitled` means that it may be wholly another person's."""
    blacked_out: bool
    """Whether staff hid part of its content, which then reads `[blacked out]`."""
    content: Any


class Cover(Reply):
    request: UUID
    subject: str | None
    subjects: list[str]
    """All of the requester's identifiers, `subject` first."""
    released_at: datetime
    expires_at: datetime
    left_out: int
    """How many records staff left out."""
    blacked_out: bool
    """Whether staff hid any words."""
    classes: list[PackagedClass]


def within_scope(records: QuerySet[Record], request: PrivacyRequest) -> QuerySet[Record]:
    """Those that this kind of request is for."""
    return records.exclude(kind__in=CONCLUSIONS) if request.kind == RequestKind.PORTABILITY else records


def released(request: PrivacyRequest) -> QuerySet[Record]:
    """What is still kept of all that was within the request at its release. Nothing joins these later."""
    return Record.objects.filter(pk__in=_checked(request), destroyed_at=None)


def _checked(request: PrivacyRequest) -> QuerySet[PrivacyRequest, Any]:
    """As a subquery, since there can be too many to send with every statement."""
    return PrivacyRequest.objects.filter(pk=request.pk).values_list(Func(F("checked"), function="unnest"))


def without_left_out(records: QuerySet[Record], request: PrivacyRequest) -> QuerySet[Record]:
    """Leaving a record out also leaves out its other versions, and all that was derived from them."""
    return records.exclude(pk__in=lineage.kin(records=request.left_out).values("pk")) if request.left_out else records


def contents(request: PrivacyRequest) -> QuerySet[Record]:
    return without_left_out(released(request), request)


def count_left_out(request: PrivacyRequest) -> int:
    return lineage.kin(records=request.left_out).filter(pk__in=_checked(request)).count()


def expires_at(request: PrivacyRequest) -> datetime | None:
    return request.executed_at + LASTS if request.kind in PACKAGE_KINDS and request.executed_at else None


def cover(request: PrivacyRequest, reader: Reader) -> Cover:
    """The package without its records. Raises if it is not released, or has expired."""
    until = expires_at(request)
    if until is None:
        raise Conflict("Only an access or portability request has a package, once executed.", code="not_released")
    if until <= reader.now:
        raise Erased(f"This package expired {LASTS.days} days after its release. Open a new request.")
    classes = RetentionClass.objects.filter(code__in=contents(request).values("retention_class")).order_by("name")
    identifiers = identifiers_in(reader.read_many([request.record_id]).fields(request.record_id))
    return Cover(
        request=request.pk,
        subject=next(iter(identifiers), None),
        subjects=identifiers,
        released_at=until - LASTS,
        expires_at=until,
        left_out=count_left_out(request),
        blacked_out=request.blackouts.exists(),
        classes=[PackagedClass.from_row(each, period=each.period or None) for each in classes],
    )


def in_batches(ids: Sequence[UUID]) -> Iterator[Sequence[UUID]]:
    return (ids[start : start + BATCH] for start in range(0, len(ids), BATCH))


def as_delivered(
    request: PrivacyRequest, subjects: Sequence[int], readings: Iterable[Reading], reader: Reader
) -> list[blackouts.Delivered]:
    """Blacked out, and with no content for what may be wholly another person's, unless it mentions the requester."""
    own, identifiers = set(subjects), [parse(each) for each in identifiers_of(request)]

    def is_another_persons(record: Record) -> bool:
        return _may_be_anothers(record, own) and not any(is_mentioned(each, record.content) for each in identifiers)

    judged = (
        Reading(each.record, Withheld.NOT_ENTITLED) if not each.withheld and is_another_persons(each.record) else each
        for each in readings
    )
    return blackouts.delivered(request, judged, reader)


def read(request: PrivacyRequest, ids: Sequence[UUID], by: Actor) -> Iterator[PackagedRecord]:
    """These records of the package, in this order, and blacked out.

    Each batch is read afresh, so an erasure reaches a download that is under way.
    """
    unread = set(request.withheld)
    for batch in in_batches(ids):
        reader = Reader(by, clock.now())
        readings = reader.read_all(Record.objects.filter(pk__in=batch))
        for each in as_delivered(request, request.subjects, (readings[id] for id in batch), reader):
            withheld = each.withheld or (Withheld.RESTRICTED if each.record.pk in unread else None)
            yield PackagedRecord.from_row(
                each.record,
                retention_class=each.record.retention_class_id,
                withheld=withheld,
                blacked_out=bool(each.spans) and not withheld,
                content=None if withheld else each.content,
            )


def _may_be_anothers(record: Record, own: set[int]) -> bool:
    """Whether it has the requester's tag only from its case or its sources, and other people share that case."""
    folder, named = record.folder, set(record.named or ())
    # One that is not tagged with them is here because staff chose it.
    if own.isdisjoint(record.subjects) or named & own or own.issuperset(folder.subjects or folder.other_subjects):
        return False
    is_others_progress = record.kind == "checkpoint" and own.isdisjoint(folder.subjects)
    return is_others_progress or record.kind in EFFECT_KINDS or not named.isdisjoint(folder.subjects)
