"""What was done for a person, and who decided it. Nothing here claims more than the evidence shows."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from casekeep.integrations.packages.shapes import EffectDecision, EffectResult, PackagedEffect
from cases.models import Attempt, Case, Revision
from cases.rules import money
from cases.rules.vocabulary import PRODUCTION, AttemptStatus, CaseStatus, Kind, OutcomeStatus

RESULTS = {
    AttemptStatus.SUCCEEDED: (EffectResult.DONE, "We have confirmed that this happened."),
    AttemptStatus.FAILED: (EffectResult.FAILED, "We tried, and it did not go through."),
    AttemptStatus.IN_FLIGHT: (EffectResult.UNCONFIRMED, "This is being sent, and there is no answer yet."),
    AttemptStatus.ACKNOWLEDGED: (
        EffectResult.UNCONFIRMED,
        "The receiving system accepted this, but we have not confirmed that it happened.",
    ),
    AttemptStatus.UNKNOWN: (
        EffectResult.UNCONFIRMED,
        "We got no clear answer, so we do not know whether this happened.",
    ),
    AttemptStatus.DISPUTED: (EffectResult.UNCONFIRMED, "Our records disagree about what happened."),
    AttemptStatus.ABANDONED: (
        EffectResult.UNCONFIRMED,
        "We could not find out whether this happened, and have stopped looking.",
    ),
}
BY_PERSON = EffectDecision.PERSON, "A member of our staff approved it."
BY_RULE = EffectDecision.RULE, "One of our rules allowed it automatically. No person reviewed it first."
OBSERVED = EffectDecision.UNAPPROVED, "It went ahead without approval: our rules were on trial, and not enforced."
IMPORTED = EffectDecision.NOT_RECORDED, "The log that this comes from does not say who decided it."
BY_HAND = EffectDecision.NOT_RECORDED, "A member of our staff did it by hand."
BY_HAND_UNAPPROVED = EffectDecision.UNAPPROVED, "A member of our staff did it by hand, without the usual approval."


def effects_of(case: Case, revision: Revision, content: dict[str, Any], now: datetime) -> Iterator[PackagedEffect]:
    """One for each attempt that may have had an effect, or else one for the revision. A read is no effect."""
    attempts = sorted(revision.attempts.all(), key=lambda attempt: attempt.number)
    if (attempts[0].kind if attempts else revision.rule.kind) == Kind.READ:
        return
    subject = content.get("subject")
    named = {"action": revision.action, "arguments": content.get("arguments")}
    named["subject"] = subject if isinstance(subject, str) else None
    for attempt in [each for each in attempts if each.status_at(now) != AttemptStatus.FAILED] or attempts[-1:]:
        yield PackagedEffect(**named, **_sent(case, revision, attempt, now))
    if not attempts and revision.proposal.current_id == revision.pk:
        yield PackagedEffect(**named, **_unsent(case, revision, now))


def _sent(case: Case, revision: Revision, attempt: Attempt, now: datetime) -> dict[str, Any]:
    (result, happened), (decision, decided) = RESULTS[attempt.status_at(now)], _decision(revision, attempt)
    if attempt.imported and result == EffectResult.DONE:
        happened = "Our log shows that the receiving system accepted this."
    asked = attempt.approved_sum
    found = money.Sum(attempt.amount, attempt.currency) if attempt.amount is not None else asked
    sentences = [happened, decided]
    if asked and found != asked:
        sentences.append(f"The amount that we asked for was {money.format_money(*asked)}.")
    if case.environment != PRODUCTION:
        sentences.append(f"This was in our “{case.environment}” environment.")
    return {
        **_amount(found),
        "destination": None if attempt.imported else revision.destination_id,
        "at": None if attempt.imported else attempt.dispatched_at,
        "result": result,
        "decision": decision,
        "explanation": " ".join(sentences),
    }


def _decision(revision: Revision, attempt: Attempt) -> tuple[EffectDecision, str]:
    if attempt.imported:
        return IMPORTED
    if attempt.unapproved:
        return BY_HAND_UNAPPROVED
    if not attempt.would_block and _is_approved(revision, attempt.dispatched_at):
        return BY_PERSON
    if attempt.manual:
        return BY_HAND
    return OBSERVED if attempt.observed else BY_RULE


def _unsent(case: Case, revision: Revision, now: datetime) -> dict[str, Any]:
    result, decision = EffectResult.NOT_DONE, EffectDecision.UNAPPROVED
    if revision.declined_at or any(not each.lifted_at for each in revision.refusals.all()):
        decision, words = EffectDecision.REFUSED, "This was proposed, and a member of our staff turned it down."
    elif revision.withdrawn_at or revision.proposal.outcome.status != OutcomeStatus.OPEN:
        decision, words = EffectDecision.NOT_RECORDED, "This was proposed, and then withdrawn."
    elif case.status != CaseStatus.OPEN:
        decision, words = EffectDecision.NOT_RECORDED, "This was proposed, but the case ended before it was sent."
    else:
        result, words = EffectResult.WAITING, "This has been proposed, and has not been sent."
        if _is_approved(revision, now, needed=max(revision.rule.approvals, 1)):
            decision, words = EffectDecision.PERSON, f"{words} {BY_PERSON[1]}"
    asked = None if revision.amount is None else money.Sum(revision.amount, revision.currency)
    facts = {"destination": None, "at": revision.at, "result": result, "decision": decision, "explanation": words}
    return _amount(asked) | facts


def _is_approved(revision: Revision, at: datetime, *, needed: int = 1) -> bool:
    given = (each for each in revision.approvals.all() if each.at <= at < each.expires_at)
    return sum(each.ended_at is None or each.ended_at >= at for each in given) >= needed


def _amount(total: money.Sum | None) -> dict[str, Any]:
    return {"amount": money.format_amount(*total) if total else None, "currency": total.currency if total else None}
