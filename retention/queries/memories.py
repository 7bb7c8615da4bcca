"""How a graph's long-term memory and its threads bear on each other."""

from collections.abc import Sequence
from uuid import UUID

from core.models import Event
from retention.models import Edge, Folder, Record
from retention.rules.vocabulary import GRAPH_KINDS, MEMORY_FOLDER

# In an item's own journal, about the case of a thread that read it and was not about all of its subjects.
READ_IN_THREAD = "memory.read_in_thread"


def with_memories(ids: Sequence[UUID]) -> list[UUID]:
    """These records, and each item written in a thread that one is part of. An item may restate any part."""
    threads = Record.objects.filter(pk__any=list(ids), kind__in=GRAPH_KINDS).values("folder")
    written = Edge.objects.filter(parent__folder__in=threads, parent__kind="task", child__folder__kind=MEMORY_FOLDER)
    return [*ids, *written.order_by("child").values_list("child", flat=True)]


def other_threads_that_read(subjects: Sequence[int], *, limit: int) -> list[UUID]:
    """The cases that are not about these subjects, but whose state may hold a copy of an item that is or was."""
    items = Folder.objects.filter(kind=MEMORY_FOLDER, other_subjects__overlap=subjects)
    readers = Event.objects.filter(stream__in=items.values("pk"), type=READ_IN_THREAD).values("about")
    state = Record.objects.filter(folder__in=readers, kind__in=GRAPH_KINDS, destroyed_at=None, restricted_at=None)
    cases = state.exclude(subjects__overlap=subjects).order_by("folder").values_list("folder", flat=True)
    return list(cases.distinct()[:limit])
