"""Taking a write through the guard: find its outcome, propose it, wait, send it once, and answer the host."""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any
from uuid import uuid4
from weakref import WeakValueDictionary

from mcp_types import JSONRPCResponse

from casekeep_client import effect_runner, feed, review
from casekeep_client.binding import BoundCall
from casekeep_client.errors import ApprovalPending, Blocked, CasekeepError, Conflict, Erased, Invalid, TooLarge
from casekeep_client.gateway import answers
from casekeep_client.gateway.arguments import bind, check_schema, data_subjects
from casekeep_client.gateway.cases import Cases
from casekeep_client.gateway.exchange import Exchange, ToolError, ToolRejection
from casekeep_client.gateway.settings import Options
from casekeep_client.gateway.upstream import Upstream, part
from casekeep_client.sending import result_of
from casekeep_client.session import CaseSession, logger
from casekeep_client.shapes import Proposal, Result
from casekeep_client.steps import Steps, arun, with_lock
from casekeep_client.values import evidence

# How long a call waits for the one before it to the same tool.
TURN_SECONDS = 60
MAX_NAME_LENGTH = 50


class Writes:
    def __init__(self, cases: Cases, upstream: Upstream, options: Options) -> None:
        self.cases, self.upstream, self.options = cases, upstream, options
        self._turns = WeakValueDictionary[tuple[str, str], asyncio.Lock]()
        self._has_checked_settings = False
        self.listening: set[asyncio.Task[None]] = set()
        """A task for each cancelled call that the server may yet answer."""
        # For each tool, an outcome whose proposal was turned down as invalid, and which the next call can have.
        self._unused_keys: dict[str, str] = {}

    async def handle(self, exchange: Exchange) -> None:
        """Answer the host, whatever happens. Only a cancelled call gets no answer."""
        try:
            await self._handle(exchange)
        except (ToolError, ToolRejection):
            # Casekeep holds that nothing happened, so the server's own error says all there is to say.
            assert exchange.reply
            exchange.pass_on(exchange.reply)
        except Exception as error:
            if not isinstance(error, CasekeepError):
                logger.exception("A call failed in the gateway.")
            if isinstance(exchange.reply, JSONRPCResponse):
                exchange.answer(answers.in_doubt(exchange.reply.result))
            elif exchange.sent:
                exchange.answer(answers.in_doubt(exchange.reply.error.message if exchange.reply else "No answer came."))
            elif isinstance(error, CasekeepError):
                exchange.answer(answers.for_error(error))
            else:
                exchange.answer(answers.not_sent("The gateway failed, and its log says why.", "error"))

    async def _handle(self, exchange: Exchange) -> None:
        try:
            call, options = await self._prepare(exchange)
        except (TypeError, ValueError) as error:
            return exchange.answer(answers.not_sent(str(error)))
        until = time.monotonic() + self.options.wait
        while True:
            try:
                result, replayed = await self._take_turn(exchange, call, options)
                break
            except ApprovalPending as pending:
                # Out of turn, so that a reviewer sees all the calls that the model made together.
                if time.monotonic() >= until or not await arun(self._wait_for_review(pending.proposal, until)):
                    raise
        has_schema = "outputSchema" in self.upstream.tools.get(call.asked.action, {})
        return exchange.answer(answers.done(result, call.asked, replayed=replayed, has_output_schema=has_schema))

    async def _prepare(self, exchange: Exchange) -> tuple[BoundCall, effect_runner.Options]:
        tool, arguments = exchange.params.get("name"), exchange.params.get("arguments") or {}
        if not (tool and isinstance(tool, str) and isinstance(arguments, dict)):
            raise ValueError("Give the tool's `name` as text, and its `arguments` as an object.")
        if exchange.params.get("task") is not None:
            raise ValueError("The gateway must see a write's result. Call it without `task`.")
        await self.upstream.describe(exchange.request, tool)
        self._check_settings()
        if self.upstream.has_listed_all and tool not in self.upstream.tools:
            raise ValueError(f"The server lists no tool `{tool}`.")
        check_schema(arguments, part(self.upstream.tools.get(tool), "inputSchema"))

        settings = self.options.settings.of(tool)
        call = bind(tool, arguments, settings, self._destination(), partial(exchange.send, settings=settings))
        # A destination that the user has named stays the same server when its address changes.
        server = self.options.destination or self.upstream.address.fingerprint
        call = replace(call, proposal_fields={"tool_server": server, "subjects": data_subjects(arguments, settings)})
        rationale = arguments.get(settings.rationale or "")
        return call, {
            "rejects": ToolRejection,
            "description": f"Call {tool}.",
            "rationale": rationale if isinstance(rationale, str) and rationale.strip() else None,
        }

    def _check_settings(self) -> None:
        if self.upstream.has_listed_all and not self._has_checked_settings:
            self._has_checked_settings = True
            schemas = {name: part(tool, "inputSchema") for name, tool in self.upstream.tools.items()}
            for mismatch in self.options.settings.mismatches(schemas):
                logger.warning("Check the settings. %s", mismatch)

    def _destination(self) -> str:
        """The server's own name, under a prefix so that it cannot pose as some other destination."""
        if self.options.destination:
            return self.options.destination
        if self.upstream.name is None:
            raise ValueError("The MCP server has not said what it is. Connect again.")
        name = _as_key(self.upstream.name) or "server"
        return name if name.startswith("mcp-") else f"mcp-{name}"

    async def _take_turn(
        self, exchange: Exchange, call: BoundCall, options: effect_runner.Options
    ) -> tuple[Result[Any], bool]:
        async with self._turn(call):
            try:
                return await self._perform(exchange, call, options)
            except Blocked as blocked:
                # A lease lapses while a machine sleeps, and is lost when another connection works in the case.
                refreshed = "record_erased" in blocked.codes and await self.cases.note_erasure()
                if not (refreshed or "lease_lost" in blocked.codes):
                    raise
            return await self._perform(exchange, call, options)

    @asynccontextmanager
    async def _turn(self, call: BoundCall) -> AsyncIterator[None]:
        """Calls that share a slot go one at a time, since one in flight would block the next."""
        lock = self._turns.setdefault((call.asked.action, call.asked.subject), asyncio.Lock())
        try:
            async with asyncio.timeout(TURN_SECONDS):
                await lock.acquire()
        except TimeoutError:
            raise Conflict("An earlier call of this tool is still running. Call again when it has finished.") from None
        try:
            yield
        finally:
            lock.release()

    async def _perform(
        self, exchange: Exchange, call: BoundCall, options: effect_runner.Options
    ) -> tuple[Result[Any], bool]:
        """The result, and whether it is that of an earlier call."""
        tool, session = call.asked.action, await self.cases.own(call.asked.destination)
        await self.cases.send_pending_reports()
        earlier = await self.cases.earlier(call.asked, call.proposal_fields["tool_server"])
        if earlier and earlier.proposal:
            if earlier.attempt and earlier.was_sent:
                return result_of(earlier.attempt, earlier.proposal.effect), True
            session, key = await self.cases.hold(earlier.proposal.case), earlier.key
        else:
            key = self._unused_keys.pop(tool, f"{_as_key(tool)}-{uuid4().hex[:12]}")
        try:
            return await arun(effect_runner.perform(session, key, call, options)), False
        except (Invalid, TooLarge, Erased):
            if not earlier:
                self._unused_keys[tool] = key
            raise
        except asyncio.CancelledError:
            if exchange.is_with_server:
                task = asyncio.create_task(_report_late_result(exchange, session, key, call))
                self.listening.add(task)
                task.add_done_callback(self.listening.discard)
            raise

    def _wait_for_review(self, proposal: Proposal, until: float) -> Steps[bool]:
        session = CaseSession(self.cases.client.transport, proposal.case)

        def is_pending() -> Steps[bool]:
            outcome = yield from session.outcome(proposal.outcome)
            return bool(outcome and review.is_under_review(outcome))

        return feed.wait_while(session.transport, session.id, is_pending, until=until)


async def _report_late_result(exchange: Exchange, session: CaseSession, key: str, call: BoundCall) -> None:
    """A cancelled call is unknown, and blocks its tool. The server's own result settles that."""
    if (result := await exchange.late_result()) is None:
        return

    def report() -> Steps[None]:
        outcome = yield from session.outcome(key)
        assert outcome and outcome.attempt
        body = {"result": "accepted", "receipt": evidence(result, call.secrets)}
        yield from session.transport.request("POST", f"/attempts/{outcome.attempt.id}/report", body)

    def queue_and_send() -> Steps[None]:
        session.pending_reports[key] = report
        yield from session.send_pending_report(key)

    # If that fails, the next call or the connection's end tries again.
    with suppress(CasekeepError):
        await arun(with_lock(session.outcome_lock(key), queue_and_send()))


def _as_key(name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", name).strip("-")[:MAX_NAME_LENGTH]
