"""The people whose records some reads served, and their identifiers."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import TypeVar
from uuid import UUID

from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import QuerySet

from retention.models import Mention, Read, Record, Subject
from retention.queries.access import Reader, Readings
from retention.queries.discovery import found_in
from retention.queries.requests import TASK
from retention.queries.subjects import hashes_of
from retention.rules import mentions

BATCH = 100

Key = TypeVar("Key", int, str)

_EXPOSURES = """
WITH served AS (
    SELECT record, min(at) AS first, max(at) AS last
    FROM ({reads}) log(at, records), unnest(records) record GROUP BY record
)
SELECT subject, count(*), count(DISTINCT folder), min(first), max(last), min(id::text)::uuid
FROM served JOIN ({records}) asked(id, folder, subjects) ON id = record LEFT JOIN unnest(subjects) subject ON true
GROUP BY subject ORDER BY subject NULLS FIRST
"""


@dataclass(frozen=True, slots=True)
class Exposure:
    """What was served about one subject or, with none, about nobody who is tagged."""

    subject: int | None
    records: int
    folders: int
    first_read_at: datetime
    last_read_at: datetime
    example: UUID


@dataclass(frozen=True)
class Identity:
    subject: int
    identifier: str | None
    # Why there is no identifier.
    note: str = ""

    def __str__(self) -> str:
        return self.identifier or f"Person {self.subject}"


def exposures(reads: QuerySet[Read], records: QuerySet[Record]) -> list[Exposure]:
    """One for each subject of those `records` that the `reads` served. Destroyed records count."""
    try:
        log, log_values = reads.order_by().values("at", "records").query.sql_with_params()
        asked, asked_values = records.values("id", "folder", "subjects").query.sql_with_params()
    except EmptyResultSet:
        return []
    with connection.cursor() as cursor:
        cursor.execute(_EXPOSURES.format(reads=log, records=asked), [*log_values, *asked_values])
        return [Exposure(*row) for row in cursor]


def identify(subjects: Collection[int], reader: Reader) -> dict[int, Identity]:
    """Subjects are kept as hashes, so each identifier is read from a task or a mention. That read is logged."""
    found: dict[int, Identity] = {}
    remaining = iter(sorted(subjects))
    while batch := list(islice(remaining, BATCH)):
        found |= {each.subject: each for each in _identities(batch, reader)}
    return found


def _identities(subjects: list[int], reader: Reader) -> list[Identity]:
    rows = list(Subject.objects.filter(pk__in=subjects))
    named = _matched(rows, _listed_in_tasks(subjects, reader))
    if unnamed := [row for row in rows if row.pk not in named and not row.restricted_at]:
        named |= _matched(unnamed, _mentioned(unnamed, reader))
    return [_identity(row, named.get(row.pk)) for row in rows]


def _listed_in_tasks(subjects: list[int], reader: Reader) -> set[str]:
    tasks = reader.readable().filter(kind=TASK, replaced_at=None, subjects__overlap=subjects)
    candidates = tasks.order_by("subjects", "-created_at").distinct("subjects").values_list("pk", "subjects")
    readings = _read_one_each(candidates, subjects, reader)
    return {name for id in readings for name in readings.texts(id, "subjects")}


def _mentioned(rows: list[Subject], reader: Reader) -> set[str]:
    """For people who are tagged on single records, whose tags are not content. Discovery knows where to look."""
    families = [row.family for row in rows]
    theirs = reader.readable().filter(subjects__overlap=[row.pk for row in rows])
    places = Mention.objects.filter(record__in=theirs, families__overlap=families)
    readings = _read_one_each(places.distinct("key").values_list("record", "families"), families, reader)
    found = (each for one in readings.values() for each in found_in(one.content))
    return {name for each in found for name in mentions.tag_spellings(each)}


def _read_one_each(candidates: Iterable[tuple[UUID, list[Key]]], wanted: list[Key], reader: Reader) -> Readings:
    """Each candidate is a record and the people whom it names. Read no more of them than one for each person."""
    chosen = {key: record for record, keys in candidates for key in keys}
    return reader.read_all(Record.objects.filter(pk__in={chosen[key] for key in wanted if key in chosen}))


def _matched(rows: list[Subject], identifiers: set[str]) -> dict[int, str]:
    by_key = {key: name for name in sorted(identifiers) for key in hashes_of(name).exact}
    return {row.pk: name for row in rows if (name := by_key.get(row.key) or by_key.get(row.alias))}


def _identity(row: Subject, identifier: str | None) -> Identity:
    if row.restricted_at:
        return Identity(row.pk, None, "Erased" if row.erased_at else "Restricted")
    return Identity(row.pk, identifier, "" if identifier else "No readable record gives the identifier")
