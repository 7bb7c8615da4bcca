"""The scanner's hints for one case. They are worked out for each reader, and never stored."""

from dataclasses import dataclass

from cases.models import Case
from retention.models import Record
from retention.queries.access import Reader

MOST_RECORDS, MOST_BYTES, MOST_HINTS = 500, 1_000_000, 100


@dataclass(frozen=True)
class Hint:
    record: Record
    field: str
    sorts: list[str]


@dataclass(frozen=True)
class Hints:
    shown: list[Hint]
    more: int
    scanned: int
    # Withheld from this reader, or beyond the limits.
    unscanned: int


def hints_for(case: Case, reader: Reader) -> Hints:
    # Its libraries are slow to load, and every command imports the URLs.
    from casekeep.audits.scanner import scan

    kept = case.folder.records.filter(destroyed_at=None).exclude(kind="embedding")
    readable = reader.readable().filter(pk__in=kept.values("pk")).order_by("size").values_list("pk", "size")
    chosen, room = [], MOST_BYTES
    for id, size in readable[:MOST_RECORDS]:
        if (room := room - size) >= 0:
            chosen.append(id)
    readings = sorted(reader.read_as_written(chosen).values(), key=lambda each: each.record.created_at)
    found = [Hint(each.record, field, sorts) for each in readings for field, sorts in scan(each.content)]
    return Hints(found[:MOST_HINTS], len(found[MOST_HINTS:]), len(readings), kept.count() - len(readings))
