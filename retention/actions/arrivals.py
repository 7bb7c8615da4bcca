"""Taking in a folder from another installation. Its records keep their bytes and keys, so its chain still verifies."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from uuid import UUID

from django.conf import settings

from core import ledger
from core.errors import Erased
from retention.actions.scheduling import reschedule
from retention.actions.subjects import enrol, subject_keys, tag
from retention.models import Edge, Folder, Lookup, Record, RetentionClass, Subject
from retention.queries import lineage
from retention.queries.changes import seal_on
from retention.rules import words
from retention.rules.vocabulary import GRAPH_KINDS

BATCH = 100
_REMEDY = "so nothing was imported. Erase it where the file came from, and export the case again."


@dataclass(frozen=True)
class Arrival:
    """An unsaved record. With no body, it is a tombstone."""

    record: Record
    subjects: Sequence[str]
    parents: Sequence[UUID]
    lookups: Sequence[str]


def admit_folder(
    folder: Folder, arrivals: Sequence[Arrival], *, subjects: Sequence[str], sealed: bool, now: datetime
) -> None:
    """Save it all, inside the caller's transaction, unless that would undo an erasure or a redaction made here."""
    names = {*subjects, *(name for arrival in arrivals for name in arrival.subjects)}
    rows = {name: enrol([name]) for name in sorted(names, key=subject_keys)}
    own = {arrival.record.pk for arrival in arrivals}
    cited = Record.objects.filter(pk__in={id for arrival in arrivals for id in arrival.parents} - own)
    elsewhere = cited.defer("body").select_for_update(no_key=True).order_by("pk").in_bulk()
    _require_nothing_erased(folder, arrivals, names, elsewhere)

    folder.subjects = sorted({row for name in subjects for row in rows[name]})
    if sealed:
        # Whoever was erased there cannot be named here. The marker alone keeps the folder from taking new content.
        folder.subjects.append(Subject.objects.create(key="", restricted_at=now, erased_at=now).pk)
    named = {row for each in rows.values() for row in each}
    folder.other_subjects = sorted(named - set(folder.subjects))
    folder.save(force_insert=True)
    classes = set(RetentionClass.objects.values_list("code", flat=True))
    for arrival in arrivals:
        record = arrival.record
        record.folder, record.size = folder, len(record.body or b"")
        record.subjects = sorted({*folder.subjects, *(row for name in arrival.subjects for row in rows[name])})
        if record.retention_class_id not in classes:
            record.retention_class_id = record.lifetime
        if record.body is None:
            record.destroyed_at = now
    for start in range(0, len(arrivals), BATCH):
        Record.objects.bulk_create(_searchable(arrival.record) for arrival in arrivals[start : start + BATCH])
    Lookup.objects.bulk_create(
        Lookup(key=key, record=arrival.record, folder=folder) for arrival in arrivals for key in arrival.lookups
    )
    edges = Edge.objects.bulk_create(
        Edge(parent_id=id, child=arrival.record, into=None if id in own else folder.pk)
        for arrival in arrivals
        for id in arrival.parents
        if id in own or id in elsewhere
    )
    for edge in edges:
        if edge.into and (inherited := elsewhere[edge.parent_id].subjects):
            tag(lineage.kin(records=[edge.child_id]), inherited)
    reschedule(folder.records.all(), now=now)


def _searchable(record: Record) -> Record:
    """A copy, so that its words and its parsed content are held only until its batch is saved."""
    saved = copy(record)
    if saved.body is not None and saved.kind not in ("embedding", *GRAPH_KINDS):
        saved.search = words.vector(saved.content)
    return saved


def _require_nothing_erased(
    folder: Folder, arrivals: Sequence[Arrival], names: set[str], elsewhere: dict[UUID, Record]
) -> None:
    """The ledger is asked too, since it remembers what a restore has made the database forget."""
    path = Path(settings.ERASURE_LEDGER)
    entries = list(ledger.entries(path)) if path.exists() else []
    erasures = [entry for entry in entries if entry["type"] == "subject.erased"]
    redactions = [entry for entry in entries if entry["type"] in ("records.redacted", "records.deleted")]
    deletions = [entry for entry in entries if entry["type"] == "kinds.deleted" and entry["folder"] == str(folder.pk)]
    whole = [arrival for arrival in arrivals if arrival.record.body is not None]
    hashes = {key for name in names for key in subject_keys(name)}
    if (
        Subject.objects.filter(key__in=hashes, erased_at__isnull=False).exists()
        or any(key in hashes for entry in erasures for _, key in entry["subjects"])
        or (whole and any(str(folder.pk) in entry.get("folders", ()) for entry in erasures))
    ):
        raise Erased(f"This case holds content about someone who was erased here, {_REMEDY}")
    gone = {id for entry in (*erasures, *redactions) for id in entry.get("records", ())}
    gone |= {str(id) for id, row in elsewhere.items() if row.restricted_at or seal_on(row.subjects, lock=True).erased}
    for entry in deletions:
        at, records = datetime.fromisoformat(entry["at"]), (arrival.record for arrival in whole)
        gone |= {str(record.pk) for record in records if record.kind in entry["kinds"] and record.created_at <= at}
    for arrival in whole:
        if not gone.isdisjoint(map(str, (arrival.record.pk, arrival.record.series, *arrival.parents))):
            raise Erased(f"The record {arrival.record.pk} holds content that was redacted or erased here, {_REMEDY}")
