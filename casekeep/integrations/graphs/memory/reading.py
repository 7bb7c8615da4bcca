"""Getting, searching and listing items. One that the reader may not use, or that is stale, is as if it were absent."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice, takewhile
from typing import Any
from uuid import UUID

from django.db.models import BinaryField, Expression, F, Func, IntegerField, Min, QuerySet, TextField, Value
from django.db.models.functions import Cast

from casekeep.integrations.graphs.memory import items, matching, origins
from casekeep.integrations.graphs.memory.shapes import (
    MemoryGet,
    MemoryItem,
    MemoryItems,
    MemoryNamespaces,
    MemorySearch,
    NamespaceSearch,
)
from casekeep.integrations.graphs.reading import REPLY_BYTES
from core.db import clock
from core.db.transactions import action
from core.models import Actor
from retention.models import Record
from retention.queries import reads
from retention.queries.access import Reader
from retention.queries.lookups import having, terms_in
from retention.rules.vocabulary import Status

BATCH = 100
# A body up to the end of its namespace. Inside a JSON string, those quotation marks would be escaped.
_HEAD = """substring(%(expressions)s for position('],"key":'::bytea in %(expressions)s))"""


def get(asked: MemoryGet, by: Actor) -> MemoryItems:
    reader = Reader(by, clock.now())
    found = reader.readable() & items.at(items.open_workflow(asked.workflow, by), asked)
    return _serve(dict.fromkeys(found.filter(status=Status.CURRENT)), asked, reader, more=False)


def search(asked: MemorySearch, by: Actor) -> MemoryItems:
    """The best matches first, and then the last written."""
    reader, terms = Reader(by, clock.now()), terms_in(asked.query)
    found = reader.readable() & items.under(items.open_workflow(asked.workflow, by), asked.prefix)
    hits: Expression = Value(0)
    for term in terms:
        hits += Cast(having(term, by_index=False), IntegerField())
    ranked = found.filter(status=Status.CURRENT).annotate(hits=hits).order_by("-hits", "-created_at", "pk")
    ranked = ranked.filter(hits__gt=0) if terms else ranked
    ids = ranked.values_list("pk", flat=True)
    matches: Iterable[Any]
    if terms or asked.filter:
        passing = (
            record
            for record in _in_batches(ranked, list(ids))
            if matching.passes(record.content["value"], asked.filter)
            and (record.content.get("searchable", True) or not terms)
        )
        matches = islice(passing, asked.offset, None)
    else:
        matches = _in_batches(ranked, list(ids[asked.offset : asked.offset + asked.limit + 1]))
    page: dict[Record, float | None] = {}
    room = REPLY_BYTES
    for record in matches:
        if len(page) == asked.limit or room <= 0:
            return _serve(page, asked, reader, more=True)
        page[record], room = record.hits / len(terms) if terms else None, room - record.size
    return _serve(page, asked, reader, more=False)


def list_namespaces(asked: NamespaceSearch, by: Actor) -> MemoryNamespaces:
    """Each namespace is read from one of its items, and that read is logged."""
    reader = Reader(by, clock.now())
    prefixes = (each.path for each in asked.conditions if each.match_type == "prefix")
    fixed = list(takewhile("*".__ne__, next(prefixes, [])))
    found = reader.readable() & items.under(items.open_workflow(asked.workflow, by), fixed)
    current, head = found.filter(status=Status.CURRENT), Func(F("body"), template=_HEAD, output_field=BinaryField())
    # A corrected item's fields can be in any order, so each of those is read.
    examples = current.values("series", head=head).annotate(example=Min(Cast("pk", TextField())))
    read_from: dict[tuple[str, ...], UUID] = {}
    for record in _in_batches(current, [each["example"] for each in examples]):
        namespace = record.content["namespace"]
        if all(
            matching.has_path(namespace, each.path, at_end=each.match_type == "suffix") for each in asked.conditions
        ):
            read_from[tuple(namespace[: asked.max_depth])] = record.pk
    end = asked.offset + asked.limit
    page = sorted(read_from)[asked.offset : end]
    reads.note(by, map(read_from.__getitem__, page), reader.now)
    return MemoryNamespaces(results=[list(each) for each in page], more=len(read_from) > end)


def _in_batches(records: QuerySet[Record], ids: Sequence[UUID | str]) -> Iterator[Any]:
    """Load these of `records` a few at a time. Each batch is checked afresh, so an erasure meanwhile is seen."""
    for first in range(0, len(ids), BATCH):
        yield from records.filter(pk__in=ids[first : first + BATCH])


def _serve(
    scores: dict[Record, float | None], asked: MemoryGet | MemorySearch, reader: Reader, *, more: bool
) -> MemoryItems:
    records = list(scores)
    about_others = origins.note_read(asked.during, records, reader.by) if asked.during else 0
    reads.note(reader.by, (record.pk for record in records), reader.now)
    if asked.refresh_ttl and (timed := [each for each in records if each.ends_by and "ttl_minutes" in each.content]):
        _refresh(timed, reader.now)
    results = [
        MemoryItem(
            record=record.pk,
            namespace=record.content["namespace"],
            key=record.content["key"],
            value=record.content["value"],
            created_at=record.content.get("first_written_at") or record.counted_from or record.created_at,
            updated_at=record.created_at,
            score=score,
        )
        for record, score in scores.items()
    ]
    return MemoryItems(results=results, more=more, about_others=about_others)


@action
def _refresh(records: list[Record], now: datetime) -> None:
    for minutes in {record.content["ttl_minutes"] for record in records} - {None}:
        alike = [record.pk for record in records if record.content["ttl_minutes"] == minutes]
        items.start_ttl(Record.objects.filter(pk__in=alike, ends_by__gt=now), minutes, now)
