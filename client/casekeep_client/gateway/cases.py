"""The connection's case, and which outcome a call belongs to."""

import asyncio
from contextlib import AsyncExitStack, suppress
from typing import Self
from uuid import uuid4

from casekeep_client.client import AsyncClient
from casekeep_client.errors import CasekeepError
from casekeep_client.gateway.settings import Options
from casekeep_client.review import is_given_up
from casekeep_client.sending import ACCEPTED
from casekeep_client.session import CaseSession
from casekeep_client.shapes import Effect, Outcome
from casekeep_client.steps import arun, with_lock

# The reference of a case that is one connection's begins so.
CONNECTION = "mcp-connection-"
_STATE = "relaying"


class Cases:
    """It opens the connection's case at the first write, so a connection that only reads never reaches Casekeep."""

    def __init__(self, client: AsyncClient, options: Options) -> None:
        self.client, self.options = client, options
        self.reference = options.reference or f"{CONNECTION}{uuid4()}"
        self.id: str | None = None
        self._sessions: dict[str, CaseSession] = {}
        self._held, self._lock = AsyncExitStack(), asyncio.Lock()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *raised: object) -> None:
        async with self._held:
            if not self.options.reference and (session := self._sessions.get(self.id or "")):
                with suppress(CasekeepError):
                    if all(map(_is_over, (await arun(session.read())).outcomes.values())):
                        await arun(session.close("The connection ended."))

    async def own(self, destination: str) -> CaseSession:
        if self.id is None:
            objective = f"Tool calls to {destination}, through the gateway."
            task = {"workflow": self.options.workflow, "reference": self.reference, "objective": objective}
            self.id = (await self.client.request("POST", "/cases", {**task, "open_ended": True}))["id"]
        return await self.hold(self.id)

    async def hold(self, id: str) -> CaseSession:
        """A session with the case's lease, which is taken again if it has lapsed. It is never taken from a holder."""
        async with self._lock:
            if (session := self._sessions.get(id)) is None:
                session = self._sessions[id] = (await self._held.enter_async_context(self.client.case(id=id))).session
            elif not session.lease:
                await arun(session.enter({}))
            return session

    async def send_pending_reports(self) -> None:
        """A call whose result Casekeep has yet to hear would block its tool."""
        for session in list(self._sessions.values()):
            for key in list(session.pending_reports):
                await arun(with_lock(session.outcome_lock(key), session.send_pending_report(key)))

    async def note_erasure(self) -> bool:
        """Go on after an earlier call's records were erased. If another worker keeps state here, that is its to do."""
        session = self._sessions.get(self.id or "")
        if session is None or ((last := (await arun(session.read())).checkpoint) and last.state != _STATE):
            return False
        await arun(session.post("checkpoints", state=_STATE))
        return True

    async def earlier(self, effect: Effect, tool_server: str) -> Outcome | None:
        """The outcome that this call already has: the latest write, or one that waits to be sent.

        A host may connect anew for each call, so what one connection left waiting is the next one's to finish.
        An approval in a case with a reference of the user's own stays in that case.
        """
        path = f"/cases/{self.id}/tool-calls/find"
        found = await self.client.request("POST", path, {**effect.as_request(), "tool_server": tool_server})
        if found["outcome"] is None:
            return None
        outcome = Outcome.read(found["outcome"])
        assert outcome.proposal
        if outcome.proposal.case == self.id or (outcome.attempt and outcome.attempt.status in ACCEPTED):
            return outcome
        between_connections = not self.options.reference and (found["reference"] or "").startswith(CONNECTION)
        is_stuck = any(each.outcome is None or each.code == "retries_spent" for each in outcome.blockers)
        return outcome if between_connections and (outcome.was_sent or not is_stuck) else None


def _is_over(outcome: Outcome) -> bool:
    return outcome.status != "open" or is_given_up(outcome)
