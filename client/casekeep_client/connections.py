"""Pools of HTTP connections: one for each process, and one for each event loop.

They are httpx's transports, without its client. That would cost a fifteenth of a call for cookies and redirects, which
Casekeep has none of, and would log each address with the references in its query.
"""

import asyncio
import os
import threading
import weakref
from collections.abc import AsyncGenerator
from contextlib import aclosing, closing
from functools import cache
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpx

MAX_CONNECTIONS = 500
_LIMITS = httpx.Limits(max_connections=MAX_CONNECTIONS, max_keepalive_connections=20)
# Loading the certificates takes longer than many requests.
_certificates = cache(httpx.create_ssl_context)


class Connections:
    """All of its requests go to one host."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        # A forked child must not read its parent's replies.
        self._by_process: dict[int, httpx.HTTPTransport] = {}
        self._by_loop: dict[asyncio.AbstractEventLoop, tuple[httpx.AsyncHTTPTransport, Any]] = {}

    def send(self, request: httpx.Request) -> httpx.Response:
        pool = self._by_process.get(os.getpid())
        if pool is None:
            with self._lock:
                pool = self._by_process.setdefault(os.getpid(), httpx.HTTPTransport(**_options(request.url)))
                weakref.finalize(self, pool.close)
        with closing(pool.handle_request(request)) as response:
            response.read()
        return response

    async def asend(self, request: httpx.Request) -> httpx.Response:
        loop = asyncio.get_running_loop()
        # A loop may close its generators and then run again, as under the OpenAI Agents SDK's `run_sync`.
        if loop not in self._by_loop or self._by_loop[loop][1].ag_frame is None:
            for closed_loop in [other for other in list(self._by_loop) if other.is_closed()]:
                self._by_loop.pop(closed_loop, None)
            pool = httpx.AsyncHTTPTransport(**_options(request.url))
            closer = _close_with_loop(pool)
            self._by_loop[loop] = pool, closer
            await anext(closer)
        async with aclosing(await self._by_loop[loop][0].handle_async_request(request)) as response:
            await response.aread()
        return response

    def close(self) -> None:
        if pool := self._by_process.pop(os.getpid(), None):
            pool.close()

    async def aclose(self) -> None:
        if entry := self._by_loop.pop(asyncio.get_running_loop(), None):
            await entry[1].aclose()


def _options(url: httpx.URL) -> dict[str, Any]:
    proxies = {} if proxy_bypass(url.host) or proxy_bypass(url.netloc.decode()) else getproxies()
    if (proxy := proxies.get(url.scheme) or proxies.get("all")) and "://" not in proxy:
        proxy = f"http://{proxy}"
    return {"verify": _certificates(), "limits": _LIMITS, "proxy": httpx.Proxy(proxy) if proxy else None}


async def _close_with_loop(pool: httpx.AsyncHTTPTransport) -> AsyncGenerator[None, None]:
    """A loop that shuts down closes its unfinished generators, which is the only notice that it gives."""
    try:
        yield
    finally:
        await pool.aclose()
