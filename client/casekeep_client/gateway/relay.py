"""Passing messages between the host and the server. Only a call of a tool that writes is held back."""

import asyncio
from collections.abc import Collection

from mcp_types import JSONRPCMessage, JSONRPCNotification, JSONRPCRequest

from casekeep_client.client import AsyncClient
from casekeep_client.gateway.cases import Cases
from casekeep_client.gateway.exchange import Exchange
from casekeep_client.gateway.host import Host
from casekeep_client.gateway.settings import Options
from casekeep_client.gateway.upstream import Address, Streams, Upstream, is_stateless
from casekeep_client.gateway.writes import Writes

# How long a write that has been sent may take to finish once either side has gone.
FINISH_SECONDS = 30


class ServerEnded(Exception):
    pass


async def serve(host: Host, streams: Streams, address: Address, client: AsyncClient, options: Options) -> None:
    """Relay until the host has gone. Raises `ServerEnded` if the server goes first."""
    upstream = Upstream(streams, address)
    async with Cases(client, options) as cases:
        await _Relay(host, upstream, Writes(cases, upstream, options), options).run()


class _Relay:
    def __init__(self, host: Host, upstream: Upstream, writes: Writes, options: Options) -> None:
        self.host, self.upstream, self.writes, self.settings = host, upstream, writes, options.settings
        self.exchanges: dict[asyncio.Task[None], Exchange] = {}

    async def run(self) -> None:
        from_host, from_server = asyncio.create_task(self._from_host()), asyncio.create_task(self._from_server())
        try:
            ended, _ = await asyncio.wait([from_host, from_server], return_when=asyncio.FIRST_COMPLETED)
            from_host.cancel()
            await _cancel([task for task, exchange in self.exchanges.items() if not exchange.is_with_server])
            if self.exchanges:
                await asyncio.wait(self.exchanges, timeout=FINISH_SECONDS)
        finally:
            await _cancel([*self.exchanges, from_host, from_server])
            await _cancel([*self.writes.listening])
        for task in ended:
            task.result()
        if from_host not in ended:
            raise ServerEnded

    async def _from_server(self) -> None:
        async for message in self.upstream:
            self.host.send(message)

    async def _from_host(self) -> None:
        async for message in self.host:
            if not await self._intercept(message):
                await self.upstream.send(message)

    async def _intercept(self, message: JSONRPCMessage) -> bool:
        """Whether the message was dealt with here, and must not be passed on."""
        if isinstance(message, JSONRPCNotification):
            if message.method == "notifications/cancelled":
                return self._cancel_write((message.params or {}).get("requestId"))
            # A server might run a call that asks for no answer.
            return message.method == "tools/call"
        if not (isinstance(message, JSONRPCRequest) and message.method == "tools/call"):
            return False
        tool = (message.params or {}).get("name")
        if isinstance(tool, str) and self.settings.is_read(tool):
            if self.upstream.address.url and is_stateless(message):
                # The tool's schema says which arguments go in headers too.
                await self.upstream.describe(message, tool)
            return False
        if not any(exchange.resume(message) for exchange in self.exchanges.values()):
            exchange = Exchange(message, self.host, self.upstream)
            task = asyncio.create_task(self.writes.handle(exchange))
            self.exchanges[task] = exchange
            task.add_done_callback(self.exchanges.pop)
        return True

    def _cancel_write(self, request_id: object) -> bool:
        """Stop the write with this ID. Returns True if the server has never heard of it."""
        for task, exchange in self.exchanges.items():
            if exchange.request.id == request_id and not task.cancelling():
                task.cancel()
                return not exchange.is_with_server
        return False


async def _cancel(tasks: Collection[asyncio.Task[None]]) -> None:
    for task in tasks:
        # A second cancellation would interrupt the report of the first.
        if not task.cancelling():
            task.cancel()
    if tasks:
        await asyncio.wait(tasks)
