"""The scanner's hints for one case. They are worked out for each reader, and never stored."""

from dataclasses import dataclass

from cases.models import Case
from retention.models import Record
from retention.queries.access import Reader

MAX_RECORDS, MAX_BYTES, MAX_HINTS = 500, 1_000_000, 100


@dataclass(frozen=True)
class Hint:
    record: Record
    field: str
    categories: list[str]


@dataclass(frozen=True)
class Hints:
    shown: list[Hint]
    more: int
    scanned: int
    # Withheld from this reader, or beyond the limits.
    unscanned: int


def hints_for(case: Case, reader: Reader) -> Hints:
    # Its libraries are slow to load, and every command imports the URLs.
    from casekeep.dashboard.audits.scanner import scan

    kept = case.folder.records.filter(destroyed_at=None).exclude(kind="embedding")
    readable = reader.readable().filter(pk__in=kept.values("pk")).order_by("size").values_list("pk", "size")
    chosen, bytes_left = [], MAX_BYTES
    for id, size in readable[:MAX_RECORDS]:
        if (bytes_left := bytes_left - size) >= 0:
            chosen.append(id)
    readings = sorted(reader.read_as_written(chosen).values(), key=lambda each: each.record.created_at)
    found = [Hint(each.record, field, categories) for each in readings for field, categories in scan(each.content)]
    return Hints(found[:MAX_HINTS], len(found[MAX_HINTS:]), len(readings), kept.count() - len(readings))
