"""The job that closes idle threads' cases, which starts their retention periods."""

from uuid import UUID

from cases.actions import turns
from cases.actions.lifecycle import end
from cases.actions.turns import turn_on
from cases.queries.resting import idle_threads
from cases.rules.vocabulary import CaseStatus
from core import clock
from core.transactions import action

BATCH = 100
DISPOSITION = "Its thread was idle, and waited for nobody. The thread's next turn reopens it."


def close_batch() -> int:
    return sum(map(_close, idle_threads(clock.now()).values_list("pk", flat=True)[:BATCH]))


@action
def _close(case_id: UUID) -> bool:
    if not turns.claim(case_id):
        return False
    with turn_on(case_id, None) as turn:
        if idle_threads(turn.now).filter(pk=case_id).exists():
            end(turn, CaseStatus.CLOSED, {"disposition": DISPOSITION}, idle=True)
    return True
