"""Recording what a person did by hand, outside Casekeep. It has happened, so it is flagged and never refused."""

from dataclasses import replace
from datetime import datetime, timedelta
from uuid import UUID

from cases.actions import mistakes
from cases.actions.caps import recount_case
from cases.actions.evidence import record_report
from cases.actions.locking import LockedCase, lock_case
from cases.actions.proposals import add_revision, check_undo, effect_asked
from cases.actions.settlement import Settlement, lock_attempt
from cases.models import Attempt, Proposal, Revision
from cases.queries.case_state import CaseState
from cases.queries.hashes import Hashes, attempt_hashes, effect_of
from cases.queries.outcome_history import OutcomeHistory, slots_of
from cases.rules import authority, gate
from cases.rules.blockers import Code
from cases.rules.effects import Effect
from cases.rules.inputs import DoneByHand
from cases.rules.vocabulary import AttemptStatus, CaseStatus, Kind, OutcomeStatus, Result
from core.db.transactions import action
from core.errors import Conflict, Forbidden, Invalid
from core.models import Actor
from core.rules.roles import Role
from retention.actions.folders import pin

_BEYOND_AUTHORITY = {
    Code.REFUSED,
    Code.ACTION_PROHIBITED,
    Code.OVER_LIMIT,
    Code.OVER_CAP,
    Code.DECLINED,
    Code.WITHDRAWN,
}
# A case may be opened afterwards, to record what was done during an outage.
BEFORE_OPENING = timedelta(days=30)


@action
def record_manual_effect(*, case_id: UUID, done: DoneByHand, by: Actor, corrects: UUID | None = None) -> Attempt:
    """Record work done by hand as an attempt. It needs no lease and passes no gate, but holds its outcome and slot.

    The attempt that it `corrects` is struck out in the same step, so that no worker can send in between.
    """
    by.require(Role.REVIEWER)
    with lock_case(case_id, by) as locked:
        effect = effect_asked(locked.case, done)
        mistaken = corrects and mistakes.correctable(locked, corrects, outcome=done.outcome)
        locked.lock_slots([*Hashes(effect).slots, *(slots_of(mistaken, locked.case) if mistaken else ())])
        done_at = done.done_at or locked.now
        _check_time(locked, done_at)
        if mistaken:
            mistakes.strike_out(locked, mistaken)
        proposal_id = _proposal_for(locked, done, effect, by).pk
        state = CaseState(locked.case, locked.now)
        history, proposal = state.history_and_proposal(proposal_id)
        revision, facts = proposal.current, state.proposal_facts(history, proposal)
        done_at = _within_the_minute(done_at, history)
        objections = _objections(state, history, proposal, done_at)
        meant = any(approval.allow_repeat for approval in authority.valid_approvals(facts, done_at))
        already = history.outcome.status == OutcomeStatus.DONE or any(
            attempt.kind == Kind.WRITE and attempt.status_at(locked.now) != AttemptStatus.FAILED
            for attempt in history.attempts
        )
        # Its exact arguments are not known, so it may repeat anything in its slot.
        follows_another = any(other.status_at(locked.now) != AttemptStatus.FAILED for other in history.neighbours)
        attempt = Attempt.objects.create(
            case=locked.case,
            outcome=history.outcome,
            revision=revision,
            number=len(history.attempts) + 1,
            sender=by,
            manual=True,
            dispatched_at=done_at,
            send_by=done_at,
            changed_at=locked.now,
            recorded_at=locked.now,
            settle_seconds=revision.destination.settle_seconds,
            settle_by=locked.now + timedelta(seconds=revision.destination.overdue_seconds),
            **attempt_hashes(locked.case, revision),
            repeat_window=facts.rule.repeat_window,
            amount=effect.amount,
            currency=effect.currency,
            possible_duplicate=already or history.slot_held(locked.now) is not None or (follows_another and not meant),
            unapproved=bool(objections),
        )
        recount_case(locked.case)
        pin(revision.record_id, holder=attempt.pk)
        settlement = Settlement(locked, attempt)
        flags = {"repeat": attempt.possible_duplicate or None, "unapproved": attempt.unapproved or None}
        settlement.note(
            "attempt.done_by_hand",
            None,
            destination=revision.destination_id,
            done_at=done_at.isoformat(),
            objections=objections or None,
            **flags,
        )
        record_report(
            settlement, Result(done.result), {"receipt": done.evidence, "correlation_id": done.correlation_id}
        )
        return attempt


