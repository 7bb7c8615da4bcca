"""The guard's core: take one outcome as far as it can go, calling the function at most once."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any, TypedDict

from casekeep_client import feed, review
from casekeep_client.errors import (
    ApprovalPending,
    Blocked,
    DifferentEffect,
    Erased,
    Failed,
    NotFound,
    OutcomeUnknown,
    Unavailable,
)
from casekeep_client.sending import ACCEPTED, Permission, Sender, result_of
from casekeep_client.shapes import Effect, Outcome, Proposal, Result
from casekeep_client.steps import Steps, holding, sleep
from casekeep_client.work import Work, logger

DISPATCHES, FRESH_READS = 3, 5
# A change of policy, or a lapse, may bring no event to the case.
RECHECK_SECONDS = 30.0


class Options(TypedDict, total=False):
    wait: float
    """Seconds to wait for a reviewer, or for an earlier attempt that is being settled. By default, none."""
    rejects: type[Exception] | Sequence[type[Exception]]
    """Exceptions which mean that the destination answered, and that nothing happened."""
    readback: Callable[[Effect], Any] | None
    """Looks in the destination. It returns the fields that it finds there, or None."""
    correlation: str | None
    """The field of the receipt that has the destination's own identifier."""
    description: str | None
    """What a reviewer reads, if the case does not have this outcome yet."""


def check_options(options: Options) -> None:
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"There is no option `{min(unknown)}`. There are {', '.join(Options.__annotations__)}.")
    for kind in _rejects(options):
        if not (isinstance(kind, type) and issubclass(kind, Exception)):
            raise TypeError("`rejects` is an exception class, or a list of them.")
        if any(issubclass(doubt, kind) for doubt in (TimeoutError, ConnectionError)):
            raise ValueError(f"{kind.__name__} covers a lost response, which is no rejection. List a narrower class.")
    if isinstance(wait := options.get("wait", 0), bool) or not isinstance(wait, int | float):
        raise TypeError("`wait` is a number of seconds. To wait for good, give math.inf.")


def perform(
    work: Work,
    outcome: str,
    asked: Effect | None,
    send: Callable[[Effect], Any],
    options: Options,
    secrets: Sequence[str] = (),
) -> Steps[Result[Any]]:
    """With nothing `asked`, it finishes what is already proposed."""
    check_options(options)
    sender = Sender(
        work, outcome, send, _rejects(options), options.get("readback"), options.get("correlation"), secrets
    )
    return _Errand(sender, asked, options.get("description")).run(options.get("wait", 0))


