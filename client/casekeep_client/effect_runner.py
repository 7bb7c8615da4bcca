"""The guard's core: take one outcome as far as it can go, calling the function at most once."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypedDict

from casekeep_client import feed, review, tracing
from casekeep_client.calls import Call
from casekeep_client.errors import (
    ApprovalPending,
    Blocked,
    DifferentEffect,
    Erased,
    Failed,
    Invalid,
    NotFound,
    OutcomeUnknown,
    TooLarge,
)
from casekeep_client.sending import ACCEPTED, Permission, Rejection, Sender, result_of
from casekeep_client.session import CaseSession
from casekeep_client.shapes import Effect, Outcome, Proposal, Result
from casekeep_client.steps import Steps, sleep, with_lock
from casekeep_client.transport import Json

MAX_DISPATCHES = 3
MAX_SOURCE_RETRIES = 5
BROKERED_WAIT_SECONDS = 60
SENT_CODES = {"effect_in_flight", "effect_unverified", "effect_unknown", "effect_disputed", "effect_done"}


class Options(TypedDict, total=False):
    wait: float
    """Seconds to wait for a reviewer, or for an earlier attempt that is being settled. By default, none."""
    rejects: Rejection | Sequence[Rejection]
    """Exception classes, or tests of a returned value, which mean that the destination said no and did nothing."""
    readback: Callable[[Effect], Any] | None
    """Looks in the destination. It returns the fields that it finds there, or None."""
    correlation: str | None
    """The field of the receipt that has the destination's own identifier."""
    description: str | None
    """What a reviewer reads, if the case does not have this outcome yet."""
    undoes: str | None
    """The key of the outcome whose effect this one reverses."""
    rationale: str | Callable[[Effect], str | None] | None
    """Why it should be done, or a function of the effect that says so. A reviewer reads it as the agent's claim."""


def check_options(options: Options) -> None:
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"There is no option `{min(unknown)}`. There are {', '.join(Options.__annotations__)}.")
    for kind in _rejects(options):
        if not (issubclass(kind, Exception) if isinstance(kind, type) else callable(kind)):
            raise TypeError("`rejects` is an exception class, a test of what the function returns, or a list of them.")
        if isinstance(kind, type) and any(issubclass(ambiguous, kind) for ambiguous in (TimeoutError, ConnectionError)):
            raise ValueError(f"{kind.__name__} covers a lost response, which is no rejection. List a narrower class.")
    if not (isinstance(rationale := options.get("rationale"), str | None) or callable(rationale)):
        raise TypeError("`rationale` is text, or a function that takes the effect and returns text.")
    if isinstance(wait := options.get("wait", 0), bool) or not isinstance(wait, int | float):
        raise TypeError("`wait` is a number of seconds. To wait for good, give math.inf.")


def perform(session: CaseSession, outcome: str, call: Call, options: Options) -> Steps[Result[Any]]:
    check_options(options)
    sender = Sender(session, outcome, call, _rejects(options), options.get("readback"), options.get("correlation"))
    return _EffectRunner(sender, options).run(options.get("wait", 0))


