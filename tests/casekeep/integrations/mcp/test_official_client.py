import json
import runpy
from contextlib import contextmanager

import httpx2
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.instance import CHECKOUT
from tests.support.world import REFUND


class Host:
    """The official client, which checks each result against its tool's output schema."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def call(self, tool, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        assert not result.is_error, result.content
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content["data"]

    def refusal(self, tool, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        assert result.is_error
        return json.loads(result.content[0].text)


@contextmanager
def connected(url, caller, mode):
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {caller.token}"}, timeout=60, trust_env=False)
    client = Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=mode)
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(http),
        portal.wrap_async_context_manager(client),
    ):
        yield Host(portal, client)


@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
def test_a_case_goes_from_opening_to_a_report_and_is_closed(world, live_server, mode, version):
    with connected(live_server.url, world.agent, mode) as host:
        assert host.client.protocol_version == version
        assert "resume_case" in host.client.instructions
        outcomes = [{"key": "refund", "description": "Pay it back."}]
        case = host.call("open_case", workflow="refunds", objective="Refund a lamp.", outcomes=outcomes)["id"]
        assert [found["id"] for found in host.call("find_cases", q="lamp")["results"]] == [case]
        leased = {"case_id": case, "lease": host.call("resume_case", case_id=case)["lease"]["token"]}
        host.call("add_outcome", **leased, key="prüfen ✓", description="Check the order.")
        host.call("complete_outcome", **leased, key="prüfen ✓", result={"paid": None})
        host.call("write_checkpoint", **leased, state="checked", summary="It came broken.")
        proposal = host.call("propose_effect", **leased, outcome="refund", **REFUND)
        assert proposal["status"] == "pending"
        (blocker,) = host.refusal("dispatch_effect", proposal_id=proposal["id"], lease=leased["lease"])["blockers"]
        assert (blocker["code"], blocker["cleared_by"]) == ("approval_pending", "a reviewer")
        host.call("pause_case", **leased)

        world.approve(proposal, amount="30.00")
        assert [each["next"] for each in host.call("read_case", case_id=case)["outcomes"]] == ["dispatch", "done"]
        resumed = host.call("resume_case", case_id=case)
        assert resumed["case"]["checkpoint"]["summary"] == "It came broken."
        permitted = {"proposal_id": proposal["id"], "lease": resumed["lease"]["token"]}
        attempt = host.call("dispatch_effect", **permitted)
        assert (attempt["may_send"], attempt["amount"]) == (True, "30.00")
        assert host.call("report_result", attempt_id=attempt["id"], result="no_response")["status"] == "unknown"
        assert host.refusal("dispatch_effect", **permitted)["blockers"][0]["code"] == "effect_unknown"

        world.verify(attempt, True)
        assert host.call("close_case", case_id=case, disposition="Refunded.")["status"] == "closed"


def test_the_example_pays_once(world, live_server, monkeypatch, capsys):
    monkeypatch.setenv("CASEKEEP_URL", live_server.url)
    monkeypatch.setenv("CASEKEEP_TOKEN", world.agent.token)
    monkeypatch.setenv("no_proxy", "*")

    def run():
        runpy.run_path(CHECKOUT / "client/examples/mcp_agent.py", run_name="__main__")
        return capsys.readouterr().out

    assert run() == "Next: await_approval\n"
    (case,) = world.reviewer.get("/cases")["results"]
    world.approve(world.reviewer.get(f"/cases/{case['id']}")["outcomes"][0]["proposal"])
    assert run() == "Paid 25.00 USD for order-2044.\nNext: verify\n"
    assert run() == "Next: verify\n"
