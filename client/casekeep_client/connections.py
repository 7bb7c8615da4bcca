"""Pools of HTTP connections: one for each process, and one for each event loop."""

import asyncio
import os
import threading
import weakref
from collections.abc import AsyncGenerator
from functools import cache

import httpx

MAX_CONNECTIONS = 500
_LIMITS = httpx.Limits(max_connections=MAX_CONNECTIONS, max_keepalive_connections=20)
# Loading the certificates takes longer than many requests.
_certificates = cache(httpx.create_ssl_context)


class Connections:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        # A forked child must not read its parent's replies.
        self._by_process: dict[int, httpx.Client] = {}
        self._by_loop: dict[asyncio.AbstractEventLoop, tuple[httpx.AsyncClient, AsyncGenerator[None, None]]] = {}

    def send(self, request: httpx.Request) -> httpx.Response:
        pool = self._by_process.get(os.getpid())
        if pool is None:
            with self._lock:
                pool = self._by_process.setdefault(os.getpid(), httpx.Client(verify=_certificates(), limits=_LIMITS))
                weakref.finalize(self, pool.close)
        return pool.send(request)

    async def asend(self, request: httpx.Request) -> httpx.Response:
        loop = asyncio.get_running_loop()
        # A loop may close its generators and then run again, as under the OpenAI Agents SDK's `run_sync`.
        if loop not in self._by_loop or self._by_loop[loop][0].is_closed:
            for closed_loop in [other for other in list(self._by_loop) if other.is_closed()]:
                self._by_loop.pop(closed_loop, None)
            pool = httpx.AsyncClient(verify=_certificates(), limits=_LIMITS)
            closer = _close_with_loop(pool)
            self._by_loop[loop] = pool, closer
            await anext(closer)
        return await self._by_loop[loop][0].send(request)

    def close(self) -> None:
        if pool := self._by_process.pop(os.getpid(), None):
            pool.close()

    async def aclose(self) -> None:
        if entry := self._by_loop.pop(asyncio.get_running_loop(), None):
            await entry[1].aclose()


async def _close_with_loop(pool: httpx.AsyncClient) -> AsyncGenerator[None, None]:
    """A loop that shuts down closes its unfinished generators, which is the only notice that it gives."""
    try:
        yield
    finally:
        await pool.aclose()
