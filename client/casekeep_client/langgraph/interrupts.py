"""Turning whatever a node's guarded calls wait for into one interrupt."""

import threading
from dataclasses import dataclass, field
from typing import Any, NoReturn

from langgraph.types import interrupt

from casekeep_client.adapters.waiting import pause_value
from casekeep_client.steps import Steps, sleep

_lock = threading.Lock()
_by_task: dict[str, "NodeWaits"] = {}


@dataclass
class NodeWaits:
    """The guarded calls that one run of a node has under way, and what each is waiting for."""

    task: str
    busy: int = 0
    waiting: list[dict[str, Any]] = field(default_factory=list)

    @staticmethod
    def join(task: str) -> "NodeWaits":
        with _lock:
            waits = _by_task.setdefault(task, NodeWaits(task))
            waits.busy += 1
        return waits

    def leave(self) -> None:
        with _lock:
            self.busy -= 1
            if not self.busy:
                del _by_task[self.task]

    def pause(self, case_id: str | None) -> Steps[NoReturn]:
        # Under asyncio the first interrupt ends the node, which would cut off another call in the middle of its send.
        while self.busy:
            yield from sleep(0.01)
        value = pause_value(case_id, self.waiting)
        # LangGraph's count of a node's interrupts is not safe between threads.
        with _lock:
            # `interrupt` returns once for each time the graph was resumed with a value. None of them is an approval.
            while True:
                interrupt(value)
