"""The job that closes idle threads that are finished, which starts their retention periods."""

from datetime import datetime
from typing import Any
from uuid import UUID

from casekeep.integrations.graphs import reading
from casekeep.integrations.graphs.shapes import ThreadCheckpoint, ThreadWrites
from cases.actions import locking
from cases.actions.lifecycle import end
from cases.actions.locking import lock_case
from cases.queries.case_state import reversible_effects
from cases.queries.idle import WAITING, idle_threads
from cases.rules import undo
from cases.rules.vocabulary import CaseStatus
from core.db import clock
from core.db.transactions import action

BATCH = 100
DISPOSITION = "Its thread was idle, and waited for nobody. The thread's next turn reopens it."


def close_batch() -> int:
    return sum(map(_close, idle_threads(clock.now()).values_list("pk", flat=True)[:BATCH]))


@action
def _close(case_id: UUID) -> bool:
    if not locking.try_lock_case(case_id):
        return False
    with lock_case(case_id, None) as locked:
        if not idle_threads(locked.now).filter(pk=case_id).exists():
            return True
        if _awaits_resume(case_id, locked.now) or undo.not_undone(reversible_effects(locked.case, locked.now)):
            # With this event the thread is no longer closed for being idle, and escalates like any other idle case.
            locked.note(WAITING)
        else:
            end(locked, CaseStatus.CLOSED, {"disposition": DISPOSITION}, idle=True)
    return True


def _awaits_resume(case_id: UUID, now: datetime) -> bool:
    """Whether its last run stopped short: at an interrupt, at a breakpoint, or because its worker died.

    One that raised does not count, since its caller was told.
    """
    entries = reading.live(case_id, now).filter(nested=False, pruned=False).select_related("record")
    if (head := entries.filter(is_checkpoint=True).order_by("-checkpoint").first()) is None:
        return False
    written = entries.filter(checkpoint=head.checkpoint, is_checkpoint=False).order_by("record__created_at")
    last_by_task = {
        (part := ThreadWrites(**entry.record.content)).task: _state_of(part) for entry in written.iterator(50)
    }
    if "interrupted" in last_by_task.values():
        return True
    return "raised" not in last_by_task.values() and _has_next_node(ThreadCheckpoint(**head.record.content).channels)


def _state_of(part: ThreadWrites) -> str:
    pairs = part.values if isinstance(part.values, list) else []
    raised = any(isinstance(pair, list) and pair[:1] == ["__error__"] for pair in pairs)
    return "interrupted" if part.interrupted else "raised" if raised else "finished"


def _has_next_node(channels: dict[str, Any]) -> bool:
    """LangGraph keeps an edge's channel, and a `Send`, only until the node that it leads to has run."""
    sends = channels.get("__pregel_tasks")
    has_sends = isinstance(sends, dict) and not sends.keys().isdisjoint(("$list", "$join"))
    return has_sends or any(name.startswith("branch:to:") for name in channels)
