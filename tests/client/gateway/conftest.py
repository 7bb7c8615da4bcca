from contextlib import contextmanager
from functools import partial

import pytest
from anyio.from_thread import start_blocking_portal

from casekeep_client import AsyncClient

REVISIONS = ["legacy", "2026-07-28"]


class Connection:
    """The official client, for a test that blocks."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def __getattr__(self, method):
        return lambda *args, **kwargs: self.portal.call(partial(getattr(self.client, method), *args, **kwargs))

    def call(self, tool, /, **arguments):
        return self.call_tool(tool, arguments)

    def start(self, tool, /, **arguments):
        return self.portal.start_task_soon(self.client.call_tool, tool, arguments)


def status(result):
    """The gateway's word on a call, or None if the result is the server's own."""
    return (result.meta or {}).get("casekeep", {}).get("status")


def said(result):
    return "\n".join(each.text for each in result.content)


def proposal(world, result):
    assert result.is_error and status(result) == "waiting", said(result)
    return world.reviewer.get(f"/proposals/{result.meta['casekeep']['proposal']}")


@pytest.fixture
def host():
    """Connects the official client to anything that it takes."""
    from mcp import Client

    @contextmanager
    def connect(server, **options):
        client = Client(server, read_timeout_seconds=120, **options)
        with portal.wrap_async_context_manager(client):
            yield Connection(portal, client)

    with start_blocking_portal() as portal:
        yield connect


@pytest.fixture
def notes():
    from tests.client.gateway.notes import Notes

    return Notes()


@pytest.fixture
def connect(host, notes, world, live_server):
    """Connects to `notes`, or another server, through a new gateway."""
    from casekeep_client.gateway.settings import Options, Settings
    from tests.client.gateway.hosting import gateway

    def connect(server=None, *, tools=None, reads="read", url=None, command="notes", by=None, client=None, **options):
        options = Options(options.pop("workflow", "notes"), Settings(reads=reads, tools=tools or {}), **options)
        casekeep = AsyncClient(url or live_server.url, (by or world.agent).token, retry_for=0)
        return host(gateway(server or notes.server, casekeep, options, command=command), **client or {})

    return connect


@pytest.fixture
def automatic(world):
    world.policy("notes", default={"approvals": 0})
