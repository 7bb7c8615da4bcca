"""The append-only journal: what happened, by whom and when."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol
from uuid import UUID

import pgtrigger
import rfc8785
from django.db.models import Exists, F, OuterRef, QuerySet, Subquery, Value
from django.db.models.expressions import RawSQL
from django.db.models.functions import Coalesce

from core import traces
from core.db import prepared
from core.db.transactions import action, require_transaction
from core.models import Actor, Event, Stream
from core.rules import chain

# Changes to actors, tokens, policy and destinations, which belong to no case.
ADMINISTRATION = UUID(int=0)

_APPEND = """
WITH stream AS (
    INSERT INTO core_stream AS s (id, length, head) VALUES (%(stream)s, 1, sha256(%(digest)s))
    ON CONFLICT (id) DO UPDATE
    SET length = s.length + 1, head = sha256(s.head || %(digest)s), news_from = coalesce(s.news_from, s.length + 1)
    RETURNING length, head
)
INSERT INTO core_event (stream, number, type, at, actor_id, about, data, record, commitment, hash, transaction, trace)
SELECT %(stream)s, length, %(type)s, %(at)s, %(actor)s, %(about)s, %(data)s::jsonb, %(record)s, %(commitment)s, head,
       pg_current_xact_id()::text::bigint, %(trace)s
FROM stream
"""


class Content(Protocol):
    """A record, as far as the journal knows it."""

    @property
    def pk(self) -> UUID: ...

    def commitment(self) -> bytes | None: ...


def append(
    stream: UUID,
    type: str,
    /,
    *,
    by: Actor | None,
    at: datetime,
    about: UUID | None = None,
    record: Content | None = None,
    **data: str | int | bool | list[str] | None,
) -> None:
    """Add an event. `data` takes names and numbers; content goes in `record`. With no `by`, a job did it."""
    entry = chain.Entry(
        stream=stream,
        type=type,
        at=at,
        actor=by.pk if by else None,
        about=about,
        data={name: value for name, value in data.items() if value is not None},
        record=record.pk if record else None,
        commitment=record.commitment() if record else None,
    )
    values = {name: getattr(entry, name) for name in entry.__dataclass_fields__}
    values |= {"data": json.dumps(entry.data), "digest": entry.digest(), "trace": traces.current.get()}
    prepared.send(_APPEND, values)


def unprocessed_streams() -> QuerySet[Stream]:
    """Streams with events that `take_unprocessed` has not handed out yet."""
    return Stream.objects.filter(news_from__isnull=False)


def take_unprocessed(*, limit: int) -> dict[UUID, int]:
    """Streams that have grown since they were last taken, each with the number of its first new event.

    Appending to them waits for this transaction, so keep it short. If it rolls back, they are handed out again.
    """
    require_transaction()
    claimed = unprocessed_streams().order_by("id").select_for_update(skip_locked=True)
    first_new = {id: first for id, first in claimed.values_list("id", "news_from")[:limit] if first}
    Stream.objects.filter(id__in=first_new).update(news_from=None)
    return first_new


@action
def renumber_transactions() -> None:
    """After a restore, lower transaction IDs that are ahead of this server's, or the feed would skip new events."""
    current = RawSQL("pg_current_xact_id()::text::bigint", [])
    with pgtrigger.ignore("core.Event:append_only"):
        Event.objects.filter(transaction__gt=current).update(transaction=current)


def entry_of(event: Event) -> chain.Entry:
    commitment = bytes(event.commitment) if event.commitment else None
    return chain.Entry(
        event.stream, event.type, event.at, event.actor_id, event.about, event.data, event.record, commitment
    )


@dataclass
class ChainWalk:
    """Checks events in order of stream and number. Its fields say how far it has come, so it can be taken up again."""

    stream: UUID | None = None
    number: int = 0
    # The chain's hash so far. None once it is broken, so that each stream is reported once.
    head: bytes | None = None

    def next_events(self, limit: int) -> list[Event]:
        events = Event.objects.order_by("stream", "number")
        if self.stream is None:
            return list(events[:limit])
        rest = list(events.filter(stream=self.stream, number__gt=self.number)[:limit])
        return [*rest, *events.filter(stream__gt=self.stream)[: limit - len(rest)]]

    def faults(self, events: Iterable[Event]) -> Iterator[str]:
        for event in events:
            if event.stream != self.stream:
                self.stream, self.number, self.head = event.stream, 0, b""
            expected, self.number = self.number + 1, event.number
            if self.head is None:
                continue
            self.head = _link(self.head, event)
            if event.number != expected or bytes(event.hash) != self.head:
                self.head = None
                yield f"Stream {event.stream} was altered at event {expected}."


def head_faults(*, after: UUID | None = None, through: UUID | None = None) -> Iterator[str]:
    """Yield a message for each stream in this range whose events and head do not end together."""
    streams, firsts = Stream.objects.all(), Event.objects.filter(number=1)
    if after is not None:
        streams, firsts = streams.filter(id__gt=after), firsts.filter(stream__gt=after)
    if through is not None:
        streams, firsts = streams.filter(id__lte=through), firsts.filter(stream__lte=through)
    last = Event.objects.filter(stream=OuterRef("id")).order_by("-number").values("hash")[:1]
    ends = streams.alias(last=Coalesce(Subquery(last), Value(b"")))
    for stream in ends.exclude(head=F("last")).values_list("id", flat=True):
        yield f"Stream {stream} does not end where its head says."
    headless = firsts.exclude(Exists(Stream.objects.filter(id=OuterRef("stream"))))
    for stream in headless.values_list("stream", flat=True):
        yield f"Stream {stream} has lost its head."


def faults() -> Iterator[str]:
    """Yield a message for each damaged stream. Each query sees one snapshot, so writers can carry on."""
    yield from ChainWalk().faults(Event.objects.order_by("stream", "number").iterator(chunk_size=2000))
    yield from head_faults()


def _link(head: bytes, event: Event) -> bytes | None:
    """None if its data was changed to something that `append` could not have hashed."""
    try:
        return chain.link(head, entry_of(event))
    except rfc8785.CanonicalizationError:
        return None
