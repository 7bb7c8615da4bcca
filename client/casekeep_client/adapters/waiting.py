"""What a call waits for. Each adapter turns it into its framework's pause."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from casekeep_client.errors import (
    ApprovalPending,
    Blocked,
    CasekeepError,
    ChangesRequested,
    DifferentEffect,
    Failed,
    Invalid,
    OutcomeUnknown,
    Refused,
    TooLarge,
)

UNSETTLED = {"effect_in_flight", "effect_unverified", "effect_unknown", "effect_disputed"}
# Waiting does not clear these blockers: the caller must ask for something else, or give up.
FINAL_CODES = {"action_prohibited", "over_limit", "retries_spent", "budget_spent", "case_closed"}


class NotSaved(CasekeepError):
    """The agent must stop before the message that asks for the effect can be saved."""

    code = "not_saved"


class MustWait(Exception):
    """The call has no answer yet. Making it again later is safe."""

    def __init__(self, error: CasekeepError, *, case_id: str | None, outcome: str) -> None:
        super().__init__(str(error))
        self.error, self.case_id, self.outcome = error, case_id, outcome

    @property
    def awaited(self) -> str:
        error = self.error
        blockers = error.blockers if isinstance(error, Blocked) else ()
        if isinstance(error, ApprovalPending):
            return "approval"
        if isinstance(error, NotSaved):
            return "saving"
        is_unsettled = any(each.code in UNSETTLED and each.outcome == self.outcome for each in blockers)
        return "reconciliation" if is_unsettled or isinstance(error, OutcomeUnknown) else "unblocking"

    def as_json(self, tool_call_id: str | None) -> dict[str, Any]:
        proposal = getattr(self.error, "proposal", None)
        return {
            "for": self.awaited,
            "outcome": self.outcome,
            "tool_call_id": tool_call_id,
            "proposal": proposal and proposal.id,
            "revision": proposal and proposal.revision,
            "attempt": getattr(self.error, "attempt_id", None),
            "message": str(self),
            "blockers": [asdict(blocker) for blocker in getattr(self.error, "blockers", ())],
        }


def pause_value(case_id: str | None, waiting: Iterable[dict[str, Any]]) -> dict[str, Any]:
    return {"type": "casekeep", "case": case_id, "waiting": sorted(waiting, key=lambda each: each["outcome"])}


def is_final(error: CasekeepError) -> bool:
    if isinstance(error, OutcomeUnknown):
        return error.attempt_status == "abandoned"
    if isinstance(error, Refused | ChangesRequested | Failed | DifferentEffect | Invalid | TooLarge):
        return True
    return isinstance(error, Blocked) and bool(error.codes & FINAL_CODES) and not error.codes & UNSETTLED
