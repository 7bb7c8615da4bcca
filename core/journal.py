"""The append-only journal: what happened, by whom and when."""

import json
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import Protocol
from uuid import UUID

import pgtrigger
from django.db.models import Exists, OuterRef, Subquery
from django.db.models.expressions import RawSQL

from core import prepared
from core.models import Actor, Event, Stream
from core.rules import chain
from core.transactions import action

# Changes to actors, tokens, policy and destinations, which belong to no case.
ADMINISTRATION = UUID(int=0)

_APPEND = """
WITH stream AS (
    INSERT INTO core_stream AS s (id, length, head) VALUES (%(stream)s, 1, sha256(%(digest)s))
    ON CONFLICT (id) DO UPDATE SET length = s.length + 1, head = sha256(s.head || %(digest)s)
    RETURNING length, head
)
INSERT INTO core_event (stream, number, type, at, actor_id, about, data, record, commitment, hash, transaction)
SELECT %(stream)s, length, %(type)s, %(at)s, %(actor)s, %(about)s, %(data)s::jsonb, %(record)s, %(commitment)s, head,
       pg_current_xact_id()::text::bigint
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
    prepared.run(_APPEND, {**values, "data": json.dumps(entry.data), "digest": entry.digest()})


@action
def renumber_transactions() -> None:
    """Another server's may be ahead of this one's, and whoever follows the journal would then skip new events."""
    current = RawSQL("pg_current_xact_id()::text::bigint", [])
    with pgtrigger.ignore("core.Event:append_only"):
        Event.objects.filter(transaction__gt=current).update(transaction=current)


def entry_of(event: Event) -> chain.Entry:
    commitment = bytes(event.commitment) if event.commitment else None
    return chain.Entry(
        event.stream, event.type, event.at, event.actor_id, event.about, event.data, event.record, commitment
    )


def faults() -> Iterator[str]:
    """A sentence for each stream that is not whole. Each query sees one moment, so writers can carry on."""
    events = Event.objects.order_by("stream", "number").iterator(chunk_size=2000)
    for stream, members in groupby(events, attrgetter("stream")):
        head = b""
        for number, event in enumerate(members, start=1):
            head = chain.link(head, entry_of(event))
            if event.number != number or bytes(event.hash) != head:
                yield f"Stream {stream} was altered at event {number}."
                break
    last = Event.objects.filter(stream=OuterRef("id")).order_by("-number").values("hash")[:1]
    ends_well = Stream.objects.filter(id=OuterRef("id"), head=Subquery(last))
    for stream in Stream.objects.exclude(Exists(ends_well)).values_list("id", flat=True):
        yield f"Stream {stream} does not end where its head says."
    headless = Event.objects.filter(number=1).exclude(Exists(Stream.objects.filter(id=OuterRef("stream"))))
    for stream in headless.values_list("stream", flat=True):
        yield f"Stream {stream} has lost its head."
