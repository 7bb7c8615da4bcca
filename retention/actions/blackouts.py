"""Hiding another person's details in a package, without changing the records that hold them."""

from collections.abc import Sequence
from typing import Annotated
from uuid import UUID

from django.db.models import Q
from pydantic import Field, StringConstraints

from core import journal
from core.db.transactions import action
from core.errors import Conflict, Invalid, NotFound
from core.models import Actor
from core.rules.types import Request, Text
from retention.actions.requests import Handling, handle
from retention.actions.store import Writer
from retention.models import Blackout, PrivacyRequest, Record
from retention.queries import packages
from retention.queries.access import Reader
from retention.queries.blackouts import first_version
from retention.queries.plans import Plan
from retention.rules import blackouts
from retention.rules.blackouts import Span
from retention.rules.vocabulary import PACKAGE_KINDS, RequestStatus

MAX_BLACKOUTS, MAX_PLACES = 200, 20_000
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=2, max_length=2000, pattern=r"\w")]


class NewBlackouts(Request):
    words: Annotated[list[Words], Field(min_length=1, max_length=50)]
    """Each is hidden wherever it stands as whole words, in any letter case."""
    record: UUID | None = None
    """Hide them only in this record and its other versions. With none, in every record that the request now reaches."""
    reason: Text | None = None
    """For staff. It is not in the package."""


@action
def black_out(*, request_id: UUID, asked: NewBlackouts, by: Actor) -> PrivacyRequest:
    with handle(request_id, by) as handling:
        request = handling.request
        if request.kind not in PACKAGE_KINDS or request.status == RequestStatus.REJECTED:
            raise Conflict("This request has no package to black anything out in.", code="not_access")
        words = list({each.lower(): each for each in asked.words}.values())
        if request.blackouts.count() + len(words) > MAX_BLACKOUTS:
            raise Invalid({"words": f"A package takes {MAX_BLACKOUTS} black-outs. Leave whole records out instead."})
        places, firsts = _search(words, _records(handling, asked.record), Reader(by, handling.now, logged=False))
        writer = Writer(request.folder, by, handling.now)
        for spans in places:
            content = {"reason": asked.reason, "spans": {str(id): each for id, each in spans.items()}}
            paper = writer.keep_paper("blackout", content)
            row = Blackout.objects.create(request=request, record=paper, covers=sorted({firsts[id] for id in spans}))
            journal.append(request.pk, "request.blacked_out", by=by, at=handling.now, about=row.pk, record=paper)
        return request


@action
def remove_blackouts(*, request_id: UUID, blackout_ids: Sequence[UUID], by: Actor) -> PrivacyRequest:
    with handle(request_id, by) as handling:
        rows = handling.request.blackouts.filter(pk__in=blackout_ids)
        if rows.count() < len(set(blackout_ids)):
            raise NotFound("This request has no such black-out. It may have been removed already.")
        handling.note("request.blackout_removed", counts={"count": rows.delete()[0]})
        return handling.request


def _records(handling: Handling, record_id: UUID | None) -> list[UUID]:
    records = Plan(handling.request, handling.now).candidates
    if record_id:
        if (record := records.defer("body").filter(pk=record_id).first()) is None:
            raise Invalid({"record": "This is not in the package. Choose from the subject's records."})
        records = records.filter(Q(pk=first_version(record)) | Q(series=first_version(record)))
    return list(records.order_by("created_at", "pk").values_list("pk", flat=True))


def _search(words: list[str], ids: list[UUID], reader: Reader) -> tuple[list[dict[UUID, list[Span]]], dict[UUID, UUID]]:
    """Where each of `words` is, by record, and the first version of each of those records."""
    patterns, total, firsts = [blackouts.pattern_of(each) for each in words], 0, {}
    places: list[dict[UUID, list[Span]]] = [{} for _ in words]
    for batch in packages.in_batches(ids):
        for reading in reader.read_all(Record.objects.filter(pk__in=batch).order_by("created_at", "pk")).values():
            for pattern, found in zip(patterns, places, strict=True):
                if spans := blackouts.find(pattern, reading.content):
                    found[reading.record.pk], firsts[reading.record.pk] = spans, first_version(reading.record)
                    total += len(spans)
            if total > MAX_PLACES:
                raise Invalid({"words": f"These are in over {MAX_PLACES:,} places. Give fewer, or more exact words."})
    if missing := [f"“{each}”" for each, found in zip(words, places, strict=True) if not found]:
        raise Invalid({"words": f"Not found: {', '.join(missing)}. Give whole words, as the record spells them."})
    return places, firsts