class _Errand:
    def __init__(self, sender: Sender, asked: Effect | None, description: str | None) -> None:
        self.sender, self.work, self.key = sender, sender.work, sender.outcome
        self.asked, self.description = asked, description
        self.proposed = self.sent = False

    def run(self, wait: float) -> Steps[Result[Any]]:
        until = time.monotonic() + wait
        while True:
            try:
                return (yield from holding(self.work.turn(self.key), self._advance()))
            except ApprovalPending:
                if wait <= 0 or not (yield from self._outwait(_under_review, until)):
                    raise
            except OutcomeUnknown:
                # Only a sender, or a connector, that is still at work is worth waiting for.
                if wait <= 0 or self.key in self.work.owed or not (yield from self._outwait(_being_settled, until)):
                    raise
                attempt = (yield from self._outcome()).attempt
                if not attempt or attempt.status not in (*ACCEPTED, "failed"):
                    raise

    def _advance(self) -> Steps[Result[Any]]:
        yield from self.work.tell(self.key)
        outcome = (yield from self.work.read()).outcomes.get(self.key)
        if outcome and outcome.attempt and (self.sent or outcome.attempt.status != "failed"):
            return (yield from self._recall(outcome))
        proposal = yield from self._propose(outcome)
        for _ in range(DISPATCHES):
            permission = yield from self._dispatch(proposal)
            if permission.brokered:
                self.sent = True
                yield from self._outwait(_in_flight, time.monotonic() + permission.seconds)
                return (yield from self._recall((yield from self._outcome())))
            if self.asked and permission.effect != proposal.effect:
                # A reviewer may have lowered it in the meantime. Anything else is not this call's to send.
                yield from self.sender.hand_back(permission)
                proposal = yield from self._propose((yield from self._outcome()))
                continue
            self.sent = True
            if result := (yield from self.sender.transmit(permission)):
                return result
            self.sent = False
        raise Failed(f"“{self.key}” was not sent: permission came too late {DISPATCHES} times. Call again.")

    def _propose(self, outcome: Outcome | None) -> Steps[Proposal]:
        if self.asked and not self.proposed:
            if outcome is None:
                yield from self.work.leased("outcomes", key=self.key, description=self.description or self.asked.action)
            elif outcome.proposal and outcome.proposal.effect.subject not in (None, self.asked.subject):
                # The likely cause is one guard called in a loop.
                advice = "If both are meant, give each its own `outcome`."
                logger.warning("“%s” now replaces its proposal for another subject. %s", self.key, advice)
            fields = {name: value for name, value in asdict(self.asked).items() if name != "idempotency_key"}
            # Casekeep knows the same request when it sees it, and keeps a reviewer's lower amount.
            proposal = Proposal.read((yield from self.work.leased("proposals", outcome=self.key, **fields)))
            self.proposed = True
            return proposal
        if outcome is None or outcome.proposal is None:
            raise NotFound(f"Nothing is proposed for “{self.key}”. `case.read().outcomes` has this case's keys.")
        # Proposing again after a wait would undo whatever someone else has proposed since.
        yield from self._effect(outcome.proposal, outcome.proposal.revision, was="proposed again")
        return outcome.proposal

    def _dispatch(self, proposal: Proposal) -> Steps[Permission]:
        if proposal.status != "approved":
            outcome = yield from self._outcome()
            # For the other blockers, it is the refused dispatch that brings the proposal back to a reviewer.
            if outcome.proposal and {blocker.code for blocker in outcome.blockers} == {"approval_pending"}:
                raise review.obstacle(outcome.blockers, outcome.proposal)
        reads_left = FRESH_READS
        while True:
            try:
                return (yield from self.sender.ask(proposal.id))
            except Blocked as blocked:
                pause = blocked.problem.get("retry_after")
                if blocked.codes != {"source_stale"} or not pause or not reads_left:
                    raise review.obstacle(blocked.blockers, (yield from self._outcome()).proposal or proposal) from None
            reads_left -= 1
            yield from sleep(pause)

    def _recall(self, outcome: Outcome) -> Steps[Result[Any]]:
        """What became of the attempt that was already made."""
        attempt, proposal = outcome.attempt, outcome.proposal
        assert attempt and proposal
        if attempt.status == "failed":
            raise Failed(f"“{self.key}” did not happen: {attempt.error or 'the destination does not have it'}")
        effect = yield from self._effect(proposal, attempt.revision, was="already sent", by_hand=attempt.manual)
        effect = replace(effect, idempotency_key=attempt.idempotency_key)
        return result_of((yield from self.sender.look(attempt, effect)), effect)

    def _effect(self, proposal: Proposal, revision: int, *, was: str, by_hand: bool = False) -> Steps[Effect]:
        """That revision's effect, provided that it answers what this call asks."""
        effect = wanted = proposal.effect
        if proposal.lowered_by or proposal.revision != revision:
            history = yield from self.work.transport.request("GET", f"/proposals/{proposal.id}")
            upto = [each for each in history["revisions"] if each["revision"] <= revision]
            effect = Effect.read(upto[-1])
            wanted = Effect.read([each for each in upto if not each["lowered_by"]][-1])
        if self.asked is None:
            return effect
        if effect.subject is None:
            raise Erased(f"“{self.key}” was {was}, and its fields are no longer kept. This call sent nothing.")
        # A person who records their own work has no function whose arguments they could give.
        asked = replace(self.asked, arguments={}) if by_hand and not effect.arguments else self.asked
        if asked not in (effect, wanted):
            raise DifferentEffect(self.key, asked, effect, was=was)
        return effect

    def _outcome(self) -> Steps[Outcome]:
        return (yield from self.work.read()).outcomes[self.key]

    def _outwait(self, still: Callable[[Outcome], bool], until: float) -> Steps[bool]:
        """Whether the outcome moved on in time. An outage does not end the wait."""
        cursor, pause = "now", 0.0
        while True:
            try:
                # The cursor is taken before the case is read, so that no event falls between them.
                cursor = (yield from feed.read(self.work.transport, after=cursor, case=self.work.id, wait=pause)).cursor
                if not still((yield from self._outcome())):
                    return True
            except Unavailable:
                yield from sleep(min(pause, 1))
            if (pause := min(until - time.monotonic(), RECHECK_SECONDS)) <= 0:
                return False


def _rejects(options: Options) -> tuple[type[Exception], ...]:
    listed = options.get("rejects", ())
    return tuple(listed) if isinstance(listed, Sequence) else (listed,)


def _under_review(outcome: Outcome) -> bool:
    return bool(outcome.proposal and isinstance(review.obstacle(outcome.blockers, outcome.proposal), ApprovalPending))


def _in_flight(outcome: Outcome) -> bool:
    return bool(outcome.attempt and outcome.attempt.status == "in_flight")


def _being_settled(outcome: Outcome) -> bool:
    attempt = outcome.attempt
    return _in_flight(outcome) or bool(attempt and attempt.status == "unknown" and attempt.reading_back)
