"""What ties an item to a thread: the thread's task, and the items about other people that the thread has read."""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import Q

from casekeep.integrations.graphs import threads
from casekeep.integrations.graphs.memory.shapes import MemoryThread
from casekeep.integrations.graphs.models import Entry
from casekeep.integrations.graphs.saving import open_thread
from casekeep.integrations.graphs.threads import FoundThread
from cases.models import Case
from core import journal
from core.db.transactions import action
from core.errors import Erased
from core.models import Actor, Event
from retention.actions.store import Writer
from retention.models import Record
from retention.queries.lineage import latest_ids
from retention.queries.memories import READ_IN_THREAD
from retention.queries.subjects import match_all

_READ = "thread.memory_read"
_LATE = "This thread was deleted or erased after this run began, so nothing was remembered. Start a new run."


def sources_in(during: MemoryThread, by: Actor) -> list[UUID]:
    """The records that an item comes from, if it is written now in this thread."""
    found = threads.find(during, by, lock=True)
    if _is_late(during, found):
        raise Erased(_LATE)
    if found is None and not during.saved_here:
        return []
    found = found or open_thread(during, by, subjects=during.subjects)
    Writer(found.folder, by, found.now).require_unrestricted()
    task = Case.objects.select_related("task").defer("task__body", "task__search").get(pk=found.id).task
    return [*latest_ids([task]), *_read_in(found.id)]


def note_read(during: MemoryThread, records: Sequence[Record], by: Actor) -> int:
    """Put those that are about other people in the thread's history. Returns how many they are."""
    if not any(record.subjects for record in records):
        return 0
    found = threads.find(during, by)
    own = {*(found.folder.subjects if found else ()), *match_all(during.subjects).own}
    if others := {record.pk: record.folder_id for record in records if not own.issuperset(record.subjects)}:
        _journal(during, others, by)
    return len(others)


@action
def _journal(during: MemoryThread, folders: dict[UUID, UUID], by: Actor) -> None:
    """`folders` has each record's folder, whose journal is how a privacy request finds the thread."""
    found = threads.find(during, by, lock=True)
    if found is None and during.has_id and not _is_late(during, None):
        # Even a thread that is saved elsewhere needs a case now: what it writes later may restate these.
        found = open_thread(during, by, subjects=during.subjects, open_ended=not during.saved_here)
    if found and (new := folders.keys() - _read_in(found.id)):
        journal.append(found.id, _READ, by=by, at=found.now, records=sorted(map(str, new)))
        for folder in sorted(folders[id] for id in new):
            journal.append(folder, READ_IN_THREAD, by=by, at=found.now, about=found.id)


def _read_in(case_id: UUID) -> set[UUID]:
    events = Event.objects.filter(stream=case_id, type=_READ).values_list("data", flat=True)
    return {UUID(id) for data in events for id in data["records"]}


def _is_late(during: MemoryThread, found: FoundThread | None) -> bool:
    """Whether the run began before its thread was deleted or erased. A copy of a thread has the same checkpoints."""
    entries = Entry.objects.filter(checkpoint__in=during.follows, is_checkpoint=True, pruned=False)
    kept = Q(record__destroyed_at=None, record__restricted_at=None)
    return entries.exclude(kept).exists() and not (found and entries.filter(kept, case=found.id).exists())
