"""Taking in a folder from another installation. Its records keep their bytes and keys, so its chain still verifies."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from graphlib import CycleError, TopologicalSorter
from uuid import UUID

from core import ledger
from core.errors import Erased, Invalid
from retention.actions.store import Writer
from retention.actions.subjects import enrol, subject_keys
from retention.models import Folder, Record, RetentionClass, Subject
from retention.queries.changes import restriction_on
from retention.queries.subjects import any_erased, every_key

_REMEDY = "so nothing was imported. Erase it where the file came from, and export the case again."


@dataclass(frozen=True)
class Arrival:
    """An unsaved record. With no body, it is a tombstone."""

    record: Record
    subjects: Sequence[str]
    parents: Sequence[UUID]
    lookups: Sequence[str]
    # Those of `subjects` that its writer tagged it with. An erasure of the case's other subjects asks before it goes.
    named: Sequence[str] = ()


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
    writer, classes = Writer(folder, None, now), set(RetentionClass.objects.values_list("code", flat=True))
    known = elsewhere | {arrival.record.pk: arrival.record for arrival in arrivals}
    for arrival in _parents_first(arrivals):
        record = arrival.record
        record.subjects = [row for name in arrival.subjects for row in rows[name]]
        record.named = [row for name in arrival.subjects if name in arrival.named for row in rows[name]] or None
        if record.retention_class_id not in classes:
            record.retention_class_id = record.lifetime
        if record.body is None:
            record.destroyed_at = now
        writer.admit(record, parents=[known[id] for id in arrival.parents if id in known], lookups=arrival.lookups)


def _parents_first(arrivals: Sequence[Arrival]) -> list[Arrival]:
    by_id = {arrival.record.pk: arrival for arrival in arrivals}
    try:
        ordered = TopologicalSorter({id: arrival.parents for id, arrival in by_id.items()}).static_order()
        in_order = [by_id[id] for id in ordered if id in by_id]
    except CycleError:
        in_order = []
    if len(in_order) < len(arrivals):
        raise Invalid({"records": "A record is here twice, or is derived from itself. Export the case again."})
    return in_order


def _require_nothing_erased(
    folder: Folder, arrivals: Sequence[Arrival], names: set[str], elsewhere: dict[UUID, Record]
) -> None:
    """The ledger is asked too, since it remembers what a restore has made the database forget."""
    entries = (ledger.in_database() | (ledger.in_file(ledger.path()) if ledger.path().exists() else {})).values()
    erasures = [entry for entry in entries if entry["type"] == "subject.erased"]
    redactions = [entry for entry in entries if entry["type"] in ("records.redacted", "records.deleted")]
    deletions = [entry for entry in entries if entry["type"] == "kinds.deleted" and entry["folder"] == str(folder.pk)]
    whole = [arrival for arrival in arrivals if arrival.record.body is not None]
    hashes = {key for name in names for key in every_key(name)}
    if (
        any_erased(names)
        or any(key in hashes for entry in erasures for _, key in entry["subjects"])
        or (whole and any(str(folder.pk) in entry.get("folders", ()) for entry in erasures))
    ):
        raise Erased(f"This case holds content about someone who was erased here, {_REMEDY}")
    gone = {id for entry in (*erasures, *redactions) for id in entry.get("records", ())}
    gone |= {
        str(id) for id, row in elsewhere.items() if row.restricted_at or restriction_on(row.subjects, lock=True).erased
    }
    for entry in deletions:
        at, records = datetime.fromisoformat(entry["at"]), (arrival.record for arrival in whole)
        gone |= {str(record.pk) for record in records if record.kind in entry["kinds"] and record.created_at <= at}
    for arrival in whole:
        if not gone.isdisjoint(map(str, (arrival.record.pk, arrival.record.series, *arrival.parents))):
            raise Erased(f"The record {arrival.record.pk} holds content that was redacted or erased here, {_REMEDY}")
