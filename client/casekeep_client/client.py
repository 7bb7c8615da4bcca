"""The two clients. They share their logic, and differ only in how they wait."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

from casekeep_client.steps import arun, run
from casekeep_client.transport import Json, Transport


class _Configured:
    def __init__(
        self, url: str | None = None, token: str | None = None, *, timeout: float = 30, retry_for: float = 15
    ) -> None:
        """`url` and `token` fall back on CASEKEEP_URL and CASEKEEP_TOKEN.

        `timeout` is the seconds to wait for one answer, and `retry_for` the seconds to keep repeating a request.
        """
        self.transport = Transport(url, token, timeout=timeout, retry_for=retry_for)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.transport.url!r})"


class AsyncClient(_Configured):
    """Casekeep, for asyncio. One client serves any number of event loops."""

    async def request(
        self, method: str, path: str, body: Mapping[str, Any] | None = None, *, params: Mapping[str, Any] | None = None
    ) -> Json:
        """Call any route. `path` is relative to /api/v1."""
        return await arun(self.transport.request(method, path, body, params=params))

    async def aclose(self) -> None:
        await self.transport.connections.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *raised: object) -> None:
        await self.aclose()


class Client(_Configured):
    """Casekeep, for blocking code. One client serves any number of threads."""

    @cached_property
    def aio(self) -> AsyncClient:
        """The same client, for asyncio."""
        twin = AsyncClient.__new__(AsyncClient)
        twin.transport = self.transport
        return twin

    def request(
        self, method: str, path: str, body: Mapping[str, Any] | None = None, *, params: Mapping[str, Any] | None = None
    ) -> Json:
        """Call any route. `path` is relative to /api/v1."""
        return run(self.transport.request(method, path, body, params=params))

    def close(self) -> None:
        self.transport.connections.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()
