"""Turning whatever a node's guarded calls wait for into one interrupt."""

import threading
from dataclasses import asdict, dataclass, field
from typing import Any, NoReturn

from langgraph.types import interrupt

from casekeep_client.errors import ApprovalPending, Blocked, CasekeepError, OutcomeUnknown
from casekeep_client.steps import Steps, sleep

UNSETTLED = {"effect_in_flight", "effect_unverified", "effect_unknown", "effect_disputed"}

_lock = threading.Lock()
_by_task: dict[str, "Gathering"] = {}


@dataclass
class Gathering:
    """The guarded calls that one run of a node has under way."""

    task: str
    busy: int = 0
    waiting: list[dict[str, Any]] = field(default_factory=list)

    @staticmethod
    def join(task: str) -> "Gathering":
        with _lock:
            gathering = _by_task.setdefault(task, Gathering(task))
            gathering.busy += 1
        return gathering

    def leave(self) -> None:
        with _lock:
            self.busy -= 1
            if not self.busy:
                del _by_task[self.task]

    def note(self, error: CasekeepError, *, outcome: str, tool_call_id: str | None) -> None:
        blockers = error.blockers if isinstance(error, Blocked) else ()
        awaited = "unblocking"
        if isinstance(error, ApprovalPending):
            awaited = "approval"
        elif isinstance(error, OutcomeUnknown) or any(b.code in UNSETTLED and b.outcome == outcome for b in blockers):
            awaited = "reconciliation"
        proposal = getattr(error, "proposal", None)
        self.waiting.append(
            {
                "for": awaited,
                "outcome": outcome,
                "tool_call_id": tool_call_id,
                "proposal": proposal and proposal.id,
                "revision": proposal and proposal.revision,
                "attempt": getattr(error, "attempt_id", None),
                "message": str(error),
                "blockers": [asdict(blocker) for blocker in blockers],
            }
        )

    def pause(self, case_id: str | None) -> Steps[NoReturn]:
        # Under asyncio the first interrupt ends the node, which would cut off another call in the middle of its send.
        while self.busy:
            yield from sleep(0.01)
        value = {"type": "casekeep", "case": case_id, "waiting": sorted(self.waiting, key=lambda each: each["outcome"])}
        # LangGraph's count of a node's interrupts is not safe between threads.
        with _lock:
            # `interrupt` returns once for each time the graph was resumed with a value. None of them is an approval.
            while True:
                interrupt(value)
