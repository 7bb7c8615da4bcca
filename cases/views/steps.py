"""What blocks a case and what each outcome needs next, as text and buttons for the case page."""

from dataclasses import dataclass, field

from django.urls import reverse

from cases.queries.schemas import OutcomeView, RecoveryRecord
from cases.rules.blockers import REVIEWER, TIME, WORKER, Code
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, CaseStatus, Next, Origin, OutcomeStatus, Verdict
from core.api.problems import BlockerDetails
from core.web.display.tones import tone_of

_EFFECT_CODES = {Code.EFFECT_UNKNOWN, Code.EFFECT_DISPUTED, Code.EFFECT_UNVERIFIED, Code.EFFECT_IN_FLIGHT}
_REVIEW_CODES = {
    Code.APPROVAL_PENDING,
    Code.APPROVAL_EXPIRED,
    Code.APPROVAL_REVOKED,
    Code.POLICY_CHANGED,
    Code.EFFECT_DONE,
}
_LIMIT_CODES = {Code.DEADLINE_PASSED, Code.BUDGET_SPENT, Code.RETRIES_SPENT, Code.ACTION_PROHIBITED, Code.OVER_LIMIT}
# They never lead, since they stop nothing that a reviewer would do.
_INFORMATIONAL = {Code.LEASE_HELD, Code.CONTEXT_WITHHELD}
_ENDED_CODES = {Code.CASE_CLOSED, Code.CASE_CANCELLED}

# For each next step: the badge's label and tone, and a sentence.
_NEXT = {
    Next.PROPOSE: ("To do", "neutral", "A worker proposes an action, or completes it without one."),
    Next.AWAIT_APPROVAL: ("Awaits approval", "warn", "A reviewer decides on the proposal."),
    Next.DISPATCH: ("Ready to send", "info", "A worker sends it. Casekeep checks everything again first."),
    Next.RETRY_READ: ("Read failed", "info", "A worker may read again, as a read changes nothing."),
    Next.AWAIT_RESULT: ("Being sent", "info", "The sender reports what came back."),
    Next.VERIFY: ("Not verified", "info", "Someone looks in the destination to confirm it."),
    Next.RECONCILE: ("Outcome unknown", "bad", "A reviewer looks in the destination. It must not be sent again."),
    Next.BLOCKED: ("Blocked", "warn", ""),
    Next.DONE: ("Done", "good", ""),
    Next.STOPPED: ("Stopped", "neutral", ""),
}


@dataclass(frozen=True)
class Button:
    label: str
    url: str


@dataclass(frozen=True)
class Obstacle:
    sentence: str
    remedy: str = ""
    button: Button | None = None
    tone: str = "neutral"


@dataclass(frozen=True)
class Step:
    """An outcome's row on the case page."""

    outcome: OutcomeView
    status: str
    tone: str
    next: str
    button: Button | None
    after: list[OutcomeView] = field(default_factory=list)


def lead(record: RecoveryRecord) -> Obstacle:
    """The gravest blocker, or else that there is none. The brief has them all."""
    of_outcomes = (blocker for outcome in record.outcomes for blocker in outcome.blockers)
    finished = bool(record.outcomes) and all(each.status != OutcomeStatus.OPEN for each in record.outcomes)
    hidden = _ENDED_CODES | _INFORMATIONAL | ({Code.BUDGET_SPENT, Code.DEADLINE_PASSED} if finished else set())
    if record.origin == Origin.TRANSCRIPT:
        hidden |= {Code.EFFECT_UNVERIFIED}
    if any(each.next not in (Next.BLOCKED, Next.DONE, Next.STOPPED) for each in record.outcomes):
        # While another outcome can progress, waiting for it is expected.
        hidden |= {Code.DEPENDENCY_PENDING}
    if blocker := next((each for each in (*record.blockers, *of_outcomes) if each.code not in hidden), None):
        return _obstacle(record, blocker)
    if record.status == CaseStatus.OPEN and record.next_review_at and record.next_review_at <= record.as_of:
        link = button("Set the next review", "amend-case", record.id)
        return Obstacle("This case is due for review.", "Read it, then set the next review.", link, "warn")
    return _no_obstacle(record, finished=finished)


def steps(record: RecoveryRecord) -> list[Step]:
    by_key = {outcome.key: outcome for outcome in record.outcomes}
    return [_step(record, each, [by_key[key] for key in each.after if key in by_key]) for each in record.outcomes]