class _EffectRunner:
    def __init__(self, sender: Sender, options: Options) -> None:
        self.sender, self.session, self.key = sender, sender.session, sender.outcome
        self.call, self.asked = sender.call, sender.call.asked
        self.description, self.undoes = options.get("description"), options.get("undoes")
        self.rationale = options.get("rationale")
        self.proposed = self.sent = False

    def run(self, wait: float) -> Steps[Result[Any]]:
        with tracing.span("casekeep guard", {"casekeep.case_id": self.session.id}):
            return (yield from self._run_and_wait(wait))

    def _run_and_wait(self, wait: float) -> Steps[Result[Any]]:
        until = time.monotonic() + wait
        while True:
            try:
                return (yield from with_lock(self.session.outcome_lock(self.key), self._advance()))
            except ApprovalPending:
                if wait <= 0 or not (yield from self._wait_while(review.is_under_review, until)):
                    raise
            except OutcomeUnknown:
                # Only a sender, or a connector, that is still at work is worth waiting for.
                can_wait = wait > 0 and self.key not in self.session.pending_reports
                if not can_wait or not (yield from self._wait_while(_being_settled, until)):
                    raise
                attempt = (yield from self._outcome()).attempt
                if not attempt or attempt.status not in (*ACCEPTED, "failed"):
                    raise

    def _advance(self) -> Steps[Result[Any]]:
        yield from self.session.send_pending_report(self.key)
        outcome = yield from self._begin()
        if isinstance(outcome, Permission):
            return (yield from self._send(outcome))
        if outcome and outcome.attempt and (self.sent or outcome.was_sent):
            return (yield from self._awaited_result(outcome))
        try:
            return (yield from self._send(outcome))
        except Blocked as blocked:
            if self.sent or not blocked.codes & SENT_CODES:
                raise
            # Where Casekeep sends on approval, it may have done so since the outcome was read.
            outcome = yield from self.session.outcome(self.key)
            if not (outcome and outcome.attempt and outcome.attempt.brokered and outcome.was_sent):
                raise
        return (yield from self._awaited_result(outcome))

    def _begin(self) -> Steps[Permission | Outcome | None]:
        """Permission, if one request can propose the effect and dispatch it. Otherwise the outcome as it stands."""
        # A rationale's function runs only if there is something to propose, and `before_sending` only after that.
        step_by_step = self.call.before_sending or callable(self.rationale)
        if self.asked is None or self.proposed or step_by_step or not self.session.lease:
            return (yield from self.session.outcome(self.key))
        try:
            answer = yield from self.sender.request_first_permission(
                self._fields() | {"description": self.description or None}
            )
        except (Invalid, TooLarge):
            # Nothing was written, and the outcome may have a result for this call. If not, proposing fails as well.
            return (yield from self.session.outcome(self.key))
        if isinstance(answer, Permission):
            self.proposed = True
            return answer
        self.proposed, outcome = answer.proposed, answer.outcome
        if answer.blocked.blockers and outcome.proposal and not outcome.attempt:
            if not (pause := _pause_for_fresh_read(answer.blocked)):
                raise review.error_for(answer.blocked.blockers, outcome.proposal)
            yield from sleep(pause)
        return outcome

    def _awaited_result(self, outcome: Outcome) -> Steps[Result[Any]]:
        """The earlier attempt's result, once Casekeep has finished a send of its own."""
        if outcome.attempt and outcome.attempt.brokered and _in_flight(outcome):
            yield from self._wait_while(_in_flight, time.monotonic() + BROKERED_WAIT_SECONDS)
            outcome = yield from self._outcome()
        return (yield from self._earlier_result(outcome))

    def _send(self, start: Permission | Outcome | None) -> Steps[Result[Any]]:
        for _ in range(MAX_DISPATCHES):
            if isinstance(start, Permission):
                permission, expected = start, self.asked
            else:
                proposal = yield from self._propose(start)
                permission, expected = (yield from self._dispatch(proposal)), self.asked and proposal.effect
            if permission.brokered:
                self.sent = True
                yield from self._wait_while(_in_flight, time.monotonic() + permission.seconds)
                return (yield from self._earlier_result((yield from self._outcome())))
            if expected and permission.effect.differences(expected):
                # A reviewer may have lowered or edited it in the meantime. Anything else is not this call's to send.
                yield from self.sender.report_not_sent(permission)
            else:
                self.sent = True
                if result := (yield from self.sender.transmit(permission)):
                    return result
                self.sent = False
            start = yield from self._outcome()
        raise Failed(f"“{self.key}” was not sent: permission came too late {MAX_DISPATCHES} times. Call again.")

    def _propose(self, outcome: Outcome | None) -> Steps[Proposal]:
        if self.asked and not self.proposed:
            if outcome is None:
                description = self.description or self.asked.action
                yield from self.session.post("outcomes", key=self.key, description=description)
            elif outcome.proposal and not (self.call.has_own_outcome or review.may_replace(outcome, self.asked)):
                # The likely cause is one guard called in a loop.
                raise DifferentEffect(self.key, self.asked, outcome.proposal.effect, was="already proposed")
            # Casekeep knows the same request when it sees it, and keeps a reviewer's lower amount or edit.
            proposal = Proposal.read((yield from self.session.post("proposals", **self._fields())))
            self.proposed = True
            # The function gets this call's own spelling of the arguments, so an approval of another must not count.
            yield from self._matching_effect(proposal, proposal.revision, was="already proposed")
            return proposal
        if outcome is None or outcome.proposal is None:
            raise NotFound(f"Nothing is proposed for “{self.key}”. `case.read().outcomes` has this case's keys.")
        # Proposing again after a wait would undo whatever someone else has proposed since.
        yield from self._matching_effect(outcome.proposal, outcome.proposal.revision, was="proposed again")
        return outcome.proposal

    def _fields(self) -> Json:
        """The request that proposes this call's effect."""
        assert self.asked
        fields = self.asked.as_request() | dict(self.call.proposal_fields)
        if self.undoes:
            fields["undoes"] = self.undoes
        if rationale := self.rationale(self.asked) if callable(self.rationale) else self.rationale:
            fields["rationale"] = rationale
        return fields | {"outcome": self.key}

    def _dispatch(self, proposal: Proposal) -> Steps[Permission]:
        if proposal.status != "approved":
            outcome = yield from self._outcome()
            # For the other blockers, it is the refused dispatch that brings the proposal back to a reviewer.
            if outcome.proposal and {blocker.code for blocker in outcome.blockers} == {"approval_pending"}:
                raise review.error_for(outcome.blockers, outcome.proposal)
        if self.call.unapplied and (unapplied := self.call.unapplied(proposal.effect)):
            raise review.cannot_apply(proposal, unapplied)
        if self.call.before_sending:
            yield from self.call.before_sending()
        reads_left = MAX_SOURCE_RETRIES
        while True:
            try:
                return (yield from self.sender.request_permission(proposal.id))
            except Blocked as blocked:
                if not (pause := _pause_for_fresh_read(blocked)) or not reads_left:
                    latest = (yield from self._outcome()).proposal or proposal
                    raise review.error_for(blocked.blockers, latest) from None
            reads_left -= 1
            yield from sleep(pause)

    def _earlier_result(self, outcome: Outcome) -> Steps[Result[Any]]:
        """The result of the attempt that was already made, or the error that says why there is none."""
        attempt, proposal = outcome.attempt, outcome.proposal
        assert attempt and proposal
        if attempt.status == "failed":
            raise Failed(f"“{self.key}” did not happen: {attempt.error or 'the destination does not have it'}")
        effect = yield from self._matching_effect(
            proposal, attempt.revision, was="already sent", by_hand=attempt.manual
        )
        effect = replace(effect, idempotency_key=attempt.idempotency_key)
        return result_of((yield from self.sender.verify(attempt, effect)), effect)

    def _matching_effect(self, proposal: Proposal, revision: int, *, was: str, by_hand: bool = False) -> Steps[Effect]:
        """That revision's effect. Raises `DifferentEffect` unless this call asks for it, or for what it came from."""
        effect, requests = yield from review.effect_and_requests(self.session.transport, proposal, revision)
        if self.asked is None:
            return effect
        if effect.subject is None:
            raise Erased(f"“{self.key}” was {was}, and its fields are no longer kept. This call sent nothing.")
        # A person who records their own work has no function whose arguments they could give.
        asked = replace(self.asked, arguments={}) if by_hand and not effect.arguments else self.asked
        if all(map(asked.differences, requests)):
            raise DifferentEffect(self.key, asked, effect, was=was)
        return effect

    def _outcome(self) -> Steps[Outcome]:
        outcome = yield from self.session.outcome(self.key)
        assert outcome
        return outcome

    def _wait_while(self, condition: Callable[[Outcome], bool], until: float) -> Steps[bool]:
        def holds() -> Steps[bool]:
            return condition((yield from self._outcome()))

        return feed.wait_while(self.session.transport, self.session.id, holds, until=until)


def _pause_for_fresh_read(blocked: Blocked) -> int:
    """The seconds to wait before asking again, if a read that Casekeep has queued is all that stands in the way."""
    return max(each.retry_after or 0 for each in blocked.blockers) if blocked.codes == {"source_stale"} else 0


def _rejects(options: Options) -> tuple[Rejection, ...]:
    listed = options.get("rejects", ())
    return tuple(listed) if isinstance(listed, Sequence) else (listed,)


def _in_flight(outcome: Outcome) -> bool:
    return bool(outcome.attempt and outcome.attempt.status == "in_flight")


def _being_settled(outcome: Outcome) -> bool:
    attempt = outcome.attempt
    return _in_flight(outcome) or bool(attempt and attempt.status == "unknown" and attempt.reading_back)
