"""The read log and the people affected, as rows for a file. Each batch is read afresh, so an erasure reaches it."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import TypeVar
from uuid import UUID

from django.db.models import QuerySet

from core.db import clock
from core.models import Actor
from core.tables.writing import Value
from retention.forms.reads import Selection
from retention.models import Read
from retention.queries import affected
from retention.queries.access import Reader

READS_PER_BATCH, ROWS_PER_BATCH = 200, 2000
UNTAGGED = "Records that are tagged with nobody"

READ_HEADINGS = ("Time (UTC)", "Reader", "Token", "Case", "Record", "Kind", "Sensitivity", "People")
PEOPLE_HEADINGS = ("Person", "Note", "Records", "Cases", "First read (UTC)", "Last read (UTC)", "One of the records")

Item = TypeVar("Item")


def read_rows(found: Selection, by: Actor) -> Iterator[list[Value]]:
    """One for each record that each read served, newest first."""
    served = ((read, id) for read in _newest_first(found.reads) for id in read.records)
    for batch in _batches(served):
        wanted = found.records.filter(pk__any=list({id for _, id in batch}))
        columns = wanted.values_list("pk", "folder__case__number", "kind", "sensitivity", "subjects")
        records: dict[UUID, tuple[int | None, str, str, list[int]]] = {row[0]: row[1:] for row in columns}
        people = affected.identify({id for *_, ids in records.values() for id in ids}, Reader(by, clock.now()))
        for read, id in batch:
            if id in records:
                case, kind, sensitivity, subjects = records[id]
                token = f"Ending {read.token.hint}" if read.token else ""
                about = "\n".join(str(people[subject]) for subject in subjects)
                yield [_time(read.at), read.actor.name, token, case, str(id), kind, sensitivity, about]


def people_rows(found: Selection, by: Actor) -> Iterator[list[Value]]:
    for batch in _batches(affected.exposures(found.reads, found.records)):
        people = affected.identify([each.subject for each in batch if each.subject], Reader(by, clock.now()))
        for each in batch:
            who = (str(people[each.subject]), people[each.subject].note) if each.subject else ("", UNTAGGED)
            times = _time(each.first_read_at), _time(each.last_read_at)
            yield [*who, each.records, each.folders, *times, str(each.example)]


def _newest_first(reads: QuerySet[Read]) -> Iterator[Read]:
    """It only goes back, so the reads that an export logs never join it."""
    rest = reads
    while batch := list(rest[:READS_PER_BATCH]):
        yield from batch
        rest = reads.filter(pk__lt=batch[-1].pk)


def _batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, ROWS_PER_BATCH)):
        yield batch


def _time(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d %H:%M:%S}"
