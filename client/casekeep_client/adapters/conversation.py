"""Which outcome a tool call stands for.

A call's key comes from its identity, never from its arguments. That is enough where the call is saved before it is
sent. Elsewhere a crash loses the call, and the model asks again under a new ID, perhaps in other words. So a call is a
second effect on its subject only if its conversation holds the answer to the first.
"""

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from casekeep_client.review import effect_and_requests, is_given_up
from casekeep_client.shapes import Effect, Outcome
from casekeep_client.steps import Steps
from casekeep_client.transport import Transport

NOT_DONE, NOT_FINISHED = "Not done.", "Not finished."
_MARK = "[outcome "


def call_key(tool: str, *identity: object) -> str:
    return f"{tool}-{hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:12]}"


def mark_of(key: str) -> str:
    """What an answer says so that its outcome can be found in the conversation later."""
    return f"{_MARK}{key}]"


@dataclass(frozen=True)
class Answer:
    """What the model was told about the earlier call with this key."""

    key: str
    text: str
    is_error: bool = False


@dataclass(frozen=True)
class Conversation:
    answers: Collection[Answer] = ()
    siblings: Collection[str] = ()
    """The keys of the other calls in the same message."""
    is_saved: bool = False
    """A call is saved before it is sent, so its key alone says which outcome it is."""
    keys_repeat: bool = False
    """The framework gives a call nothing but its provider's ID, so another call may have had this key."""

    def has_heard(self, outcome: Outcome) -> bool:
        if any(mark_of(outcome.key) in answer.text for answer in self.answers):
            return True
        # Only a tool's own result has no mark. Without a receipt, such an answer is the framework's: a time-out, say.
        return bool(outcome.attempt and outcome.attempt.receipt is not None) and any(
            answer.key == outcome.key
            and not (answer.is_error or _MARK in answer.text or answer.text.startswith((NOT_DONE, NOT_FINISHED)))
            for answer in self.answers
        )

    def outcome_for(self, transport: Transport, key: str, asked: Effect, outcomes: Mapping[str, Outcome]) -> Steps[str]:
        """The key of the call's own outcome, or of an earlier one whose answer the model must hear first."""
        if self.is_saved or (_stands(outcomes.get(key)) and not self.keys_repeat):
            return key
        unheard = self._unheard(outcomes.values(), asked)
        for outcome in sorted(unheard, key=lambda each: each.key != key or each.was_sent):
            if (yield from _is_same_request(transport, outcome, asked)):
                return outcome.key
        if sent := next((each for each in unheard if each.was_sent), None):
            return sent.key
        own, number = key, 1
        while (taken := outcomes.get(own)) and taken.proposal:
            if not _stands(taken) and (yield from _is_same_request(transport, taken, asked)):
                break
            number += 1
            own = f"{key}-{number}"
        return own

    def replaced_by(self, key: str, own: str, asked: Effect, outcomes: Mapping[str, Outcome]) -> list[str]:
        """The unsent requests that the call with this `key` takes the place of, as it proposes the outcome `own`.

        The model has moved on from them, but a reviewer could approve both, and Casekeep may send on approval.
        """
        if _stands(earlier := outcomes.get(own)):
            return []
        return [
            each.key
            for each in outcomes.values()
            if each.proposal and _target(each.proposal.effect) == _target(asked)
            if each.status == "open"
            and not (each.was_sent or is_given_up(each) or each.key.startswith(tuple(self.siblings)))
            # A call that comes back for a withdrawn request is in a parallel branch. Two would take turns for ever.
            if not (earlier and earlier.proposal) or each.key.startswith(key)
            # Saved branches may each have a request of their own, as long as only they can send it.
            if not self.is_saved or each.proposal.raw["sends_on_approval"]
        ]

    def _unheard(self, outcomes: Iterable[Outcome], asked: Effect) -> list[Outcome]:
        """The requests for this action and subject since the last that the model has heard of, latest first."""
        found = []
        for outcome in reversed(list(outcomes)):
            proposal = outcome.proposal
            if not proposal or outcome.key in self.siblings or _target(proposal.effect) != _target(asked):
                continue
            if self.has_heard(outcome):
                break
            is_old_read = proposal.raw["kind"] == "read" and outcome.was_sent
            if _stands(outcome) and not is_old_read:
                found.append(outcome)
        return found


def _stands(outcome: Outcome | None) -> bool:
    """Whether it has a proposal that was not withdrawn."""
    return bool(outcome and outcome.proposal and not outcome.proposal.raw["withdrawn_at"])


def _is_same_request(transport: Transport, outcome: Outcome, asked: Effect) -> Steps[bool]:
    assert outcome.proposal
    revision = outcome.attempt.revision if outcome.attempt and outcome.was_sent else outcome.proposal.revision
    _, requests = yield from effect_and_requests(transport, outcome.proposal, revision)
    return not all(map(asked.differences, requests))


def _target(effect: Effect) -> tuple[str, ...]:
    return tuple(str(name).strip().casefold() for name in (effect.action, effect.subject, effect.destination))
