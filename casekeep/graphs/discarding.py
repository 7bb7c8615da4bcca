"""Deleting and pruning threads. The case stays, with its effects, so that none of them can be repeated."""

from collections.abc import Collection, Iterable
from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from casekeep.graphs import reading, threads
from casekeep.graphs.indexing import RUN
from casekeep.graphs.models import Entry
from casekeep.graphs.shapes import Thread, ThreadCheckpoint
from cases.actions.turns import Turn, turn_on
from cases.models import Case
from cases.queries import cases
from core import keys, ledger
from core.errors import Forbidden
from core.models import Actor
from core.transactions import action
from retention.actions.bulk import discard
from retention.models import Lookup, Record
from retention.rules.vocabulary import GRAPH_KINDS


@action
def delete_thread(*, asked: Thread, by: Actor) -> Case | None:
    if (found := threads.find(asked, by, lock=True)) is None:
        return None
    with turn_on(found.id, by) as turn:
        Entry.objects.filter(case=found.id, pruned=True).update(pruned=False)
        turn.note("thread.deleted", count=discard(_records(found.id), by=by, now=turn.now))
        ledger.append("kinds.deleted", at=turn.now, folder=found.id, kinds=GRAPH_KINDS)
        return turn.case


@action
def prune_thread(*, asked: Thread, by: Actor) -> Case | None:
    """Keep the latest checkpoint of each namespace. It is housekeeping, so the ledger is not told."""
    if (found := threads.find(asked, by, lock=True)) is None:
        return None
    with turn_on(found.id, by) as turn:
        lines = _Lines(found.id, turn.now)
        latest = {lines.namespaces[id]: id for id in sorted(lines.listed)}
        dropped = lines.kept - set(latest.values())
        Entry.objects.filter(case=found.id, checkpoint__in=dropped, pruned=False).update(pruned=True)
        if unused := _unused(turn, dropped - lines.needed_by(latest.values())):
            turn.note("thread.pruned", count=discard(Record.objects.filter(pk__in=unused), by=by, now=turn.now))
        return turn.case


def delete_runs(*, workflow: str, runs: Collection[str], by: Actor) -> None:
    if not by.entitled_to(workflow):
        raise Forbidden(threads.NOT_ENTITLED, code="not_entitled")
    theirs = Lookup.objects.filter(key__in=[key for run in runs for key in keys.pseudonyms(RUN, run)])
    found = cases.visible_to(by).filter(workflow=workflow, pk__in=theirs.values("folder"))
    for case_id in found.values_list("pk", flat=True):
        _delete_checkpoints(case_id, theirs.filter(folder=case_id), by)


@action
def _delete_checkpoints(case_id: UUID, lookups: QuerySet[Lookup], by: Actor) -> None:
    with turn_on(case_id, by) as turn:
        lines = _Lines(case_id, turn.now)
        dropped = set(Entry.objects.filter(record__in=lookups.values("record")).values_list("checkpoint", flat=True))
        needed = lines.needed_by(lines.listed - dropped)
        Entry.objects.filter(case=case_id, checkpoint__in=dropped & needed).update(pruned=True)
        Entry.objects.filter(case=case_id, checkpoint__in=dropped - needed).update(pruned=False)
        if unused := _unused(turn, (dropped | (lines.kept - lines.listed)) - needed):
            turn.note("thread.runs_deleted", count=discard(Record.objects.filter(pk__in=unused), by=by, now=turn.now))
            ledger.append("records.deleted", at=turn.now, records=sorted(unused))


class _Lines:
    """How a thread's checkpoints descend from each other, and which channels each rebuilds from its ancestors."""

    def __init__(self, case_id: UUID, now: datetime) -> None:
        self.namespaces: dict[UUID, str] = {}
        self.listed: set[UUID] = set()
        self._steps: dict[UUID, tuple[UUID | None, frozenset[str], list[str] | None]] = {}
        entries = reading.live(case_id, now).filter(is_checkpoint=True).select_related("record")
        for entry in entries.defer("record__search").order_by("record__created_at").iterator(chunk_size=100):
            saved = ThreadCheckpoint(**entry.record.content)
            self.namespaces[entry.checkpoint] = saved.namespace
            self._steps[entry.checkpoint] = saved.parent, frozenset(saved.channels), saved.rebuilds
            if not entry.pruned:
                self.listed.add(entry.checkpoint)
        self.kept = set(self._steps)

    def needed_by(self, heads: Iterable[UUID]) -> set[UUID]:
        """The ancestors back to each rebuilt channel's last whole value. Without them it would silently be empty."""
        walked: set[tuple[UUID, str]] = set()
        for head in heads:
            for channel in self._rebuilt_at(head):
                id: UUID | None = head
                while id in self._steps and channel not in self._steps[id][1]:
                    id = self._steps[id][0]
                    if id is None or (id, channel) in walked:
                        break
                    walked.add((id, channel))
        return {id for id, _ in walked}

    def _rebuilt_at(self, id: UUID | None) -> list[str]:
        for _ in self._steps:
            if id not in self._steps:
                break
            id, _channels, rebuilds = self._steps[id]
            if rebuilds is not None:
                return rebuilds
        return []


def _records(case_id: UUID) -> QuerySet[Record]:
    return Record.objects.filter(folder=case_id, kind__in=GRAPH_KINDS)


def _unused(turn: Turn, dropped: Collection[UUID]) -> set[UUID]:
    """The records of these checkpoints and of their writes, and each piece that nothing else refers to."""
    case_id = turn.case.pk
    staying = reading.live(case_id, turn.now).exclude(checkpoint__in=dropped)
    used = reading.reached_from(case_id, reading.uses_of(Record.objects.filter(pk__in=staying.values("record"))))
    others = _records(case_id).filter(destroyed_at=None, restricted_at=None).exclude(pk__in=staying.values("record"))
    return set(others.values_list("pk", flat=True)) - used
