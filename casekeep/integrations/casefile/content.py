"""Stores a case file's records, with this installation's lookup keys."""

from collections.abc import Iterator
from copy import copy
from datetime import datetime

from casekeep.integrations.casefile import tables
from casekeep.integrations.casefile.format import CaseFile, FiledRecord
from cases.actions.opening import task_lookups
from cases.queries.cases import CORRELATION
from cases.queries.context import CITED_SOURCES
from cases.queries.sources import fields_of, uri_keys
from core import keys
from retention.actions.arrivals import Arrival, admit_folder
from retention.models import Folder, Record, RetentionClass
from retention.rules.vocabulary import Lifetime


def admit_content(file: CaseFile, *, now: datetime) -> Folder:
    """Store the records in a new folder. To save memory, this empties their bodies in `file`."""
    case = file.case
    arrivals = []
    for position, entry in enumerate(file.records):
        arrivals.append(_arrival(entry))
        if entry.body:
            # As text it can take four times the room of the bytes that the record now holds.
            file.records[position] = entry.model_copy(update={"body": ""})
    # The task's own list is under the chain, which the file's is not.
    listed = next(fields_of(each.record) for each in arrivals if each.record.pk == case.task).get("subjects")
    subjects = [*case.subjects, *(name for name in listed if isinstance(name, str))] if isinstance(listed, list) else []
    folder = Folder(
        id=case.id, scope_id=case.workflow, purposes=case.purposes, providers=case.providers, closed_at=case.ended_at
    )
    admit_folder(folder, arrivals, subjects=subjects or case.subjects, sealed=case.sealed, now=now)
    return folder


def notes_on(file: CaseFile) -> Iterator[str]:
    if count := sum(entry.body is None for entry in file.records):
        yield f"Records that came as tombstones: {count}."
    if count := sum(entry.body is not None and _is_untraceable(entry) for entry in file.records):
        yield f"Records left as tombstones, because they are about someone whom the file does not name: {count}."
    known = set(RetentionClass.objects.values_list("code", flat=True))
    if codes := sorted({entry.retention_class for entry in file.records} - known):
        yield f"There is no retention class {', '.join(codes)} here, so those records have their lifetime's default."


def _is_untraceable(entry: FiledRecord) -> bool:
    """No erasure here could find it. A proposal only inherits such subjects, and its fields prevent a duplicate."""
    return entry.unnamed_subjects > 0 and entry.kind != "proposal"


def _arrival(entry: FiledRecord) -> Arrival:
    record = Record(**tables.values_of(entry, Record, without=("body", "key", "subjects")))
    # A working record ends with its lease.
    if entry.body and entry.key and entry.lifetime != Lifetime.WORKING and not _is_untraceable(entry):
        record.body, record.key = entry.body.encode(), bytes.fromhex(entry.key)
    # Of a copy, since a record keeps its content once that has been parsed.
    lookups = _lookups(copy(record))
    return Arrival(record, subjects=entry.subjects, parents=entry.parents, lookups=lookups, named=entry.named_subjects)


def _lookups(record: Record) -> list[str]:
    fields = fields_of(record)
    if record.kind == "task":
        return task_lookups(fields)
    if record.kind in ("checkpoint", CITED_SOURCES) and isinstance(sources := fields.get("sources"), list):
        uris = (source.get("uri") for source in sources if isinstance(source, dict))
        return sorted({key for uri in uris if isinstance(uri, str) for key in uri_keys(uri)})
    if record.kind == "receipt" and isinstance(correlation := fields.get("correlation_id"), str):
        return keys.pseudonyms(CORRELATION, correlation)
    return []
