"""What comes next, in words, and the button that does it."""

from dataclasses import dataclass, field

from django.urls import reverse

from cases.queries.shapes import OutcomeView, RecoveryRecord
from cases.rules.blockers import REVIEWER, TIME, WORKER, Code
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, CaseStatus, Next, Origin, OutcomeStatus, Verdict
from core.api.problems import BlockerDetails
from core.display.tones import tone_of

_EFFECTS = {Code.EFFECT_UNKNOWN, Code.EFFECT_DISPUTED, Code.EFFECT_UNVERIFIED, Code.EFFECT_IN_FLIGHT}
_REVIEWS = {Code.APPROVAL_PENDING, Code.APPROVAL_EXPIRED, Code.APPROVAL_REVOKED, Code.POLICY_CHANGED, Code.EFFECT_DONE}
_LIMITS = {Code.DEADLINE_PASSED, Code.BUDGET_SPENT, Code.RETRIES_SPENT, Code.ACTION_PROHIBITED, Code.OVER_LIMIT}
# These are true, but stop nothing that a reviewer would do.
_ASIDES = {Code.LEASE_HELD, Code.CONTEXT_WITHHELD}
_ENDED = {Code.CASE_CLOSED, Code.CASE_CANCELLED}

_NEXT = {
    Next.PROPOSE: ("To do", "neutral", "A worker proposes an action, or completes it without one."),
    Next.AWAIT_APPROVAL: ("Awaits approval", "warn", "A reviewer decides on the proposal."),
    Next.DISPATCH: ("Ready to send", "info", "A worker dispatches it. The gate checks everything again then."),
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
    outcome: OutcomeView
    status: str
    tone: str
    next: str
    button: Button | None
    after: list[OutcomeView] = field(default_factory=list)


def obstacles(record: RecoveryRecord) -> list[Obstacle]:
    """The one to lead with, then the others. There is always one, if only to say that the way is clear."""
    of_outcomes = (blocker for outcome in record.outcomes for blocker in outcome.blockers)
    blockers = {(each.code, each.message): each for each in (*record.blockers, *of_outcomes)}.values()
    finished = bool(record.outcomes) and all(each.status != OutcomeStatus.OPEN for each in record.outcomes)
    passed_over = _ENDED | _ASIDES | ({Code.BUDGET_SPENT, Code.DEADLINE_PASSED} if finished else set())
    if record.origin == Origin.TRANSCRIPT:
        passed_over |= {Code.EFFECT_UNVERIFIED}
    if any(each.next not in (Next.BLOCKED, Next.DONE, Next.STOPPED) for each in record.outcomes):
        # While something can move, waiting for it is the plan and not an obstacle.
        passed_over |= {Code.DEPENDENCY_PENDING}
    found = [_obstacle(record, each) for each in blockers if each.code not in passed_over]
    asides = [Obstacle(each.message) for each in blockers if each.code in _ASIDES]
    if record.status == CaseStatus.OPEN and record.next_review_at and record.next_review_at <= record.as_of:
        button = _button("Set the next review", "amend-case", record.id)
        found.append(Obstacle("This case is due for review.", "Read it, then set the next review.", button, "warn"))
    return [*(found or [_clear(record, finished=finished)]), *asides]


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
    elif outcome.attempt and outcome.attempt.next_step and _in_casekeeps_hands(outcome):
        sentence = outcome.attempt.next_step
    own = [blocker for blocker in outcome.blockers if blocker.outcome == outcome.key]
    if outcome.next == Next.BLOCKED:
        sentence = " ".join(f"{blocker.message} {blocker.remedy}" for blocker in own or outcome.blockers[:1])
    buttons = (_clears(record, blocker) for blocker in own)
    return Step(outcome, status, tone, sentence, next(filter(None, buttons), None), after)


def _in_casekeeps_hands(outcome: OutcomeView) -> bool:
    attempt = outcome.attempt
    return bool(attempt and (attempt.reading_back or (attempt.brokered and attempt.status == AttemptStatus.IN_FLIGHT)))


def _clear(record: RecoveryRecord, *, finished: bool) -> Obstacle:
    if record.origin == Origin.TRANSCRIPT:
        return Obstacle("This case is history, and nothing waits on anyone.")
    if record.status != CaseStatus.OPEN:
        return Obstacle(f"This case is {record.status}. Nothing more is done unless it is reopened.")
    if finished:
        button = _button("Close the case", "close-case", record.id)
        return Obstacle("No outcome is left to do, so a reviewer or the worker can close the case.", "", button, "good")
    return Obstacle("Nothing stands in the way: a worker can take the next step.", tone="good")


def _obstacle(record: RecoveryRecord, blocker: BlockerDetails) -> Obstacle:
    if blocker.code in _EFFECTS and any(x.key == blocker.outcome and _in_casekeeps_hands(x) for x in record.outcomes):
        remedy = "Casekeep is finding out from the destination. Nobody need act, and this page keeps itself up to date."
        return Obstacle(blocker.message, remedy, _clears(record, blocker), "info")
    who = "it clears with time" if blocker.cleared_by == TIME else f"{blocker.cleared_by} can clear this"
    verdict = Code(blocker.code).verdict or Verdict.ESCALATE
    tone = "warn" if verdict == Verdict.STOP else tone_of(verdict)
    return Obstacle(f"{blocker.message.removesuffix('.')}; {who}.", blocker.remedy, _clears(record, blocker), tone)


def _clears(record: RecoveryRecord, blocker: BlockerDetails) -> Button | None:
    code = blocker.code
    outcome = next((each for each in record.outcomes if each.key == blocker.outcome), None)
    if code in _EFFECTS:
        # With no unsettled attempt of its own, it is another case's that stands in the way.
        if not (outcome and outcome.attempt and outcome.attempt.status in UNSETTLED) or code == Code.EFFECT_IN_FLIGHT:
            return None
        if outcome.attempt.reading_back:
            return _button("See the attempt", "reconcile", outcome.attempt.id)
        return _button("Verify" if code == Code.EFFECT_UNVERIFIED else "Reconcile", "reconcile", outcome.attempt.id)
    if code == Code.CONFLICT_OPEN:
        conflict = next((each for each in record.conflicts if each.status == "open"), None)
        return _button("Decide the conflict", "decide-conflict", conflict.id) if conflict else None
    if blocker.cleared_by == WORKER:
        return None if code == Code.DEPENDENCY_PENDING else _button("Continue by hand", "by-hand", record.id)
    if outcome and outcome.proposal and (code in _REVIEWS or code == Code.REFUSED):
        label = "See the refusal" if code == Code.REFUSED else "Review the proposal"
        return _button(label, "review-proposal", outcome.proposal.id)
    if code in _LIMITS and blocker.cleared_by == REVIEWER:
        return _button("Amend the task", "amend-case", record.id)
    return _button("Close the case", "close-case", record.id) if code == Code.RECORD_ERASED else None


def _button(label: str, route: str, target: object) -> Button:
    return Button(label, reverse(route, args=[target]))
