"""Saving a step of a graph. It needs no lease, and adds nothing to the journal unless the graph stops for someone."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.conf import settings

from casekeep.integrations.graphs import reading, threads
from casekeep.integrations.graphs.indexing import IndexedPart, index
from casekeep.integrations.graphs.models import Entry
from casekeep.integrations.graphs.shapes import (
    Thread,
    ThreadCheckpoint,
    ThreadPiece,
    ThreadSave,
    ThreadState,
    ThreadWrites,
)
from casekeep.integrations.graphs.threads import FoundThread
from cases.actions.locking import lock_case
from cases.actions.opening import add_subjects, open_case
from cases.actions.reopening import reopen_if_idle
from cases.models import Case
from cases.rules.inputs import NewCase
from cases.rules.threads import default_objective
from core import journal
from core.db import clock, prepared
from core.db.transactions import action
from core.errors import Conflict, Erased, Invalid
from core.models import Actor
from core.rules import jsontext
from retention.actions.bulk import Part, keep_parts
from retention.actions.store import Writer
from retention.actions.subjects import subject_keys
from retention.models import Record
from retention.rules import credentials
from retention.rules.vocabulary import GRAPH_CHECKPOINT, GRAPH_GROUP, GRAPH_VALUE, GRAPH_WRITES, Trigger

# A case's row is rewritten no more often than this.
ACTIVE_WITHIN = timedelta(minutes=1)

_LATE = "This thread was deleted or erased after this run began, so nothing was saved. Start a new run."
_REDACTED = "This state holds something that was redacted, so it was not saved. Delete the thread, and start again."
_CREDENTIAL = (
    "This holds a credential, so nothing was saved. Pass credentials in the run's `context`, "
    "not in its state or `configurable`, or give the saver an encrypting serializer."
)
_UNEXPIRED = "coalesce(expires_at > clock_timestamp() + %(shift)s, true)"
# Each is looked up by itself. Given them all at once, a plan made for a young table would read all of it.
_KNOWN = """
SELECT 'record', r.id, folder_id = %(case)s AND kind LIKE 'graph\\_%%' AND {live}, false
FROM unnest(%(records)s::uuid[]) named (id), LATERAL (SELECT * FROM retention_record WHERE id = named.id OFFSET 0) r
UNION ALL
SELECT 'checkpoint', checkpoint, (SELECT {live} FROM retention_record r WHERE r.id = record_id), pruned
FROM unnest(%(checkpoints)s::uuid[]) named (id), LATERAL (
    SELECT * FROM graphs_entry WHERE case_id = %(case)s AND checkpoint = named.id AND is_checkpoint OFFSET 0
) entry
""".format(live="restricted_at IS NULL AND destroyed_at IS NULL AND " + _UNEXPIRED)


@action
def save(*, asked: ThreadSave, by: Actor) -> ThreadState:
    _require_order(asked)
    entries: dict[UUID, IndexedPart] = {**asked.writes, **asked.checkpoints}
    contents = {
        id: jsontext.dumps(each.model_dump(exclude_defaults=True)) for id, each in (asked.pieces | entries).items()
    }
    _require_no_credential(asked, contents)
    used = {id for each in (*asked.pieces.values(), *entries.values()) for id in each.uses} - asked.pieces.keys()
    found, known = _lock_and_look_up(asked, by, [*contents, *used])
    writer = Writer(found.folder, by, found.now)
    writer.require_unrestricted()
    records, checkpoints = _stored_states(known)
    _require_not_late(asked, found, checkpoints)
    if any(found.subject_keys.isdisjoint(subject_keys(subject)) for subject in asked.subjects):
        writer = Writer(add_subjects(case_id=found.id, subjects=asked.subjects, by=by).folder, by, found.now)
    _require_pieces(found, used, records)

    # Writes can lag behind a pruning. They are of no more use, and no reason to stop the graph.
    entries = {id: each for id, each in entries.items() if checkpoints.get(each.checkpoint) != "pruned"}
    if kinds := {id: _kind(each) for id, each in (asked.pieces | entries).items() if id not in records}:
        parts = [Part(id, kind, contents[id].encode()) for id, kind in kinds.items()]
        keep_parts(writer, parts, found.retention_class)
        new = {id: entry for id, entry in entries.items() if id in kinds}
        index(found.id, new)
        if found.active_at < found.now - min(ACTIVE_WITHIN, timedelta(days=settings.IDLE_DAYS)):
            Case.objects.filter(pk=found.id).update(active_at=found.now)
        if any(isinstance(each, ThreadWrites) and each.interrupted and not each.namespace for each in new.values()):
            journal.append(found.id, "thread.interrupted", by=by, at=found.now)
    return ThreadState(case=found.id, generation=found.generation)


def open_thread(
    asked: Thread, by: Actor, *, subjects: Iterable[str], purposes: Iterable[str] = (), open_ended: bool = False
) -> FoundThread:
    """Find the thread's case. It is made if there is none, and reopened if it was closed for being idle."""
    task = NewCase(
        workflow=asked.workflow,
        reference=asked.thread,
        objective=default_objective(asked.thread),
        subjects=list(subjects),
        purposes=list(purposes),
        open_ended=open_ended,
    )
    known = threads.find(asked, by, lock=True)
    with lock_case(known.id if known else open_case(asked=task, by=by)[0].pk, by) as locked:
        reopen_if_idle(locked)
    if (found := threads.find(asked, by, lock=True)) is None:
        raise Erased(_LATE)
    return found


