"""The gateway in this process, as a transport for the official client."""

import asyncio
import math
from contextlib import asynccontextmanager, suppress

import anyio
from mcp.shared.memory import create_client_server_memory_streams
from mcp.shared.message import SessionMessage

from casekeep_client.gateway.relay import ServerEnded, serve
from casekeep_client.gateway.upstream import Address


class MemoryHost:
    def __init__(self):
        self.requests, self._incoming = anyio.create_memory_object_stream(math.inf)
        self.outgoing, self.replies = anyio.create_memory_object_stream(math.inf)

    async def __aiter__(self):
        with self._incoming:
            async for received in self._incoming:
                yield received.message

    def send(self, message):
        with suppress(anyio.BrokenResourceError):
            self.outgoing.send_nowait(SessionMessage(message))


@asynccontextmanager
async def running(server):
    async with create_client_server_memory_streams() as (ours, its):
        task = asyncio.create_task(server.run(*its, server.create_initialization_options()))
        try:
            yield ours
        finally:
            task.cancel()
            await asyncio.wait([task])


@asynccontextmanager
async def gateway(server, client, options, *, command="shop"):
    """`server` is an `Address`, or an SDK server to run here as if by `command`."""
    address = server if isinstance(server, Address) else Address(command=[command])
    host = MemoryHost()

    async def relay(streams):
        with host.outgoing, suppress(ServerEnded):
            await serve(host, streams, address, client, options)

    async with client, address.connect() if address is server else running(server) as streams:
        task = asyncio.create_task(relay(streams))
        try:
            yield host.replies, host.requests
        finally:
            host.requests.close()
            await task
            host.replies.close()
