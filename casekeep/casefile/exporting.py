"""Making a case file, of what one reader may read."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from uuid import UUID

from casekeep.casefile import document, format, tables
from cases.actions.turns import turn_on
from cases.models import Case
from cases.queries.recovery import recover
from core.models import Actor, Event
from core.rules import jsontext
from core.rules.roles import Role
from core.transactions import action
from retention.actions.subjects import subject_keys
from retention.models import Edge, Subject
from retention.queries.access import Reader, Reading, Readings
from retention.queries.changes import seal_on

_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w.-]{1,250}\w")


@action
def export_case(*, case_id: UUID, by: Actor | None) -> Iterator[str]:
    """With no `by`, someone at the server's command line is exporting, and gets what privacy staff would."""
    # The lock keeps the rows and the chain in step.
    with turn_on(case_id, by) as turn:
        case = turn.case
        reader = Reader(by or Actor(roles=[Role.PRIVACY]), turn.now, logged=by is not None)
        # Before the records, since a correction takes no turn, and its event must not come without its record.
        events = [_event(event) for event in Event.objects.filter(stream=case_id).order_by("number")]
        readings = reader.read_all(case.folder.records.order_by("created_at", "pk"))
        names, parents = _subject_names(readings), _parents(case)
        file = format.CaseFile(
            format=format.FORMAT,
            version=format.VERSION,
            exported_at=turn.now,
            exported_by=by.pk if by else None,
            recovery=recover(case, reader.by, turn.now, logged=reader.logged)[0].model_dump(),
            case=_case(case, names),
            actors=[],
            records=[_record(reading, names, parents[reading.record.pk]) for reading in readings.values()],
            events=events,
            digest="0" * 64,
            **{table.name: _entries(table, case) for table in tables.TABLES},
        )
    return document.write(file.model_copy(update={"actors": _actors(file)}))


def _entries(table: tables.Table, case: Case) -> list[format.Filed]:
    rows = table.model._default_manager.filter(**{table.path_to_case: case}).order_by(table.order, "pk")
    return [tables.entry_of(table.entry, row) for row in rows]


def _case(case: Case, names: dict[int, str]) -> format.FiledCase:
    folder = case.folder
    return tables.entry_of(
        format.FiledCase,
        case,
        subjects=_named(folder.subjects, names),
        sealed=seal_on(folder.subjects).restricted,
        purposes=folder.purposes,
        providers=case.workflow.policy.providers,
    )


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
        unnamed_subjects=sum(subject not in names for subject in subjects),
        parents=parents,
    )


def _parents(case: Case) -> dict[UUID, list[UUID]]:
    parents = defaultdict(list)
    for child, parent in Edge.objects.filter(child__folder=case.pk).order_by("pk").values_list("child", "parent"):
        parents[child].append(parent)
    return parents


def _actors(file: format.CaseFile) -> list[format.FiledActor]:
    ids = {id for model, id in tables.references_in(file) if model is Actor}
    named = Actor.objects.filter(
        pk__in=set(filter(None, [file.exported_by, *ids, *(event.actor for event in file.events)]))
    )
    actors = named | Actor.objects.filter(pk__in=named.values("operator"))
    return [tables.entry_of(format.FiledActor, actor) for actor in actors.order_by("name")]


def _named(subjects: Iterable[int], names: dict[int, str]) -> list[str]:
    return [names[subject] for subject in subjects if subject in names]


def _subject_names(readings: Readings) -> dict[int, str]:
    """A subject is kept only as a keyed hash, so it can be named only if the exported content spells it out."""
    rows = {subject for reading in readings.values() for subject in reading.record.subjects}
    unnamed = dict(Subject.objects.filter(pk__in=rows, erased_at=None).values_list("key", "pk"))
    names: dict[int, str] = {}
    for spelling in _spellings(readings):
        if not unnamed:
            break
        names |= {unnamed.pop(key): spelling for key in subject_keys(spelling) if key in unnamed}
    return names


def _spellings(readings: Readings) -> Iterator[str]:
    for id, reading in readings.items():
        if reading.record.kind == "task":
            yield from readings.texts(id, "subjects")
    for reading in readings.values():
        for _, leaf in jsontext.leaves(reading.content):
            if isinstance(leaf, str):
                yield leaf
                yield from (f"email:{address}" for address in _EMAIL.findall(leaf))
