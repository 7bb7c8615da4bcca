"""What this process remembers of each thread. It holds no state that was saved, and may be wrong or forgotten."""

import asyncio
import hashlib
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

from casekeep_client.langgraph.pieces import Known
from casekeep_client.transport import Json

MAX_THREADS, MAX_PIECES, MAX_NAMESPACES = 2000, 200_000, 200
# Once escaped for a query, a longer name might not fit in a request line.
MAX_REFERENCE_BYTES = 500


@dataclass
class Thread:
    workflow: str
    reference: str
    case: str | None = None
    generation: str | None = None
    subjects: set[str] = field(default_factory=set)
    known: Known = field(default_factory=dict)
    has_deltas: bool = False
    # For each namespace that a graph has read, the checkpoint that was last read or saved in it.
    heads: dict[str, str | None] = field(default_factory=dict)
    saves_under_way: set[object] = field(default_factory=set)
    # A save has failed since the thread was last read.
    save_failed: bool = False
    # The last read found that its state had expired.
    expired: bool = False
    # Saves of writes that wait to share a request with the next save.
    queued_saves: list[Any] = field(default_factory=list)
    # Saves take turns, so that a message that is in a task's writes and in the next checkpoint is sent once.
    lock: threading.Lock = field(default_factory=threading.Lock)
    _in_loop: tuple[asyncio.AbstractEventLoop, asyncio.Lock] | None = None

    @property
    def address(self) -> Json:
        return {"workflow": self.workflow, "thread": self.reference}

    @property
    def async_lock(self) -> asyncio.Lock:
        loop, held = asyncio.get_running_loop(), self._in_loop
        if held is None or held[0] is not loop:
            held = self._in_loop = loop, asyncio.Lock()
        return held[1]

    @contextmanager
    def saving(self) -> Iterator[Self]:
        self.saves_under_way.add(save := object())
        try:
            yield self
        finally:
            self.saves_under_way.remove(save)

    def set_head(self, namespace: str, checkpoint: str | None) -> None:
        self.heads[namespace] = checkpoint
        for oldest in list(self.heads)[:-MAX_NAMESPACES]:
            self.heads.pop(oldest, None)

    def learn(self, state: Json) -> None:
        if self.case and state["generation"] != self.generation:
            self.known, self.subjects = {}, set()
        self.case, self.generation = state["case"], state["generation"]


class Threads:
    def __init__(self, workflow: str) -> None:
        self.workflow = workflow
        self._recent: OrderedDict[str, Thread] = OrderedDict()
        self._lock = threading.Lock()

    def __getitem__(self, thread_id: Any) -> Thread:
        reference = reference_of(thread_id)
        with self._lock:
            if reference not in self._recent:
                self._make_room()
                self._recent[reference] = Thread(self.workflow, reference)
            self._recent.move_to_end(reference)
            return self._recent[reference]

    def _make_room(self) -> None:
        pieces = sum(len(thread.known) for thread in self._recent.values())
        while len(self._recent) >= MAX_THREADS or pieces > MAX_PIECES:
            pieces -= len(self._recent.popitem(last=False)[1].known)


def reference_of(thread_id: Any) -> str:
    name = str(thread_id)
    if name.strip() and name.isprintable() and len(name.encode()) <= MAX_REFERENCE_BYTES:
        return name
    return f"thread:{hashlib.sha256(name.encode(errors='surrogatepass')).hexdigest()}"
