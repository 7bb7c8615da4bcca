"""Every blocker's code, the verdict that it gives, and its usual way out."""

from collections.abc import Iterable
from enum import StrEnum

from cases.rules.vocabulary import AttemptStatus, Verdict
from core.errors import Blocker

# Who or what can clear a blocker.
WORKER = "the worker"
REVIEWER = "a reviewer"
OWNER = "the case's owner"
ADMINISTRATOR = "an administrator"
CONNECTOR = "a connector"
TIME = "time"


class Code(StrEnum):
    """A blocker's code, with its verdict, who clears it and its default remedy. The most severe come first."""

    verdict: Verdict | None
    cleared_by: str
    remedy: str

    def __new__(cls, code: str, verdict: Verdict | None = None, cleared_by: str = "", remedy: str = "") -> "Code":
        member = str.__new__(cls, code)
        member._value_, member.verdict, member.cleared_by, member.remedy = code, verdict, cleared_by, remedy
        return member

    NOT_ENTITLED = "not_entitled", Verdict.REFUSE, ADMINISTRATOR, "Ask an administrator for access to its workflow."
    PROVIDER_NOT_ALLOWED = "provider_not_allowed", Verdict.REFUSE, ADMINISTRATOR, "Use a provider that it lists."

    CASE_CANCELLED = "case_cancelled", Verdict.STOP, REVIEWER, "Do no more, unless a reviewer reopens it."
    CASE_CLOSED = "case_closed", Verdict.STOP, REVIEWER, "Do no more in it while it stays closed."
    FROZEN = "frozen", Verdict.STOP, ADMINISTRATOR, "Wait for an administrator to lift the freeze."
    DEADLINE_PASSED = "deadline_passed", Verdict.STOP, REVIEWER, "Amend the deadline, or close the case."
    BUDGET_SPENT = "budget_spent", Verdict.STOP, REVIEWER, "Amend the budget, or close the case."

    EFFECT_UNKNOWN = "effect_unknown", Verdict.RECONCILE, REVIEWER, "Look in the destination, and record what is there."
    EFFECT_DISPUTED = "effect_disputed", Verdict.RECONCILE, REVIEWER, "Weigh the evidence, and resolve the attempt."

    MOVE_UNCONFIRMED = "move_unconfirmed", Verdict.ESCALATE, REVIEWER, "Stop it there, then confirm the move here."
    OBJECTED = "objected", Verdict.ESCALATE, REVIEWER, "Close the case, unless privacy staff lift the objection."
    CONFLICT_OPEN = "conflict_open", Verdict.ESCALATE, OWNER, "Decide which reading stands."
    TARGET_CHANGED = "target_changed", Verdict.ESCALATE, WORKER, "Read it again, and cite its version in a checkpoint."
    POLICY_CHANGED = "policy_changed", Verdict.ESCALATE, REVIEWER, "Approve it under the new policy, or propose again."
    APPROVAL_EXPIRED = "approval_expired", Verdict.ESCALATE, REVIEWER, "Approve it again, or refuse it."
    APPROVAL_REVOKED = "approval_revoked", Verdict.ESCALATE, REVIEWER, "Approve it again, or refuse it."
    REFUSED = "refused", Verdict.ESCALATE, REVIEWER, "Lift the refusal, or amend the task to drop this outcome."
    DECLINED = "declined", Verdict.ESCALATE, WORKER, "Propose something else or close the case, unless it is overruled."
    OVER_CAP = "over_cap", Verdict.ESCALATE, REVIEWER, "Wait for its window to move on, or have the cap raised."
    WAIT_OVERDUE = "wait_overdue", Verdict.ESCALATE, REVIEWER, "Chase it up. Then end the wait, or give it more time."
    RETRIES_SPENT = "retries_spent", Verdict.ESCALATE, REVIEWER, "Amend the case to allow more retries."

    KEY_SPENT = "key_spent", Verdict.REFRESH, WORKER, "Propose it again: a new revision has a new idempotency key."
    SOURCE_CHANGED = "source_changed", Verdict.REFRESH, WORKER, "Read it again, and cite its version in a checkpoint."
    SOURCE_STALE = "source_stale", Verdict.REFRESH, WORKER, "Read it again, and cite it in a new checkpoint."
    RECORD_CORRECTED = "record_corrected", Verdict.REFRESH, WORKER, "Read the new version, and write a checkpoint."
    RECORD_SUPERSEDED = "record_superseded", Verdict.REFRESH, WORKER, "Read the new version, and write a checkpoint."
    RECORD_ERASED = "record_erased", Verdict.REFRESH, WORKER, "Resume, and write a checkpoint that does without it."

    DESTINATION_REVOKED = "destination_revoked", Verdict.NARROW, ADMINISTRATOR, "Enable it again, or propose another."
    ACTION_PROHIBITED = "action_prohibited", Verdict.NARROW, REVIEWER, "Propose something else, or amend the case."
    CONTEXT_WITHHELD = "context_withheld", Verdict.NARROW, ADMINISTRATOR, "Go on without it, or ask for its purpose."

    LEASE_HELD = "lease_held", Verdict.WAIT, TIME, "Wait for that worker to finish, or take over."
    WAITING = "waiting", Verdict.WAIT, WORKER, "End the wait once that has come. Reads and undos go on meanwhile."
    APPROVAL_PENDING = "approval_pending", Verdict.WAIT, REVIEWER, "Approve it, ask for changes, or refuse it."
    EFFECT_IN_FLIGHT = "effect_in_flight", Verdict.WAIT, TIME, "Wait for the sender's report. Do not send it again."
    EFFECT_UNVERIFIED = "effect_unverified", Verdict.WAIT, REVIEWER, "Read it back from the destination, and verify it."
    DEPENDENCY_PENDING = "dependency_pending", Verdict.WAIT, WORKER, "Finish that first."

    # These stop a step, and are no part of a verdict.
    LEASE_LOST = "lease_lost", None, WORKER, "Resume the case to get a new lease."
    WITHDRAWN = "withdrawn", None, WORKER, "Propose it again, if it is wanted after all."
    EFFECT_DONE = "effect_done", None, REVIEWER, "Use its receipt. Do not send it again."
    EFFECT_NOT_UNDONE = "effect_not_undone", None, WORKER, "Undo it, or name it in `keep_effects` to leave it in place."
    OVER_LIMIT = "over_limit", None, REVIEWER, "Propose less, or amend the budget."

    def blocker(
        self,
        message: str,
        *,
        outcome: str | None = None,
        remedy: str | None = None,
        cleared_by: str | None = None,
        retry_after: int | None = None,
    ) -> Blocker:
        return Blocker(self.value, message, remedy or self.remedy, cleared_by or self.cleared_by, outcome, retry_after)