def _require_order(asked: ThreadSave) -> None:
    ids = [*asked.pieces, *asked.checkpoints, *asked.writes]
    if len(set(ids)) < len(ids):
        raise Invalid({"pieces": "Give each piece, checkpoint and set of writes an identifier of its own."})
    later = set(ids)
    for id, piece in asked.pieces.items():
        if not later.isdisjoint(piece.uses):
            raise Invalid({f"pieces.{id}.uses": "Send each piece after those that it uses."})
        later.remove(id)


def _kind(part: ThreadPiece | IndexedPart) -> str:
    if isinstance(part, ThreadPiece):
        return GRAPH_GROUP if part.uses else GRAPH_VALUE
    return GRAPH_CHECKPOINT if isinstance(part, ThreadCheckpoint) else GRAPH_WRITES


def _require_no_credential(asked: ThreadSave, contents: Mapping[UUID, str]) -> None:
    for id, content in contents.items():
        if credentials.may_be_in(content) and (paths := credentials.found_in(jsontext.loads(content))):
            field = "pieces" if id in asked.pieces else "writes" if id in asked.writes else "checkpoints"
            raise Invalid({f"{field}.{id}.{path}": _CREDENTIAL for path in paths})


def _checkpoint_ids(asked: ThreadSave) -> list[UUID]:
    own = [id for each in asked.checkpoints.values() for id in (each.checkpoint, each.parent) if id]
    return list({*own, *(each.checkpoint for each in asked.writes.values()), *asked.follows})


def _lock_and_look_up(asked: ThreadSave, by: Actor, ids: list[UUID]) -> tuple[FoundThread, list[Any]]:
    """The thread's open case, and the rows of `_KNOWN`. A run names its case, so mostly this is one round trip."""
    wanted = {"records": ids, "checkpoints": _checkpoint_ids(asked), "shift": clock.shift()}
    if named := threads.case_in(asked.generation):
        locked, known = threads.ask_to_lock(asked, by, named), prepared.ask(_KNOWN, wanted | {"case": named})
        if (found := locked()) and not found.folder.closed_at:
            return found, known()
    found = threads.find(asked, by, lock=True)
    if found is None or found.folder.closed_at:
        found = open_thread(asked, by, subjects=asked.subjects)
    return found, prepared.rows(_KNOWN, wanted | {"case": found.id})


def _stored_states(rows: list[Any]) -> tuple[dict[UUID, bool], dict[UUID, str]]:
    """Whether each record that exists is a live part of this thread, and what became of each named checkpoint."""
    records = {id: live for sort, id, live, _ in rows if sort == "record"}
    # A checkpoint that was saved or copied twice has two rows, and the one that sorts last wins.
    states = sorted((live, pruned, id) for sort, id, live, pruned in rows if sort == "checkpoint")
    return records, {id: "live" if live else "pruned" if pruned else "gone" for live, pruned, id in states}


def _require_not_late(asked: ThreadSave, found: FoundThread, checkpoints: Mapping[UUID, str]) -> None:
    """Refuse a save from a run that began before the thread was deleted or erased."""
    if "gone" in checkpoints.values():
        raise Erased(_LATE)
    if checkpoints:
        return
    # It follows no checkpoint here. After an erasure the thread's name leads to a new case, so look in the others.
    elsewhere = Entry.objects.filter(checkpoint__in=_checkpoint_ids(asked), is_checkpoint=True, pruned=False)
    if elsewhere.exclude(record__destroyed_at=None, record__restricted_at=None).exists():
        raise Erased(_LATE)
    # Writes can overtake their checkpoint. Then only the generation tells this run from one that was cut short.
    current = (None, found.generation) if found.deletions else (None, found.generation, threads.UNOPENED)
    if asked.generation not in current and not asked.starts:
        raise Erased(_LATE)


def _require_pieces(found: FoundThread, used: set[UUID], records: Mapping[UUID, bool]) -> None:
    is_complete = all(records.values()) and used <= records.keys()
    # Discarding never leaves a group without its members, but a redaction can, and so can records that age one by one.
    if found.has_redactions or found.retention_class.trigger == Trigger.CREATED:
        reached = Record.objects.filter(folder=found.id, pk__in=reading.reached_from(found.id, used))
        if reached.filter(changed_at__isnull=False).exists():
            raise Erased(_REDACTED)
        is_complete = is_complete and not reached.filter(expires_at__lte=found.now).exists()
    if not is_complete:
        detail = "This uses a piece that is not kept. Send all its pieces again, with new identifiers."
        raise Conflict(detail, code="piece_missing")
