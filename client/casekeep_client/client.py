"""The two clients. They share their logic, and differ only in how they wait."""

from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from functools import cached_property
from typing import Any, Self, Unpack

from casekeep_client import context, feed
from casekeep_client.case import AsyncCase, Case
from casekeep_client.session import CaseOptions, SessionPool
from casekeep_client.shapes import EventPage, SourceVersion
from casekeep_client.steps import arun, run
from casekeep_client.transport import Json, Transport


class _BaseClient:
    def __init__(
        self, url: str | None = None, token: str | None = None, *, timeout: float = 30, retry_for: float = 15
    ) -> None:
        """`url` and `token` fall back on CASEKEEP_URL and CASEKEEP_TOKEN.

        `timeout` is the seconds to wait for one answer, and `retry_for` the seconds to keep repeating a request.
        """
        self.transport = Transport(url, token, timeout=timeout, retry_for=retry_for)
        self._sessions = SessionPool(self.transport)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.transport.url!r})"


class AsyncClient(_BaseClient):
    """Casekeep, for asyncio. One client serves any number of event loops."""

    @asynccontextmanager
    async def case(self, workflow: str | None = None, **case_options: Unpack[CaseOptions]) -> AsyncIterator[AsyncCase]:
        """As `Client.case`."""
        session, record = await arun(self._sessions.enter(workflow, case_options))
        try:
            yield AsyncCase(session, record)
        finally:
            await arun(self._sessions.leave(session))

    async def events(self, *, after: str | None = None, case: str | None = None, wait: float = 0) -> EventPage:
        """As `Client.events`."""
        return await arun(feed.read(self.transport, after=after, case=case, wait=wait))

    async def declare_source(self, uri: str, version: str | int) -> None:
        """As `Client.declare_source`."""
        await arun(context.declare_source(self.transport, uri, version))

    async def find_source(self, uri: str) -> SourceVersion | None:
        """As `Client.find_source`."""
        return await arun(context.find_source(self.transport, uri))

    async def request(
        self, method: str, path: str, body: Mapping[str, Any] | None = None, *, params: Mapping[str, Any] | None = None
    ) -> Json:
        """Call any route. `path` is relative to /api/v1, or is a list's `next`."""
        return await arun(self.transport.request(method, path, body, params=params))

    async def aclose(self) -> None:
        await self.transport.connections.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *raised: object) -> None:
        await self.aclose()


class Client(_BaseClient):
    """Casekeep, for blocking code. One client serves any number of threads."""

    @cached_property
    def aio(self) -> AsyncClient:
        """The same client, for asyncio."""
        async_client = AsyncClient.__new__(AsyncClient)
        async_client.transport, async_client._sessions = self.transport, self._sessions
        return async_client

    @contextmanager
    def case(self, workflow: str | None = None, **case_options: Unpack[CaseOptions]) -> Iterator[Case]:
        """Open or resume a case by its workflow and `reference`, or by its `id`, and hold its lease for the block."""
        session, record = run(self._sessions.enter(workflow, case_options))
        try:
            yield Case(session, record)
        finally:
            run(self._sessions.leave(session))

    def events(self, *, after: str | None = None, case: str | None = None, wait: float = 0) -> EventPage:
        """The next events after a cursor, or after "now". If there are none, wait up to `wait` seconds for one."""
        return run(feed.read(self.transport, after=after, case=case, wait=wait))

    def declare_source(self, uri: str, version: str | int) -> None:
        """Say which version of a source is current. It needs the `source` role."""
        run(context.declare_source(self.transport, uri, version))

    def find_source(self, uri: str) -> SourceVersion | None:
        """The current version of a source, or None. Without the `source` role, a case that you read must cite it."""
        return run(context.find_source(self.transport, uri))

    def request(
        self, method: str, path: str, body: Mapping[str, Any] | None = None, *, params: Mapping[str, Any] | None = None
    ) -> Json:
        """Call any route. `path` is relative to /api/v1, or is a list's `next`."""
        return run(self.transport.request(method, path, body, params=params))

    def close(self) -> None:
        self.transport.connections.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()
