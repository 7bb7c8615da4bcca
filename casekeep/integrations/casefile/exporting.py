"""Exports a case as a case file, with only the content that the reader may read."""

import re
from collections.abc import Iterable, Iterator
from uuid import UUID

from casekeep.integrations.casefile import document, format, tables
from casekeep.integrations.casefile.holds import holds_on
from cases.actions.locking import lock_case
from cases.models import Case
from cases.queries.recovery import recover
from core.db import clock
from core.db.transactions import action
from core.models import Actor, Event
from core.rules import jsontext
from core.rules.roles import Role
from retention.actions.subjects import subject_keys
from retention.models import Edge, Record, Subject
from retention.queries.access import Reader, Reading
from retention.queries.changes import restriction_on
from retention.queries.lineage import parent_ids

BATCH_RECORDS, BATCH_BYTES = 500, 1 << 20
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w.-]{1,250}\w")


@action
def export_case(*, case_id: UUID, by: Actor | None) -> Iterator[str]:
    """With no `by`, someone at the server's command line is exporting, and gets what privacy staff would."""
    # The lock keeps the rows and the chain in step.
    with lock_case(case_id, by) as locked:
        case = locked.case
        reader = Reader(by or Actor(roles=[Role.PRIVACY]), locked.now, logged=by is not None)
        # Before the records, since a correction does not lock the case, and its event must not come without its record.
        events = [_event(event) for event in Event.objects.filter(stream=case_id).order_by("number")]
        records = case.folder.records.order_by("created_at", "pk")
        batches = list(_batches(records.values_list("pk", "size")))
        people = {id for pair in records.values_list("author", "owner").order_by().distinct() for id in pair}
        names, parents = _subject_names(case, batches, reader.by), _parents(case)
        file = format.CaseFile(
            format=format.FORMAT,
            version=format.VERSION,
            exported_at=locked.now,
            exported_by=by.pk if by else None,
            recovery=recover(case, reader.by, locked.now, logged=reader.logged)[0].model_dump(),
            case=_case(case, names),
            actors=[],
            holds=holds_on(case.folder, reader),
            records=[],
            events=events,
            digest="0" * 64,
            **{table.name: _entries(table, case) for table in tables.TABLES},
        )
    readings = _read(batches, reader.by, logged=reader.logged)
    entries = (_record(reading, names, parents[reading.record.pk]) for reading in readings)
    return document.write(file.model_copy(update={"actors": _actors(file, people)}), entries)


def _batches(sizes: Iterable[tuple[UUID, int]]) -> Iterator[list[UUID]]:
    batch: list[UUID] = []
    held = 0
    for id, size in sizes:
        if len(batch) >= BATCH_RECORDS or held >= BATCH_BYTES:
            yield batch
            batch, held = [], 0
        batch.append(id)
        held += size
    yield batch


def _read(batches: Iterable[list[UUID]], by: Actor, *, logged: bool) -> Iterator[Reading]:
    for batch in batches:
        records = Record.objects.filter(pk__in=batch).order_by("created_at", "pk")
        yield from Reader(by, clock.now(), logged).read_all(records).values()


def _entries(table: tables.Table, case: Case) -> list[format.Filed]:
    rows = table.model._default_manager.filter(*table.only, **{table.path_to_case: case}).order_by(table.order, "pk")
    return [tables.entry_of(table.entry, row) for row in rows]


def _case(case: Case, names: dict[int, str]) -> format.FiledCase:
    folder = case.folder
    return tables.entry_of(
        format.FiledCase,
        case,
        subjects=_named(folder.subjects, names),
        sealed=restriction_on(folder.subjects).restricted,
        purposes=folder.purposes,
        providers=_common(case.workflow.policy.providers, folder.providers),
    )


def _common(one: list[str] | None, other: list[str] | None) -> list[str] | None:
    """The providers in both lists. None stands for every provider."""
    if one is None or other is None:
        return other if one is None else one
    return [name for name in one if name in other]


def _event(event: Event) -> format.FiledEvent:
    commitment = event.commitment.hex() if event.commitment else None
    return tables.entry_of(format.FiledEvent, event, commitment=commitment, hash=event.hash.hex())


def _record(reading: Reading, names: dict[int, str], parents: list[UUID]) -> format.FiledRecord:
    record, shown = reading.record, not reading.withheld
    subjects = record.subjects if shown else []
    return tables.entry_of(
        format.FiledRecord,
        record,
        body=bytes(record.body).decode() if shown and record.body else None,
        key=record.key.hex() if shown and record.key else None,
        withheld=reading.withheld,
        subjects=_named(subjects, names),
        named_subjects=_named(record.named or [], names) if shown else [],
        unnamed_subjects=sum(subject not in names for subject in subjects),
        parents=parents,
    )


def _parents(case: Case) -> dict[UUID, list[UUID]]:
    return parent_ids(list(Edge.objects.filter(child__folder=case.pk).values_list("child", flat=True).distinct()))


def _actors(file: format.CaseFile, others: Iterable[UUID | None]) -> list[format.FiledActor]:
    ids = {id for model, id in tables.references_in(file) if model is Actor}
    named = Actor.objects.filter(
        pk__in=set(filter(None, [file.exported_by, *ids, *others, *(event.actor for event in file.events)]))
    )
    actors = named | Actor.objects.filter(pk__in=named.values("operator"))
    return [tables.entry_of(format.FiledActor, actor) for actor in actors.order_by("name")]


def _named(subjects: Iterable[int], names: dict[int, str]) -> list[str]:
    return [names[subject] for subject in subjects if subject in names]


def _subject_names(case: Case, batches: list[list[UUID]], by: Actor) -> dict[int, str]:
    """A subject is kept only as a keyed hash, so it can be named only if the exported content spells it out."""
    rows = {
        subject
        for subjects in case.folder.records.values_list("subjects", flat=True).distinct()
        for subject in subjects
    }
    unnamed = dict(Subject.objects.filter(pk__in=rows, erased_at=None).values_list("key", "pk"))
    names: dict[int, str] = {}
    # The task lists most of them.
    spellings = (
        each for reading in _read([[case.task_id], *batches], by, logged=False) for each in _spellings(reading)
    )
    while unnamed and (spelling := next(spellings, None)) is not None:
        names |= {unnamed.pop(key): spelling for key in subject_keys(spelling) if key in unnamed}
    return names


def _spellings(reading: Reading) -> Iterator[str]:
    content = reading.content
    listed = content.get("subjects") if reading.record.kind == "task" and isinstance(content, dict) else None
    for _, leaf in jsontext.leaves([listed, content]):
        if isinstance(leaf, str):
            yield leaf
            yield from (f"email:{address}" for address in _EMAIL.findall(leaf))
