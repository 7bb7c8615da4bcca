"""The guard, for a call that a framework may make any number of times."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from casekeep_client.adapters.conversation import Conversation
from casekeep_client.adapters.waiting import MustWait, is_final
from casekeep_client.binding import BoundCall
from casekeep_client.client import Client
from casekeep_client.effect_runner import Options, perform
from casekeep_client.errors import CasekeepError, DifferentEffect, Failed
from casekeep_client.hiding import is_credential, is_fingerprint
from casekeep_client.review import effect_and_requests
from casekeep_client.sending import TooLate, result_of
from casekeep_client.session import CaseSession
from casekeep_client.shapes import Effect, Outcome, Result
from casekeep_client.steps import Steps

_REPLACED = "The agent asked again, in other words."


class _Ready(Failed):
    """Ends a check at the point where the call would be sent."""


@dataclass
class GuardedCall:
    """One run of one call. Without a `conversation`, its key alone says which outcome it is."""

    key: str
    call: BoundCall
    options: Options
    conversation: Conversation | None = None

    def __post_init__(self) -> None:
        self.outcome = self.key
        self.was_sent_before = False

    @property
    def may_be_lost(self) -> bool:
        """Whether a crash can lose the call, so that its answer must say which outcome it is about."""
        return self.conversation is not None and not self.conversation.is_saved

    def perform(self, client: Client, find_case: Steps[str], *, sends: bool = True) -> Steps[Result[Any]]:
        """Raises a CasekeepError that is final, and `MustWait` for one that waiting may clear."""
        case_id, session = None, None
        try:
            case_id = yield from find_case
            # The case is the conversation's, so a lease that another agent left behind must not keep it waiting.
            session, record = yield from client._sessions.enter(None, {"id": case_id, "takeover": True})
            try:
                yield from self._choose_outcome(session, record.outcomes)
                return (yield from self._perform(session, self.call if sends else self._unsendable(session)))
            finally:
                yield from client._sessions.leave(session)
        except CasekeepError as error:
            # Before the case is entered, or while a report is pending, an earlier run may have sent the effect.
            if session and self.outcome not in session.pending_reports and is_final(error):
                raise
            raise MustWait(error, case_id=case_id, outcome=self.outcome) from error

    def check(self, client: Client, find_case: Steps[str]) -> Steps[None]:
        """Propose the effect without calling the function. Raises `MustWait` unless the call could be answered now."""
        with suppress(CasekeepError):
            yield from self.perform(client, find_case, sends=False)

    def _choose_outcome(self, session: CaseSession, outcomes: Mapping[str, Outcome]) -> Steps[None]:
        if conversation := self.conversation:
            self.outcome = yield from conversation.outcome_for(session.transport, self.key, self.call.asked, outcomes)
            # If one has just been sent, this raises, and the call's next run finds it.
            for key in conversation.replaced_by(self.key, self.outcome, self.call.asked, outcomes):
                yield from session.withdraw(key, _REPLACED)

    def _perform(self, session: CaseSession, call: BoundCall) -> Steps[Result[Any]]:
        earlier = yield from session.outcome(self.outcome)
        self.was_sent_before = bool(earlier and earlier.was_sent)
        call = _as_first_sent(call, earlier)
        # The guard would try again, but to the framework this is the same call, and it has had its answer.
        if rejection := (yield from _rejection(session, earlier, call.asked)):
            raise rejection
        try:
            return (yield from perform(session, self.outcome, call, self.options))
        except DifferentEffect as different:
            outcome = yield from session.outcome(self.outcome)
            if outcome and outcome.attempt and outcome.was_sent:
                result_of(outcome.attempt, different.effect)  # It raises while that other effect is unknown.
            raise
        except CasekeepError:
            raise
        except Exception as error:
            # The guard lets a rejection through as it was raised. Casekeep's copy has had credentials taken out.
            outcome = yield from session.outcome(self.outcome)
            if rejection := (yield from _rejection(session, outcome, call.asked)):
                raise rejection from error
            raise

    def _unsendable(self, session: CaseSession) -> BoundCall:
        def stop_unless_blocked() -> Steps[None]:
            # A blocked call goes on to be refused, since that is what brings an expired approval back to a reviewer.
            outcome = yield from session.outcome(self.outcome)
            if not (outcome and outcome.blockers):
                raise _Ready

        def give_back(approved: Effect) -> None:
            raise TooLate  # The blocker cleared in between. The guard reports this permission as not sent.

        return replace(self.call, before_sending=stop_unless_blocked, send=give_back)


def _as_first_sent(call: BoundCall, earlier: Outcome | None) -> BoundCall:
    """Drop credential-like arguments that the earlier send did not record, so that it still counts as this call."""
    if not (earlier and earlier.proposal and earlier.was_sent):
        return call
    sent = earlier.proposal.effect.arguments
    recorded = {
        name: value
        for name, value in call.asked.arguments.items()
        if name in sent or not (is_credential(name) or is_fingerprint(value))
    }
    return replace(call, asked=replace(call.asked, arguments=recorded))


def _rejection(session: CaseSession, outcome: Outcome | None, asked: Effect) -> Steps[Failed | None]:
    """The error for a rejection, if that is how the latest attempt at this same request ended."""
    if not (outcome and (attempt := outcome.attempt) and (proposal := outcome.proposal)):
        return None
    rejected = attempt.status == "failed" and any(each["result"] == "rejected" for each in attempt.raw["receipts"])
    if not rejected or attempt.revision != proposal.revision:
        return None
    _, requests = yield from effect_and_requests(session.transport, proposal, attempt.revision)
    return (
        None if all(map(asked.differences, requests)) else Failed(f"{asked.destination} rejected it: {attempt.error}")
    )
