"""An access request's package. It is made from the live records at each download, so it is no copy to erase."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from core import clock
from core.errors import Conflict, Erased
from core.models import Actor
from core.rules import jsontext
from core.rules.types import Reply
from retention.models import PrivacyRequest, Record, RetentionClass
from retention.queries.access import Reader, Reading
from retention.queries.requests import records_about
from retention.rules.expiry import Rule
from retention.rules.vocabulary import Disposal, RequestKind, Trigger, Withheld

LASTS = timedelta(days=30)
BATCH = 50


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
    """Why there is no content, if it is still kept but may no longer be used."""
    content: Any


class Cover(Reply):
    request: UUID
    subject: str | None
    released_at: datetime
    expires_at: datetime
    left_out: int
    """How many records staff left out."""
    classes: list[PackagedClass]


class Package(Cover):
    records: list[PackagedRecord]


def candidates(request: PrivacyRequest) -> QuerySet[Record]:
    """What staff check: nothing written after the release, and none of the desk's own papers."""
    records = records_about(request).exclude(folder__kind__in=["hold", "request"])
    return records.filter(created_at__lte=request.executed_at) if request.executed_at else records


def contents(request: PrivacyRequest) -> QuerySet[Record]:
    return candidates(request).exclude(pk__in=request.left_out)


def shared(records: QuerySet[Record], request: PrivacyRequest) -> QuerySet[Record]:
    """Those that are also about someone else."""
    return records.exclude(subjects__contained_by=request.subjects)


def expires_at(request: PrivacyRequest) -> datetime | None:
    return request.executed_at + LASTS if request.kind == RequestKind.ACCESS and request.executed_at else None


def cover(request: PrivacyRequest, reader: Reader) -> Cover:
    """Or the error that says why there is no package."""
    until = expires_at(request)
    if until is None:
        raise Conflict("Only an access request has a package, once it has been executed.", code="not_released")
    if until <= reader.now:
        raise Erased(f"This package expired {LASTS.days} days after its release. Open a new access request.")
    classes = RetentionClass.objects.filter(code__in=contents(request).values("retention_class")).order_by("name")
    return Cover(
        request=request.pk,
        subject=reader.read_many([request.record_id]).text(request.record_id, "subject"),
        released_at=until - LASTS,
        expires_at=until,
        left_out=len(request.left_out),
        classes=[PackagedClass.model_validate(vars(each) | {"period": each.period or None}) for each in classes],
    )


def batches(request: PrivacyRequest, by: Actor) -> Iterator[list[PackagedRecord]]:
    """Oldest first. Each batch is read afresh, so an erasure reaches a download that is under way."""
    ids = list(contents(request).order_by("created_at", "pk").values_list("pk", flat=True))
    for start in range(0, len(ids), BATCH):
        batch = Record.objects.filter(pk__in=ids[start : start + BATCH]).order_by("created_at", "pk")
        yield [_packaged(reading) for reading in Reader(by, clock.now()).read_all(batch).values()]


def as_json(front: Cover, records: Iterator[list[PackagedRecord]]) -> Iterator[str]:
    """A `Package`, piece by piece."""
    yield jsontext.dumps(front.model_dump()).removesuffix("}") + ',"records":['
    for number, batch in enumerate(records):
        yield ("," if number else "") + ",".join(jsontext.dumps(record.model_dump()) for record in batch)
    yield "]}"


def _packaged(reading: Reading) -> PackagedRecord:
    record = reading.record
    return PackagedRecord(
        id=record.pk,
        kind=record.kind,
        status=record.status,
        created_at=record.created_at,
        purposes=record.purposes,
        retention_class=record.retention_class_id,
        expires_at=record.expires_at,
        withheld=reading.withheld,
        content=reading.content,
    )
