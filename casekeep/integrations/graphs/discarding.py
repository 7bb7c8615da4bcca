"""Deleting and pruning threads. The case stays, with its effects, so that none of them can be repeated."""

from collections.abc import Collection, Iterable
from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from casekeep.integrations.graphs import reading, threads
from casekeep.integrations.graphs.indexing import RUN
from casekeep.integrations.graphs.models import Entry
from casekeep.integrations.graphs.shapes import Thread, ThreadCheckpoint
from cases.actions.locking import LockedCase, lock_case
from cases.models import Case
from cases.queries import cases
from cases.queries.spellings import workflow_for
from core import keys, ledger
from core.db.transactions import action
from core.models import Actor
from retention.actions.bulk import discard
from retention.models import Lookup, Record
from retention.rules.vocabulary import GRAPH_KINDS


@action
def delete_thread(*, asked: Thread, by: Actor) -> Case | None:
    if (found := threads.find(asked, by, lock=True)) is None:
        return None
    with lock_case(found.id, by) as locked:
        Entry.objects.filter(case=found.id, pruned=True).update(pruned=False)
        locked.note("thread.deleted", count=discard(_records(found.id), by=by, now=locked.now))
        ledger.append("kinds.deleted", at=locked.now, folder=found.id, kinds=GRAPH_KINDS)
        return locked.case


@action
def prune_thread(*, asked: Thread, by: Actor) -> Case | None:
    """Keep only the latest checkpoint of each namespace. This is housekeeping, so it is not written to the ledger."""
    if (found := threads.find(asked, by, lock=True)) is None:
        return None
    with lock_case(found.id, by) as locked:
        tree = _CheckpointTree(found.id, locked.now)
        latest = {tree.namespaces[id]: id for id in sorted(tree.listed)}
        dropped = tree.kept - set(latest.values())
        Entry.objects.filter(case=found.id, checkpoint__in=dropped, pruned=False).update(pruned=True)
        if unused := _unused_records(locked, dropped - tree.needed_by(latest.values())):
            locked.note("thread.pruned", count=discard(Record.objects.filter(pk__in=unused), by=by, now=locked.now))
        return locked.case


def delete_runs(*, workflow: str, runs: Collection[str], by: Actor) -> None:
    threads.require_entitled(by, workflow)
    lookups = Lookup.objects.filter(key__in=[key for run in runs for key in keys.pseudonyms(RUN, run)])
    found = cases.visible_to(by).filter(workflow=workflow_for(workflow).name, pk__in=lookups.values("folder"))
    for case_id in found.values_list("pk", flat=True):
        _delete_checkpoints(case_id, lookups.filter(folder=case_id), by)


@action
def _delete_checkpoints(case_id: UUID, lookups: QuerySet[Lookup], by: Actor) -> None:
    with lock_case(case_id, by) as locked:
        tree = _CheckpointTree(case_id, locked.now)
        dropped = set(Entry.objects.filter(record__in=lookups.values("record")).values_list("checkpoint", flat=True))
        needed = tree.needed_by(tree.listed - dropped)
        Entry.objects.filter(case=case_id, checkpoint__in=dropped & needed).update(pruned=True)
        Entry.objects.filter(case=case_id, checkpoint__in=dropped - needed).update(pruned=False)
        if unused := _unused_records(locked, (dropped | (tree.kept - tree.listed)) - needed):
            count = discard(Record.objects.filter(pk__in=unused), by=by, now=locked.now)
            locked.note("thread.runs_deleted", count=count)
            ledger.append("records.deleted", at=locked.now, records=sorted(unused))


class _CheckpointTree:
    """How a thread's checkpoints descend from each other, and which channels each rebuilds from its ancestors."""

    def __init__(self, case_id: UUID, now: datetime) -> None:
        self.namespaces: dict[UUID, str] = {}
        self.listed: set[UUID] = set()
        # Each checkpoint's parent, the channels that it holds whole, and the channels that it rebuilds.
        self._nodes: dict[UUID, tuple[UUID | None, frozenset[str], list[str] | None]] = {}
        entries = reading.live(case_id, now).filter(is_checkpoint=True).select_related("record")
        for entry in entries.defer("record__search").order_by("record__created_at").iterator(chunk_size=100):
            saved = ThreadCheckpoint(**entry.record.content)
            self.namespaces[entry.checkpoint] = saved.namespace
            self._nodes[entry.checkpoint] = saved.parent, frozenset(saved.channels), saved.rebuilds
            if not entry.pruned:
                self.listed.add(entry.checkpoint)
        self.kept = set(self._nodes)

    def needed_by(self, heads: Iterable[UUID]) -> set[UUID]:
        """The ancestors back to each rebuilt channel's last whole value. Without them it would silently be empty."""
        walked: set[tuple[UUID, str]] = set()
        for head in heads:
            for channel in self._rebuilt_at(head):
                id: UUID | None = head
                while id in self._nodes and channel not in self._nodes[id][1]:
                    id = self._nodes[id][0]
                    if id is None or (id, channel) in walked:
                        break
                    walked.add((id, channel))
        return {id for id, _ in walked}

    def _rebuilt_at(self, id: UUID | None) -> list[str]:
        for _ in self._nodes:
            if id not in self._nodes:
                break
            id, _channels, rebuilds = self._nodes[id]
            if rebuilds is not None:
                return rebuilds
        return []


def _records(case_id: UUID) -> QuerySet[Record]:
    return Record.objects.filter(folder=case_id, kind__in=GRAPH_KINDS)


def _unused_records(locked: LockedCase, dropped: Collection[UUID]) -> set[UUID]:
    """The records of these checkpoints and of their writes, and each piece that nothing else refers to."""
    case_id = locked.case.pk
    staying = reading.live(case_id, locked.now).exclude(checkpoint__in=dropped)
    used = reading.reached_from(case_id, reading.uses_of(Record.objects.filter(pk__in=staying.values("record"))))
    others = _records(case_id).filter(destroyed_at=None, restricted_at=None).exclude(pk__in=staying.values("record"))
    return set(others.values_list("pk", flat=True)) - used
