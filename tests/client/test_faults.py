"""The guard, when the network, the clock or the process fails."""

import asyncio
import signal
import subprocess
import sys

import httpx
import pytest

from casekeep_client import Failed, OutcomeUnknown, Unavailable, sending
from tests.client.conftest import STEP_BY_STEP, lose_reply, lose_request, opened, raised
from tests.support.instance import CHECKOUT
from tests.support.ledger import running_ledger

pytestmark = pytest.mark.usefixtures("unreviewed")
on_both_routes = pytest.mark.parametrize("options", [{}, STEP_BY_STEP], ids=["one request", "step by step"])

KILLED_WORKER = """
import os, signal, sys, httpx
from casekeep_client import Client

def refund(order, amount, idempotency_key):
    effect = {"reference": order, "subject": order, "amount": amount}
    httpx.post(sys.argv[3] + "/effects", json=effect, headers={"Idempotency-Key": idempotency_key})
    os.kill(os.getpid(), signal.SIGKILL)

with Client(*sys.argv[1:3]).case("refunds", reference="ticket-1", objective="Refund a broken lamp.") as case:
    case.guard(refund, destination="shop", subject="order", currency="USD")("order-1", "40.00")
"""


def reports(network):
    return [heard.body["result"] for heard in network.stub.heard if heard.path.endswith("/report")]


def test_a_worker_killed_after_the_destination_commits_is_not_repeated(casekeep, world, live_server, tmp_path):
    def refund(order, amount):
        httpx.post(f"{ledger.url}/effects", json={"reference": order})

    def find(effect):
        return ledger.entries(reference=effect.subject)[0]["effect"]

    with running_ledger(tmp_path / "ledger") as ledger:
        command = [sys.executable, "-c", KILLED_WORKER, live_server.url, world.agent.token, ledger.url]
        assert subprocess.run(command, cwd=CHECKOUT / "client", check=False).returncode == -signal.SIGKILL
        with opened(casekeep) as case:
            how = {"destination": "shop", "subject": "order", "currency": "USD"}
            assert raised(OutcomeUnknown, case.guard(refund, **how), "order-1", 40).attempt_status == "in_flight"
            assert case.guard(refund, readback=find, **how)("order-1", 40).verified
        assert len(ledger.entries()) == 1


@on_both_routes
def test_a_permission_that_is_lost_or_late_is_handed_back(network, shop, monkeypatch, options):
    clock = [0]
    monkeypatch.setattr(sending, "_clocks", lambda: (clock[0], 0))

    def slowly(deliver):
        clock[0] += 61
        return deliver()

    with opened(network.client) as case:
        network.on("/dispatch", lose_reply)
        assert shop.guarded(case, **options)("order-1", 40).called
        assert reports(network) == ["not_sent", "accepted"]

        network.on("/dispatch", slowly, times=3)
        raised(Failed, shop.guarded(case, outcome="late", **options), "order-2", 40)
        assert case.read().outcomes["late"].attempt.status == "failed"
    assert len(shop.calls) == 1


@on_both_routes
def test_nothing_starts_while_casekeep_is_unreachable(network, shop, options):
    with opened(network.client) as case:
        for fault in (lose_request, lose_reply):
            network.on("/dispatch", fault, times=2)
            raised(Unavailable, shop.guarded(case, **options), "order-1", 40)
        assert shop.calls == []
        assert shop.guarded(case, **options)("order-1", 40).called
    assert reports(network) == ["not_sent", "accepted"]


def test_a_result_outlives_an_outage_after_the_send(network, shop):
    network.on("/report", lose_request, times=4)
    with opened(network.client) as case:
        result = shop.guarded(case)("order-1", 40)
    assert (result.status, result.value) == ("unreported", {"id": 1})
    del case
    with opened(network.client) as case:
        again = shop.guarded(case)("order-1", 40)
    assert (again.status, again.receipt, len(shop.calls)) == ("acknowledged", {"id": 1}, 1)


def test_an_interruption_leaves_the_effect_unknown_and_the_case_paused(casekeep, world, shop):
    shop.fail_with(KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt), opened(casekeep) as case:
        shop.guarded(case)("order-1", 40)

    async def refund(order):
        asyncio.current_task().cancel()
        await asyncio.Event().wait()

    async def worker():
        async with opened(casekeep.aio) as case:
            await case.guard(refund, destination="shop", subject="order", outcome="cancelled")("order-2")

    raised(asyncio.CancelledError, asyncio.run, worker())
    record = world.agent.get(f"/cases/{case.id}")
    attempts = [(each["attempt"]["status"], each["attempt"]["error"]) for each in record["outcomes"]]
    assert attempts == [("unknown", "KeyboardInterrupt"), ("unknown", "CancelledError")]
    assert record["lease_holder"] is None


def test_no_secret_is_sent_and_no_receipt_is_too_odd_to_report(network):
    odd = {"at": float("nan"), "raw": b"\xff", 3: "\ud800", "object": object}

    def refund(order, connection, api_key="made-up-key-1"):
        if order == "order-2":
            raise OSError(f"No answer from {connection} for {api_key}")
        return odd | {"echo": api_key}

    with opened(network.client) as case:
        how = {"destination": "shop", "subject": "order", "hidden": ["connection"]}
        result = case.guard(refund, **how)("order-1", "made-up-address")
        raised(OutcomeUnknown, case.guard(refund, outcome="second", **how), "order-2", "made-up-address")
    assert (result.status, result.value["echo"], result.receipt["echo"]) == (
        "acknowledged",
        "made-up-key-1",
        "[hidden]",
    )
    assert "made-up" not in str([heard.body for heard in network.stub.heard])