def _step(record: RecoveryRecord, outcome: OutcomeView, after: list[OutcomeView]) -> Step:
    status, tone, sentence = _NEXT[outcome.next]
    attempt = outcome.attempt.status if outcome.attempt else None
    if outcome.status == OutcomeStatus.DROPPED:
        status = "Dropped"
    elif attempt in (AttemptStatus.DISPUTED, AttemptStatus.ABANDONED):
        status = attempt.capitalize()
    elif attempt == AttemptStatus.FAILED and outcome.next == Next.STOPPED:
        status = "Failed"
    if record.origin == Origin.TRANSCRIPT and outcome.next == Next.VERIFY:
        sentence = ""
    elif outcome.attempt and outcome.attempt.next_step and _is_handled_by_connector(outcome):
        sentence = outcome.attempt.next_step
    own = [blocker for blocker in outcome.blockers if blocker.outcome == outcome.key]
    if outcome.next == Next.BLOCKED:
        sentence = " ".join(f"{blocker.message} {blocker.remedy}" for blocker in own or outcome.blockers[:1])
    buttons = (button_for(record, blocker) for blocker in own)
    return Step(outcome, status, tone, sentence, next(filter(None, buttons), None), after)


def _is_handled_by_connector(outcome: OutcomeView) -> bool:
    attempt = outcome.attempt
    return bool(attempt and (attempt.reading_back or (attempt.brokered and attempt.status == AttemptStatus.IN_FLIGHT)))


def _no_obstacle(record: RecoveryRecord, *, finished: bool) -> Obstacle:
    if record.origin == Origin.TRANSCRIPT:
        return Obstacle("This case is history, and nothing waits on anyone.")
    if record.status != CaseStatus.OPEN:
        return Obstacle(f"This case is {record.status}. Nothing more is done unless it is reopened.")
    if finished:
        link = button("Close the case", "close-case", record.id)
        return Obstacle("No outcome is left to do, so a reviewer or the worker can close the case.", "", link, "good")
    return Obstacle("Nothing stands in the way: a worker can take the next step.", tone="good")


def _obstacle(record: RecoveryRecord, blocker: BlockerDetails) -> Obstacle:
    outcome = _outcome_of(record, blocker)
    if blocker.code in _EFFECT_CODES and outcome and _is_handled_by_connector(outcome):
        remedy = "Casekeep is finding out from the destination. Nobody need act, and this page keeps itself up to date."
        return Obstacle(blocker.message, remedy, button_for(record, blocker), "info")
    who = "it clears with time" if blocker.cleared_by == TIME else f"{blocker.cleared_by} can clear this"
    verdict = Code(blocker.code).verdict or Verdict.ESCALATE
    tone = "warn" if verdict == Verdict.STOP else tone_of(verdict)
    return Obstacle(f"{blocker.message.removesuffix('.')}; {who}.", blocker.remedy, button_for(record, blocker), tone)


def button_for(record: RecoveryRecord, blocker: BlockerDetails) -> Button | None:
    """The button that leads to clearing this blocker, if a reviewer can."""
    code, outcome = blocker.code, _outcome_of(record, blocker)
    if code in _EFFECT_CODES:
        # With no unsettled attempt of its own, it is another case's that stands in the way.
        if not (outcome and outcome.attempt and outcome.attempt.status in UNSETTLED) or code == Code.EFFECT_IN_FLIGHT:
            return None
        if outcome.attempt.reading_back:
            return button("See the attempt", "reconcile", outcome.attempt.id)
        return button("Verify" if code == Code.EFFECT_UNVERIFIED else "Reconcile", "reconcile", outcome.attempt.id)
    if blocker.wait:
        return button("End the wait", "end-wait", blocker.wait)
    if code == Code.MOVE_UNCONFIRMED:
        return button("Confirm the move", "confirm-move", record.id)
    if code == Code.CONFLICT_OPEN:
        conflict = next((each for each in record.conflicts if each.status == "open"), None)
        return button("Decide the conflict", "decide-conflict", conflict.id) if conflict else None
    if code == Code.DECLINED and outcome and outcome.proposal:
        return button("See why it was declined", "review-proposal", outcome.proposal.id)
    if blocker.cleared_by == WORKER:
        return None if code == Code.DEPENDENCY_PENDING else button("Continue by hand", "by-hand", record.id)
    if outcome and outcome.proposal and (code in _REVIEW_CODES or code == Code.REFUSED):
        label = "See the refusal" if code == Code.REFUSED else "Review the proposal"
        return button(label, "review-proposal", outcome.proposal.id)
    if code in _LIMIT_CODES | {Code.DEPENDENCY_PENDING} and blocker.cleared_by == REVIEWER:
        return button("Amend the task", "amend-case", record.id)
    return button("Close the case", "close-case", record.id) if code == Code.RECORD_ERASED else None


def _outcome_of(record: RecoveryRecord, blocker: BlockerDetails) -> OutcomeView | None:
    return next((each for each in record.outcomes if each.key == blocker.outcome), None)


def button(label: str, route: str, target: object) -> Button:
    return Button(label, reverse(route, args=[target]))
