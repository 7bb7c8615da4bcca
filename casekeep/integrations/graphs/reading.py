"""Reading a thread, a bounded part at a time.

The read log gets the checkpoints and writes that were served. The pieces that come with a checkpoint are not listed
beside it, or the log would grow by the whole state at each turn of a conversation.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from itertools import islice, takewhile
from typing import Annotated, Any
from uuid import UUID

from django.db import connection
from django.db.models import Q, QuerySet, Sum
from pydantic import Field

from casekeep.integrations.graphs import expiry, threads
from casekeep.integrations.graphs.indexing import NAMESPACE
from casekeep.integrations.graphs.models import Entry
from casekeep.integrations.graphs.shapes import (
    Label,
    SavedCheckpoint,
    Thread,
    ThreadCheckpoint,
    ThreadCheckpoints,
    ThreadPiece,
    ThreadPieces,
    ThreadWrites,
)
from core.api.paging import Limit
from core.errors import Erased
from core.models import Actor
from core.rules import jsontext
from retention.models import Record
from retention.queries import reads
from retention.queries.access import Reader, refusal
from retention.queries.changes import restriction_on
from retention.queries.lookups import looked_up
from retention.rules.vocabulary import GRAPH_GROUP, GRAPH_VALUE, Withheld

REPLY_BYTES = 4 * 1024 * 1024
REPLY_PIECES = 5000

_ANCESTORS = """
WITH RECURSIVE chain(checkpoint, depth) AS (
    SELECT %(start)s::uuid, 1
    UNION ALL
    SELECT (SELECT parent FROM graphs_entry e
            WHERE case_id = %(case)s AND e.checkpoint = chain.checkpoint AND is_checkpoint LIMIT 1), depth + 1
    FROM chain WHERE checkpoint IS NOT NULL AND depth < %(limit)s
)
SELECT checkpoint FROM chain WHERE checkpoint IS NOT NULL ORDER BY depth
"""


class CheckpointFilter(Thread):
    namespace: Label | None = None
    checkpoint: UUID | None = None
    before: UUID | None = None
    ancestors: bool = False
    """Give `checkpoint`, its parent and so on, even those that are kept only to rebuild a channel."""
    pieces: bool = False
    """Also give the pieces that they use."""
    limit: Limit = 50


class PieceRequest(Thread):
    ids: Annotated[list[UUID], Field(max_length=REPLY_PIECES)] = []


def live(case_id: UUID, now: datetime) -> QuerySet[Entry]:
    unexpired = Q(record__expires_at=None) | Q(record__expires_at__gt=now)
    return Entry.objects.filter(unexpired, case=case_id, record__destroyed_at=None, record__restricted_at=None)


def read_checkpoints(asked: CheckpointFilter, by: Actor) -> ThreadCheckpoints:
    """A page of checkpoints, newest first. An erased thread reads as empty, and a restricted one is refused."""
    if (found := threads.find(asked, by)) is None:
        return ThreadCheckpoints(case=None, generation=threads.UNOPENED, results=[], more=False, pieces={})
    reader, restriction = Reader(by, found.now), restriction_on(found.folder.subjects)
    if restriction.restricted and not restriction.erased:
        raise refusal(Withheld.RESTRICTED)
    matching = [] if restriction.erased else _matching_ids(found, asked)
    results = saved_checkpoints(found.id, matching[: asked.limit], reader)
    used = [id for each in results for id in each.uses]
    pieces = _pieces_recursively(found.id, used, reader) if asked.pieces else {}
    # A graph that is about to run asks for the pieces too. A listing of many threads must not fail on one.
    loads_nothing = asked.pieces and not (results or asked.namespace or restriction.erased)
    return ThreadCheckpoints(
        case=found.id,
        generation=found.generation,
        results=results,
        more=len(matching) > len(results),
        pieces=pieces,
        expired=loads_nothing and expiry.has_expired(found.id, found.now),
    )


def read_pieces(asked: PieceRequest, by: Actor) -> ThreadPieces:
    found = threads.find(asked, by)
    pieces = pieces_of(found.id, asked.ids, Reader(by, found.now)) if found else {}
    if asked.ids and not (found and pieces):
        raise Erased("Part of this checkpoint was pruned, redacted or erased, or has expired. Use another checkpoint.")
    if found:
        reads.note(by, pieces, found.now)
    return ThreadPieces(pieces={str(id): piece for id, piece in pieces.items()})


def saved_checkpoints(case_id: UUID, checkpoints: list[UUID], reader: Reader) -> list[SavedCheckpoint]:
    """Load these checkpoints with their writes, in order, until a reply is full."""
    if not checkpoints:
        return []
    entries = live(case_id, reader.now).filter(checkpoint__in=checkpoints).order_by("record__created_at")
    parts: dict[UUID, list[tuple[UUID, bool, int]]] = defaultdict(list)
    for checkpoint, id, is_checkpoint, size in entries.values_list(
        "checkpoint", "record", "is_checkpoint", "record__size"
    ):
        parts[checkpoint].append((id, is_checkpoint, size))
    taken = list(_fitting(((each, sum(size for *_, size in parts[each])) for each in checkpoints), REPLY_BYTES))
    ids = [id for checkpoint in taken for id, *_ in parts[checkpoint]]
    contents = _contents(reader.readable().filter(pk__in=ids))
    if len(contents) < len(ids):
        # Leaving one out would have the graph run a finished task again, or go back a step.
        for reading in reader.read_all(Record.objects.filter(pk__in=ids).defer("body")).values():
            if reading.withheld:
                raise refusal(reading.withheld)
    reads.note(reader.by, contents, reader.now)
    results = []
    for checkpoint in taken:
        bodies = [contents[id] for id, is_checkpoint, _ in parts[checkpoint] if is_checkpoint]
        writes = [ThreadWrites(**contents[id]) for id, is_checkpoint, _ in parts[checkpoint] if not is_checkpoint]
        if bodies:
            results.append(SavedCheckpoint(checkpoint=ThreadCheckpoint(**bodies[-1]), writes=writes))
    return results


def ancestors(case_id: UUID, start: UUID, *, now: datetime, limit: int) -> list[UUID]:
    """This checkpoint, its parent and so on, as far as they are kept."""
    with connection.cursor() as cursor:
        cursor.execute(_ANCESTORS, {"case": case_id, "start": start, "limit": limit})
        chain = list(dict.fromkeys(id for (id,) in cursor.fetchall()))
    entries = live(case_id, now).filter(is_checkpoint=True, checkpoint__in=chain)
    kept = set(entries.values_list("checkpoint", flat=True))
    return list(takewhile(kept.__contains__, chain))


def pieces_of(
    case_id: UUID, ids: Collection[UUID], reader: Reader, *, room: int = REPLY_BYTES
) -> dict[UUID, ThreadPiece]:
    """Load the readable pieces among `ids`, up to `room` bytes. The first is loaded whatever its size."""
    readable = reader.readable().filter(folder=case_id, pk__in=ids, kind__in=[GRAPH_VALUE, GRAPH_GROUP])
    taken = list(_fitting(readable.values_list("pk", "size"), room))
    return {id: ThreadPiece(**content) for id, content in _contents(readable.filter(pk__in=taken)).items()}


def reached_from(case_id: UUID, ids: Iterable[UUID]) -> set[UUID]:
    """These pieces and all that they use, at any depth. For Casekeep's own rules: it serves no content."""
    reached, level = set(), set(ids)
    while level:
        reached |= level
        groups = Record.objects.filter(folder=case_id, pk__in=level, kind=GRAPH_GROUP)
        level = uses_of(groups) - reached
    return reached


