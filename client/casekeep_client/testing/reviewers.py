"""What reviewers do, as one call each."""

import time
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from casekeep_client.client import Client
from casekeep_client.review import AWAITING
from casekeep_client.shapes import Attempt, Effect, Outcome, Proposal
from casekeep_client.transport import Json

UNSETTLED = ("in_flight", "acknowledged", "unknown")
POLL_SECONDS = 0.05


class Reviewers:
    """Each decision is about exactly one effect. Where there are several, `action` and `subject` say which."""

    def __init__(self, reviewers: Sequence[Client]) -> None:
        self._reviewers, self.reviewer = reviewers, reviewers[0]

    def outcomes(self) -> list[Outcome]:
        """The outcomes of every case, oldest case first."""
        cases = sorted(self._listed("/cases"), key=lambda case: case["number"])
        return [Outcome.read(each) for case in cases for each in self._listed(f"/cases/{case['id']}/outcomes")]

    def pending(self) -> list[Proposal]:
        """The proposals that wait for a reviewer."""
        return [each.proposal for each in self.outcomes() if each.proposal and _awaits_review(each)]

    def attempts(self) -> list[Attempt]:
        """The last attempt of each outcome."""
        return [each.attempt for each in self.outcomes() if each.attempt]

    def approve(
        self,
        action: str | None = None,
        subject: str | None = None,
        *,
        amount: Decimal | str | int | None = None,
        arguments: Mapping[str, Any] | None = None,
        allow_repeat: bool = False,
        by: Client | None = None,
        wait: float = 0,
    ) -> Proposal:
        """Approve the pending proposal, and return it as approved. A colleague joins in where it takes two.

        `amount` approves less, and `arguments` edits the ones that it names. With `by`, that person alone approves.
        `wait` is the seconds to wait for an agent in another thread or process to propose.
        """
        __tracebackhide__ = True
        proposal = self._one_pending(action, subject, wait)
        changes: Json = {} if amount is None else {"amount": str(amount)}
        if arguments is not None:
            changes["arguments"] = {**proposal.effect.arguments, **arguments}
        for reviewer in [by] if by else self._reviewers:
            body = {"revision": proposal.revision, "allow_repeat": allow_repeat, **changes}
            reviewer.request("POST", f"/proposals/{proposal.id}/approve", body)
            proposal, changes = self._reread(proposal), {}
            if proposal.status != "pending":
                break
        return proposal

    def refuse(
        self, action: str | None = None, subject: str | None = None, *, reason: str = "Refused.", wait: float = 0
    ) -> Proposal:
        """Refuse the pending proposal, and with it any other for the same action and subject."""
        __tracebackhide__ = True
        proposal = self._one_pending(action, subject, wait)
        body = {"revision": proposal.revision, "reason": reason}
        self.reviewer.request("POST", f"/proposals/{proposal.id}/refuse", body)
        return self._reread(proposal)

    def confirm(self, action: str | None = None, subject: str | None = None) -> Attempt:
        """Say that the unsettled effect is in the destination."""
        __tracebackhide__ = True
        return self._verify(self._one_unsettled(action, subject), found=True)

    def _verify(self, attempt: Attempt, *, found: bool) -> Attempt:
        body = {"found": found, "evidence": "Looked in the destination."}
        return Attempt.read(self.reviewer.request("POST", f"/attempts/{attempt.id}/verify", body))

    def _one_pending(self, action: str | None, subject: str | None, wait: float) -> Proposal:
        __tracebackhide__ = True
        until = time.monotonic() + wait
        while True:
            pending = self.pending()
            if time.monotonic() >= until or any(_fits(each.effect, action, subject) for each in pending):
                return pending[_only([each.effect for each in pending], action, subject, "pending proposal")]
            time.sleep(POLL_SECONDS)

    def _one_unsettled(self, action: str | None, subject: str | None) -> Attempt:
        __tracebackhide__ = True
        unsettled = [
            (each.attempt, each.proposal.effect)
            for each in self.outcomes()
            if each.proposal and each.attempt and each.attempt.status in UNSETTLED
        ]
        return unsettled[_only([effect for _, effect in unsettled], action, subject, "unsettled attempt")][0]

    def _reread(self, proposal: Proposal) -> Proposal:
        return Proposal.read(self.reviewer.request("GET", f"/proposals/{proposal.id}"))

    def _listed(self, path: str | None) -> Iterator[Json]:
        while path:
            page = self.reviewer.request("GET", path)
            yield from page["results"]
            path = page["next"]


def _awaits_review(outcome: Outcome) -> bool:
    assert outcome.proposal
    codes = {blocker.code for blocker in outcome.blockers}
    is_repeat = outcome.proposal.raw["repeats"] and "effect_done" in codes
    return outcome.proposal.status != "changes_requested" and bool(is_repeat or codes & AWAITING)


def _fits(effect: Effect, action: str | None, subject: str | None) -> bool:
    return action in (None, effect.action) and subject in (None, effect.subject)


def _only(effects: Sequence[Effect], action: str | None, subject: str | None, kind: str) -> int:
    """The index of the one effect that fits. Anything else fails the test, and says what there is."""
    __tracebackhide__ = True
    fitting = [index for index, effect in enumerate(effects) if _fits(effect, action, subject)]
    if len(fitting) == 1:
        return fitting[0]
    wanted = "".join(f" with the {name} {text!r}" for name, text in [("action", action), ("subject", subject)] if text)
    there = "".join(f"\n  action={effect.action!r}, subject={effect.subject!r}" for effect in effects)
    remedy = f" Choose by `action` and `subject` from:{there}" if effects else " Run the agent first."
    raise AssertionError(f"Expected one {kind}{wanted}, and found {len(fitting)}.{remedy}")