_UNSETTLED = {
    AttemptStatus.IN_FLIGHT: (Code.EFFECT_IN_FLIGHT, "{} is being sent."),
    AttemptStatus.ACKNOWLEDGED: (Code.EFFECT_UNVERIFIED, "{} was accepted, but nobody has verified it."),
    AttemptStatus.UNKNOWN: (Code.EFFECT_UNKNOWN, "{} may or may not have happened."),
    AttemptStatus.DISPUTED: (Code.EFFECT_DISPUTED, "{} has evidence both for and against it."),
}
DUPLICATE_CODES = frozenset({Code.EFFECT_DONE, *(code for code, _ in _UNSETTLED.values())})


def unsettled(status: AttemptStatus, *, what: str, outcome: str) -> Blocker:
    code, sentence = _UNSETTLED[status]
    return code.blocker(sentence.format(what), outcome=outcome)


def in_order(blockers: Iterable[Blocker]) -> list[Blocker]:
    """The blockers without duplicates, the most severe first."""
    order = list(Code)
    return sorted(dict.fromkeys(blockers), key=lambda blocker: order.index(Code(blocker.code)))


def verdict_of(blockers: Iterable[Blocker]) -> Verdict:
    given = {Code(blocker.code).verdict for blocker in blockers}
    return next((verdict for verdict in Verdict if verdict in given), Verdict.CONTINUE)
