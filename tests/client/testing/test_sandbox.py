"""What a test can do with its private Casekeep."""

from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from casekeep_client import ApprovalPending, Client, Erased, OutcomeUnknown
from casekeep_client.testing import Sandbox, SandboxError, SandboxProcess
from tests.client.conftest import opened, raised
from tests.client.testing.conftest import COMMAND
from tests.scenario.destination import running_shop

FORTY = Decimal("40.00")


@pytest.fixture(scope="module")
def process(fill_cache, tmp_path_factory):
    with SandboxProcess([*COMMAND, f"--cache={fill_cache(tmp_path_factory.mktemp('cache'))}"]) as process:
        yield process


@pytest.fixture
def sandbox(process):
    with Sandbox(process) as sandbox:
        yield sandbox


@pytest.fixture
def refund(sandbox, shop):
    def refund(order="order-1", reference=None, client=sandbox.client, **options):
        with opened(client, reference or order) as case:
            return shop.guarded(case, **options)(order, FORTY)

    return refund


def test_nothing_of_one_test_reaches_the_next_but_its_token(process, sandbox, refund, shop):
    sandbox.set_policy("refunds", actions={"refund": {"approvals": 0}})
    refund("done")
    sandbox.confirm()
    sandbox.lose_response()
    raised(OutcomeUnknown, refund, "unknown")
    sandbox.set_policy("refunds", actions={"refund": {"approvals": 1}})
    raised(ApprovalPending, refund, "refused")
    sandbox.refuse()
    sandbox.lose_response()
    sandbox.advance(days=2)
    sandbox.admin.request("POST", "/freezes", {"reason": "An incident."})

    with Sandbox(process) as later:
        assert later.outcomes() == later.responses_to_lose() == []
        for order in ("done", "unknown", "refused"):
            raised(ApprovalPending, refund, order)
            later.approve()
            assert refund(order).called
    assert len(shop.calls) == 5


def test_a_decision_is_about_exactly_one_proposal_and_otherwise_says_what_there_is(sandbox, refund):
    assert "found 0. Run the agent first." in str(raised(AssertionError, sandbox.approve))
    for order in ("order-1", "order-2"):
        raised(ApprovalPending, refund, order)
    assert "subject='order-2'" in str(raised(AssertionError, sandbox.refuse))
    assert "with the action 'credit', and found 0" in str(raised(AssertionError, sandbox.approve, "credit"))
    assert sandbox.refuse("refund", "order-2").status == "refused"
    assert [proposal.effect.subject for proposal in sandbox.pending()] == ["order-1"]


def test_one_call_gives_both_approvals_with_an_edit_to_an_agent_that_is_waiting(sandbox, refund, shop):
    sandbox.set_policy("refunds", actions={"refund": {"approvals": 2, "editable": ["note"]}})
    with ThreadPoolExecutor() as pool:
        running = pool.submit(refund, wait=120)
        sandbox.approve(arguments={"note": "Cracked"}, wait=120)
        assert running.result().called
    assert [call["note"] for call in shop.calls] == ["Cracked"]


def test_the_clock_expires_an_approval_and_other_actors_can_be_added(sandbox, refund):
    client = Client(sandbox.url, sandbox.add_agent("second", provider="acme"))
    raised(ApprovalPending, refund, client=client)
    sandbox.approve(by=sandbox.add_person("lead"))
    sandbox.advance(hours=25)
    assert "approval_expired" in raised(ApprovalPending, refund, client=client).codes
    sandbox.approve()
    assert refund(client=client).called
    assert "only goes forward" in str(raised(SandboxError, sandbox.advance, hours=-1))
    assert "role" in str(raised(SandboxError, sandbox.add_person, "nobody", roles=["king"])).lower()


def test_only_the_named_write_loses_its_response_and_absence_allows_another_send(sandbox, refund, shop):
    sandbox.set_policy("refunds", default={"approvals": 0}, actions={"look_up": {"kind": "read"}})
    sandbox.set_destination("shop", settle_seconds=600)
    sandbox.lose_response("credit")
    assert refund("order-1").status == "acknowledged"
    sandbox.lose_response()
    assert refund("order-2", action="look_up").called
    assert sandbox.responses_to_lose() == ["credit", None]
    raised(OutcomeUnknown, refund, "order-3", action="credit")
    assert sandbox.responses_to_lose() == [None]

    assert sandbox.confirm_absent("credit").status == "failed"
    # The second answer is lost too, and the agent's own readback finds the effect.
    assert refund("order-3", action="credit", readback=lambda effect: {"subject": effect.subject}).verified
    assert sandbox.responses_to_lose() == []
    assert len(shop.calls) == 4


def test_a_brokered_destination_is_sent_to_unasked(sandbox, refund, shop, tmp_path):
    with running_shop(tmp_path / "ledger") as destination:
        sandbox.set_policy("refunds", default={"approvals": 0})
        sandbox.set_destination("shop", brokered=True, connector={"type": "http", "send": {"url": destination.url}})
        assert refund().receipt
        assert (len(destination.ledger.entries()), shop.calls) == (1, [])


def test_running_the_jobs_finishes_an_erasure(sandbox):
    with opened(sandbox.client, subjects=["email:pat@example.com"]) as case:
        body = {"kind": "note", "lifetime": "workflow", "content": "Pat called."}
        record = sandbox.client.request("POST", f"/cases/{case.id}/records", body)
    asked = sandbox.admin.request("POST", "/privacy-requests", {"kind": "erasure", "subject": "email:pat@example.com"})
    path = f"/privacy-requests/{asked['id']}"
    sandbox.admin.request("POST", f"{path}/verify-identity", {"method": "Signed in."})
    sandbox.admin.request("POST", f"{path}/execute", {})
    sandbox.run_jobs()
    assert sandbox.admin.request("GET", path)["status"] == "done"
    raised(Erased, sandbox.client.request, "GET", f"/records/{record['id']}")


def test_a_server_that_cannot_start_says_why(monkeypatch, tmp_path):
    monkeypatch.setenv("CASEKEEP_POSTGRES_BIN", str(tmp_path))
    with pytest.raises(SandboxError, match="holds no PostgreSQL"), SandboxProcess(COMMAND):
        pass