@action
def check_unapproved(*, attempt_id: UUID, reason: str, by: Actor) -> Attempt:
    """Record that a second person has looked into an unapproved effect. It stays unapproved."""
    by.require(Role.REVIEWER)
    with lock_attempt(attempt_id, by) as settlement:
        attempt = settlement.attempt
        if not attempt.unapproved or attempt.unapproved_checked_at:
            raise Conflict("This needs no check. Someone may have looked into it already.", code="not_flagged")
        if attempt.sender_id == by.pk:
            raise Forbidden("You did this, so another reviewer must look into it.", code="not_independent")
        attempt.unapproved_checked_at = settlement.locked.now
        attempt.save(update_fields=["unapproved_checked_at"])
        settlement.note("attempt.unapproved_checked", settlement.locked.keep_reason(reason))
        return attempt


def _proposal_for(locked: LockedCase, done: DoneByHand, effect: Effect, by: Actor) -> Proposal:
    """The outcome's proposal, with a new revision if the person did something other than what was proposed."""
    state = CaseState(locked.case, locked.now)
    history = state.history_for_key(done.outcome)
    if history is None:
        raise Invalid({"outcome": "This case has no outcome with that key. Amend the task to add it first."})
    proposal = history.proposal
    same = proposal and effect_of(locked.case, proposal.current).is_exactly(effect)
    struck_out = proposal and proposal.current.withdrawn_at and proposal.current.by_id == by.pk
    if proposal and same and not struck_out and done.undoes in (None, proposal.current.undoes):
        return proposal
    if done.undoes:
        check_undo(state, effect, undoes=done.undoes)
    return add_revision(
        locked, history, Revision(by=locked.by, at=locked.now, undoes=done.undoes or ""), effect, {}, []
    )


def _check_time(locked: LockedCase, done_at: datetime) -> None:
    if done_at > locked.now:
        raise Invalid({"done_at": "This is in the future. Record it once it has been done."})
    if done_at < locked.case.opened_at - BEFORE_OPENING:
        raise Invalid({"done_at": f"This is over {BEFORE_OPENING.days} days before the case opened. Check the date."})


def _within_the_minute(done_at: datetime, history: OutcomeHistory) -> datetime:
    """A time that is given to the minute means any time in it, so it follows the approvals of that minute."""
    if done_at.second or done_at.microsecond:
        return done_at
    return max([done_at, *(each.at for each in history.approvals if each.at < done_at + timedelta(minutes=1))])


def _objections(state: CaseState, history: OutcomeHistory, proposal: Proposal, done_at: datetime) -> list[str]:
    """The codes of what forbade it when it was done, or of the approval that it lacked. Empty if it had authority."""
    case, outcome = state.case, state.outcome_facts(history)
    facts = state.proposal_facts(history, proposal)
    then = (
        replace(each, ended=False)
        for row, each in zip(history.approvals, facts.approvals, strict=True)
        if row.at <= done_at and (row.ended_at is None or row.ended_at > done_at)
    )
    if case.ended_at and case.ended_at <= done_at:
        return [Code.CASE_CLOSED.value]
    if outcome.status == OutcomeStatus.DROPPED:
        return [Code.WITHDRAWN.value]
    untried = replace(outcome, status=OutcomeStatus.OPEN, attempts=(), after=())
    undone = (each for each in state.facts.outcomes if each.key == facts.undoes)
    ruling = gate.evaluate(replace(state.facts, status=CaseStatus.OPEN, outcomes=(untried, *undone)), now=done_at)
    codes = {blocker.code for blocker in ruling.against_dispatch(outcome.key)}
    codes = codes.union(authority.would_block(outcome.key, facts, done_at)).intersection(_BEYOND_AUTHORITY)
    if not authority.is_approved(replace(facts, approvals=tuple(then)), done_at):
        codes.add(Code.APPROVAL_PENDING)
    return sorted(map(str, codes))
