"""Copying a thread into another case. Each copy is derived from its original, so an erasure reaches both."""

from uuid import UUID, uuid4

from casekeep.integrations.graphs import reading, threads
from casekeep.integrations.graphs.indexing import index_folder
from casekeep.integrations.graphs.models import Entry
from casekeep.integrations.graphs.saving import open_thread
from casekeep.integrations.graphs.shapes import Thread
from cases.actions.locking import LockedCase, lock_case
from cases.actions.opening import add_subjects
from cases.models import Case
from cases.queries import cases
from cases.queries.sources import fields_of
from core.db.transactions import action
from core.errors import Conflict
from core.models import Actor
from core.rules import jsontext
from core.rules.types import ShortText
from retention.actions.bulk import Part, keep_parts
from retention.actions.subjects import tag
from retention.models import Edge, Record, RetentionClass
from retention.queries import reads
from retention.rules.inheritance import shared_purposes
from retention.rules.vocabulary import GRAPH_KINDS

BATCH = 50


class ThreadCopy(Thread):
    target: ShortText


@action
def copy_thread(*, asked: ThreadCopy, by: Actor) -> Case | None:
    """Copy the thread's state. The copy's case has none of the original's proposals or effects."""
    source = threads.find(asked, by, lock=True)
    if source is None or not reading.live(source.id, source.now).exists():
        return None
    subjects = fields_of(cases.load_unchecked(source.id).task).get("subjects") or []
    target_thread = Thread(workflow=asked.workflow, thread=asked.target)
    target = open_thread(target_thread, by, subjects=subjects, purposes=source.folder.purposes)
    if reading.live(target.id, target.now).exists():
        raise Conflict("The target thread already has checkpoints. Delete it first, or name another.")
    add_subjects(case_id=target.id, subjects=subjects, by=by)
    kept = Record.objects.filter(folder=source.id, kind__in=GRAPH_KINDS, destroyed_at=None, restricted_at=None)
    originals = list(kept.exclude(expires_at__lte=target.now).order_by("created_at").values_list("pk", flat=True))
    copies = {id: uuid4() for id in originals}
    with lock_case(target.id, by) as locked:
        for start in range(0, len(originals), BATCH):
            _copy(locked, originals[start : start + BATCH], copies, target.retention_class)
        index_folder(locked.case.folder)
        pruned_ids = reading.live(source.id, source.now).filter(pruned=True).values_list("record", flat=True)
        Entry.objects.filter(record__in=[copies[id] for id in pruned_ids if id in copies]).update(pruned=True)
        reads.note(by, reading.live(source.id, source.now).values_list("record", flat=True), locked.now)
        locked.note("thread.copied", about=source.id, count=len(copies))
        return locked.case


def _copy(locked: LockedCase, ids: list[UUID], copies: dict[UUID, UUID], retention_class: RetentionClass) -> None:
    folder = locked.case.folder
    locked.store.lock_parents(ids, field="thread")
    originals = list(Record.objects.filter(pk__in=ids))
    parts = []
    for record in originals:
        content = record.content
        if "uses" in content:
            content["uses"] = [copies.get(UUID(id), id) for id in content["uses"]]
        parts.append(Part(copies[record.pk], record.kind, jsontext.dumps(content).encode()))
    keep_parts(locked.store, parts, retention_class)
    Edge.objects.bulk_create(Edge(parent_id=id, child_id=copies[id], into=folder.pk) for id in ids)
    created = Record.objects.filter(pk__in=[part.id for part in parts])
    if others := {subject for record in originals for subject in record.subjects} - set(folder.subjects):
        tag(created, sorted(others))
    # They keep their times, which put a task's writes in order.
    purposes = shared_purposes([folder.purposes, retention_class.purposes, *(each.purposes for each in originals)])
    updates = [Record(id=copies[each.pk], created_at=each.created_at, purposes=purposes) for each in originals]
    Record.objects.bulk_update(updates, ["created_at", "purposes"])
