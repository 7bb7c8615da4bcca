"""All but writes passes through unchanged: under both revisions, before streams and before HTTP."""

import socket
from contextlib import ExitStack, contextmanager

import pytest

from cases.models import Attempt, Proposal
from tests.client.gateway.conftest import REVISIONS, said, status
from tests.support.instance import eventually


@contextmanager
def served(notes, portal, heard):
    """`notes` over HTTP. Each request's headers are added to `heard`."""
    import uvicorn

    from casekeep_client.gateway.upstream import Address

    app = notes.server.streamable_http_app()

    async def listening(scope, receive, send):
        heard.extend(scope.get("headers", ()))
        await app(scope, receive, send)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(listening, log_config=None, timeout_graceful_shutdown=1))
        serving = portal.start_task_soon(server.serve, [listener])
        try:
            yield Address(url=f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", headers={"X-Key": "its-own"})
        finally:
            server.should_exit = True
            serving.result()


@pytest.fixture(params=["streams", "http"])
def server(request, notes, world):
    from anyio.from_thread import start_blocking_portal

    if request.param == "streams":
        yield notes.server
        return
    heard = []
    with start_blocking_portal() as portal, served(notes, portal, heard) as address:
        yield address
    assert (b"x-key", b"its-own") in heard and world.agent.token not in str(heard)


def everything(client):
    from mcp_types import PromptReference

    results = [
        client.call("read", name="a"),
        client.list_tools(),
        client.list_tools(cursor="more"),
        client.list_resources(),
        client.read_resource("notes://index"),
        client.list_prompts(),
        client.get_prompt("résumé"),
        client.complete(PromptReference(name="résumé"), {"name": "length", "value": "sh"}),
    ]
    return [result.model_dump() for result in results]


@pytest.mark.parametrize("mode", REVISIONS)
def test_the_protocol_passes_through(host, connect, notes, server, automatic, mode):
    from mcp_types import ElicitResult

    from tests.client.gateway.hosting import running

    progress, questions = [], []

    async def on_progress(done, total, message):
        progress.append((done, total))

    async def on_question(context, params):
        questions.append(params.message)
        return ElicitResult(action="accept", content={"sure": True})

    with host(running(notes.server), mode=mode) as direct:
        expected = everything(direct)
    with connect(server, client={"mode": mode, "elicitation_callback": on_question}) as gateway:
        assert everything(gateway) == expected
        for tool in ("read", "write"):
            result = gateway.call_tool(tool, {"name": "é", "then": "ask"}, progress_callback=on_progress)
            assert (status(result), said(result)) == (None, "é: None")
        eventually(lambda: progress == [(1, 2)] * 2)
        assert questions == ["Sure?"] * 2
        assert (Attempt.objects.get().status, len(notes.calls)) == ("acknowledged", 1)

        for tool in ("read", "write"):
            notes.hanging.clear(), notes.cancelled.clear()
            call = gateway.start(tool, then="hang")
            assert notes.hanging.wait(120)
            call.cancel()
            assert notes.cancelled.wait(120)
        assert status(gateway.call("write", name="again")) == "unknown"
    assert Attempt.objects.filter(status="unknown").count() == 1


def test_a_write_that_is_cancelled_while_it_waits_is_not_sent_on_approval(world, connect, notes):
    with connect(wait=120) as gateway:
        call = gateway.start("write", name="a")
        eventually(Proposal.objects.exists)
        call.cancel()
        gateway.call("read")
        world.approve({"id": Proposal.objects.get().pk, "revision": 1})
        assert status(gateway.call("write", name="a")) is None
    assert len(notes.calls) == 1


def test_a_write_that_could_not_reach_its_server_is_not_in_doubt(connect, notes, automatic):
    from anyio.from_thread import start_blocking_portal
    from mcp import MCPError

    with start_blocking_portal() as portal, ExitStack() as serving:
        address = serving.enter_context(served(notes, portal, []))
        with connect(address) as gateway:
            gateway.list_tools()
            serving.close()
            with pytest.raises(MCPError, match="ConnectError"):
                gateway.call("write", name="a")
    assert Attempt.objects.get().status == "failed"


def test_a_result_that_comes_after_its_call_was_cancelled_is_recorded(connect, notes, automatic, monkeypatch):
    from casekeep_client.gateway.upstream import Upstream

    async def deaf(upstream, message):
        if getattr(message, "method", None) != "notifications/cancelled":
            await send(upstream, message)

    send = Upstream.send
    monkeypatch.setattr(Upstream, "send", deaf)
    with connect() as gateway:
        call = gateway.start("write", name="a", text="A", then="hang")
        assert notes.hanging.wait(120)
        call.cancel()
        eventually(Attempt.objects.filter(status="unknown").exists)
        gateway.portal.call(notes.finish)
        eventually(Attempt.objects.filter(status="acknowledged").exists)
        again = gateway.call("write", name="a", text="A", then="hang")
    assert (status(again), said(again).splitlines()[0], len(notes.calls)) == ("replayed", "a: A", 1)
