"""What stories are written with: wrappers around the real actions, and a clock that starts in the past."""

from contextlib import ExitStack
from datetime import timedelta
from itertools import cycle
from typing import Any

from casekeep.demo.cast import LARGE_MODEL, OTHER_MODEL, SOURCE_FEED, SUBSTITUTE, SUPPORT
from cases.actions import checkpoints, decisions, evidence, leases, lifecycle, opening, outcomes, proposals, sources
from cases.actions.dispatch import dispatch
from cases.actions.questions import ask_question
from cases.actions.records import write_record
from cases.actions.waits import start_wait
from cases.models import Attempt, Proposal, Wait
from cases.queries import cases
from cases.rules.inputs import NewCase, NewCheckpoint, NewProposal, NewRecord
from cases.rules.vocabulary import Result
from core.actions.actors import named
from core.db import clock
from core.errors import Blocked
from core.rules.types import validate
from retention.actions.requests import open_request, verify_identity
from retention.models import PrivacyRequest, Record
from retention.rules.inputs import NewRequest

SPEAKERS = ("user", "assistant")


class Stage(ExitStack):
    """The steps of a story that belong to no case. `wait` moves the clock on until the `with` block ends."""

    def wait(self, **duration: float) -> None:
        self.enter_context(clock.shifted(timedelta(**duration)))

    def later(self, **duration: float) -> str:
        return (clock.now() + timedelta(**duration)).isoformat(timespec="seconds")

    def source(self, uri: str, version: str, **more: str) -> dict[str, str]:
        """Declare the current version, and give the citation of someone who has just read it."""
        sources.declare_version(uri=uri, version=version, by=named(SOURCE_FEED))
        return {"uri": uri, "version": version, "observed_at": self.later(), "classification": "internal", **more}

    def open_case(self, agent: str = SUPPORT, **fields: Any) -> "Work":
        return Work(self, agent, **fields)

    def approve(self, proposal: Proposal, by: str = "reviewer") -> None:
        decisions.approve(proposal_id=proposal.pk, revision=proposal.current.number, by=named(by))

    def privacy_request(self, kind: str, subject: str, note: str, *, verified: bool = False) -> PrivacyRequest:
        by = named("privacy")
        request = open_request(asked=validate(NewRequest, {"kind": kind, "subject": subject, "note": note}), by=by)
        if verified:
            self.wait(hours=3)
            verify_identity(request_id=request.pk, method="They confirmed it from their own account.", by=by)
        return request


class Work:
    """A new case, and the agent that is working on it."""

    def __init__(self, scenario: Stage, agent: str, **fields: Any) -> None:
        self.scenario = scenario
        self.hand_to(agent)
        asked = validate(NewCase, {"owner": "reviewer", "environment": "demo", **fields})
        self.id = opening.open_case(asked=asked, by=self.agent)[0].pk

    def hand_to(self, agent: str) -> None:
        self.agent = named(agent)
        self.model = OTHER_MODEL if agent == SUBSTITUTE else LARGE_MODEL

    def checkpoint(self, state: str, summary: str | None, **fields: Any) -> None:
        stated = validate(NewCheckpoint, {"state": state, "summary": summary, **fields})
        checkpoints.write_checkpoint(case_id=self.id, lease=self._lease(), stated=stated, by=self.agent)

    def note(self, text: str, **fields: Any) -> None:
        self.keep("note", text, **fields)

    def talk(self, *turns: str) -> None:
        """Keep a conversation in which the customer speaks first, and the agent answers."""
        self.keep("message", [{"role": role, "content": text} for role, text in zip(cycle(SPEAKERS), turns)])

    def ask(self, text: str, *choices: str) -> None:
        ask_question(case_id=self.id, lease=self._lease(), text=text, choices=choices, by=self.agent)

    def keep(self, kind: str, content: Any, **fields: Any) -> Record:
        self.scenario.wait(seconds=8)
        asked = validate(NewRecord, {"kind": kind, "lifetime": "workflow", "content": content, **fields})
        return write_record(case_id=self.id, asked=asked, by=self.agent)

    def complete(self, outcome: str, result: str) -> None:
        outcomes.complete_outcome(case_id=self.id, key=outcome, lease=self._lease(), result=result, by=self.agent)

    def propose(self, outcome: str, **fields: Any) -> Proposal:
        asked = validate(NewProposal, {"outcome": outcome, **fields})
        return proposals.propose(case_id=self.id, lease=self._lease(), asked=asked, by=self.agent)[0]

    def dispatch(self, proposal: Proposal) -> Attempt | Blocked:
        return dispatch(proposal_id=proposal.pk, lease=self._lease(), by=self.agent)

    def send(self, proposal: Proposal, result: Result, **report: Any) -> Attempt:
        attempt = self.dispatch(proposal)
        if isinstance(attempt, Blocked):
            raise attempt
        self.scenario.wait(seconds=30 if result == Result.NO_RESPONSE else 2)
        return evidence.report(attempt_id=attempt.pk, result=result, by=self.agent, **report).attempt

    def read_back(self, attempt: Attempt, where: str, **observed: Any) -> None:
        self.scenario.wait(seconds=5)
        evidence.verify(attempt_id=attempt.pk, found=True, evidence=where, observed=observed, by=self.agent)

    def start_wait(self, description: str, **duration: float) -> Wait:
        until = clock.now() + timedelta(**duration)
        return start_wait(case_id=self.id, lease=self._lease(), description=description, until=until, by=self.agent)[0]

    def pause(self) -> None:
        leases.pause(case_id=self.id, lease=self._lease(), by=self.agent)

    def close(self, disposition: str) -> None:
        lifecycle.close(case_id=self.id, disposition=disposition, by=self.agent)

    def _lease(self) -> str:
        """Each step takes a few seconds, and resumes the case first if this agent does not hold it."""
        self.scenario.wait(seconds=8)
        if token := leases.token_for(cases.load_unchecked(self.id), self.agent, clock.now()):
            return token
        resumption = leases.resume(case_id=self.id, model=self.model, by=self.agent)
        if token := leases.token_for(cases.load_unchecked(self.id), self.agent, clock.now()):
            return token
        raise Blocked(resumption.blockers)