def uses_of(records: QuerySet[Record]) -> set[UUID]:
    bodies = records.filter(destroyed_at=None).values_list("body", flat=True).iterator(chunk_size=100)
    return {UUID(id) for body in bodies if body for id in jsontext.loads(bytes(body)).get("uses", ())}


def _matching_ids(found: threads.FoundThread, asked: CheckpointFilter) -> list[UUID]:
    """The IDs of the checkpoints that match: one more than the limit, if there are more."""
    if asked.ancestors and asked.checkpoint:
        return ancestors(found.id, asked.checkpoint, now=found.now, limit=asked.limit + 1)
    entries = live(found.id, found.now).filter(is_checkpoint=True, pruned=False)
    if asked.namespace:
        lookups = looked_up(NAMESPACE, asked.namespace).filter(folder=found.id)
        entries = entries.filter(record__in=lookups.values("record"))
    elif asked.namespace is not None:
        entries = entries.filter(nested=False)
    if asked.checkpoint:
        entries = entries.filter(checkpoint=asked.checkpoint)
    if asked.before:
        entries = entries.filter(checkpoint__lt=asked.before)
    return list(entries.order_by("-checkpoint").values_list("checkpoint", flat=True).distinct()[: asked.limit + 1])


def _pieces_recursively(case_id: UUID, ids: Iterable[UUID], reader: Reader) -> dict[str, ThreadPiece]:
    pieces: dict[UUID, ThreadPiece] = {}
    level, room = set(ids), REPLY_BYTES
    while level and room > 0 and len(pieces) < REPLY_PIECES:
        wanted = list(islice(level, REPLY_PIECES - len(pieces)))
        found = pieces_of(case_id, wanted, reader, room=room)
        room -= Record.objects.filter(pk__in=found).aggregate(size=Sum("size", default=0))["size"]
        pieces |= found
        level = {id for piece in found.values() for id in piece.uses} - pieces.keys()
    return {str(id): piece for id, piece in pieces.items()}


def _fitting(sized: Iterable[tuple[UUID, int]], room: int) -> Iterator[UUID]:
    for id, size in sized:
        if room <= 0:
            return
        room -= size
        yield id


def _contents(records: QuerySet[Record]) -> dict[UUID, Any]:
    return {id: jsontext.loads(bytes(body)) for id, body in records.values_list("pk", "body") if body}
