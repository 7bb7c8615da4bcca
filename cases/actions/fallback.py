"""Recording what a person did by hand, outside Casekeep. It has happened, so it is flagged and never refused."""

from dataclasses import replace
from datetime import datetime, timedelta
from uuid import UUID

from cases.actions.evidence import record_report
from cases.actions.proposals import add_revision, effect_asked
from cases.actions.settlement import Settlement, settling
from cases.actions.turns import Turn, turn_on
from cases.models import Attempt, Destination, Proposal, Revision
from cases.queries.lines import IDENTITY, SLOT, Line, effect_of
from cases.queries.standing import Standing
from cases.rules import authority, gate
from cases.rules.blockers import Code
from cases.rules.effects import Effect
from cases.rules.inputs import DoneByHand
from cases.rules.vocabulary import AttemptStatus, CaseStatus, Kind, OutcomeStatus, Result
from core import keys
from core.errors import Conflict, Forbidden, Invalid
from core.models import Actor
from core.rules.roles import Role
from core.transactions import action
from retention.actions.folders import pin

_BEYOND_AUTHORITY = {Code.REFUSED, Code.ACTION_PROHIBITED, Code.OVER_LIMIT}


@action
def record_manual_effect(*, case_id: UUID, done: DoneByHand, by: Actor, recorded: int | None = None) -> Attempt:
    """It takes no lease and passes no gate. From now on it holds its outcome and its slot, like any attempt.

    `recorded` is how many the caller knows of for this outcome, so that a form sent twice is not taken for two effects.
    """
    by.require(Role.REVIEWER)
    with turn_on(case_id, by) as turn:
        if recorded not in (None, turn.case.attempts.filter(outcome__key=done.outcome, manual=True).count()):
            raise Conflict("This was recorded after you opened the form. Send it again only if it was done twice.")
        effect = effect_asked(turn.case, done)
        turn.lock_slots(keys.pseudonyms(SLOT, *effect.slot))
        done_at = done.done_at or turn.now
        if done_at > turn.now:
            raise Invalid({"done_at": "This is in the future. Record it once it has been done."})
        proposal_id = _proposal_for(turn, done.outcome, effect).pk
        standing = Standing(turn.case, turn.now)
        line, proposal = standing.line_of(proposal_id)
        revision, facts = proposal.current, standing.proposal_facts(line, proposal)
        meant = any(approval.allow_repeat for approval in authority.valid_approvals(facts, done_at))
        already = line.outcome.status == OutcomeStatus.DONE or any(
            attempt.kind == Kind.WRITE and attempt.status_at(turn.now) != AttemptStatus.FAILED
            for attempt in line.attempts
        )
        attempt = Attempt.objects.create(
            case=turn.case,
            outcome=line.outcome,
            revision=revision,
            number=len(line.attempts) + 1,
            sender=by,
            manual=True,
            dispatched_at=done_at,
            send_by=done_at,
            changed_at=turn.now,
            recorded_at=turn.now,
            settle_seconds=revision.destination.settle_seconds,
            settle_by=turn.now + timedelta(seconds=revision.destination.overdue_seconds),
            slot=keys.pseudonym(SLOT, *effect.slot),
            identity=keys.pseudonym(IDENTITY, *effect.identity),
            repeat_window=facts.rule.repeat_window,
            amount=effect.amount,
            currency=effect.currency,
            possible_duplicate=already or facts.slot_held is not None or (facts.repeats and not meant),
            unapproved=not _had_authority(standing, line, proposal, done_at),
        )
        pin(revision.record_id, holder=attempt.pk)
        settlement = Settlement(turn, attempt)
        flags = {"repeat": attempt.possible_duplicate or None, "unapproved": attempt.unapproved or None}
        settlement.note(
            "attempt.done_by_hand", None, destination=effect.destination, done_at=done_at.isoformat(), **flags
        )
        record_report(
            settlement, Result(done.result), {"receipt": done.evidence, "correlation_id": done.correlation_id}
        )
        return attempt


@action
def check_unapproved(*, attempt_id: UUID, reason: str, by: Actor) -> Attempt:
    """A second person has looked into it. It stays unapproved: nothing is approved after the fact."""
    by.require(Role.REVIEWER)
    with settling(attempt_id, by) as settlement:
        attempt = settlement.attempt
        if not attempt.unapproved or attempt.unapproved_checked_at:
            raise Conflict("This needs no check. Someone may have looked into it already.", code="not_flagged")
        if attempt.sender_id == by.pk:
            raise Forbidden("You did this, so another reviewer must look into it.", code="not_independent")
        attempt.unapproved_checked_at = settlement.turn.now
        attempt.save(update_fields=["unapproved_checked_at"])
        settlement.note("attempt.unapproved_checked", settlement.turn.store.keep_evidence("reason", {"reason": reason}))
        return attempt


def _proposal_for(turn: Turn, key: str, effect: Effect) -> Proposal:
    """If they did something other than what was proposed, that becomes the next revision."""
    line = Standing(turn.case, turn.now).line_named(key)
    if line is None:
        raise Invalid({"outcome": "This case has no outcome with that key. Amend the task to add it first."})
    if line.proposal and effect_of(turn.case, line.proposal.current).identity == effect.identity:
        return line.proposal
    Destination.objects.get_or_create(name=effect.destination)
    return add_revision(turn, line, Revision(by=turn.by, at=turn.now), effect, {}, [])


def _had_authority(standing: Standing, line: Line, proposal: Proposal, done_at: datetime) -> bool:
    """Whether the approvals that it needed were in force when it was done, and nothing forbade it."""
    case, outcome = standing.case, standing.outcome_facts(line)
    facts = standing.proposal_facts(line, proposal)
    then = (
        replace(each, ended=False)
        for row, each in zip(line.approvals, facts.approvals, strict=True)
        if row.at <= done_at and (row.ended_at is None or row.ended_at > done_at)
    )
    if (case.ended_at and case.ended_at <= done_at) or outcome.status == OutcomeStatus.DROPPED:
        return False
    untried = replace(outcome, status=OutcomeStatus.OPEN, attempts=(), after=())
    ruling = gate.rule_on(replace(standing.facts, status=CaseStatus.OPEN, outcomes=(untried,)), now=done_at)
    forbidden = any(blocker.code in _BEYOND_AUTHORITY for blocker in ruling.against_dispatch(outcome.key))
    return not forbidden and authority.is_approved(replace(facts, approvals=tuple(then)), done_at)
