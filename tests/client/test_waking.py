"""An agent that is not awake when a person decides."""

import json
import os
import subprocess
import sys

import httpx

from casekeep.integrations.subscriptions import actions
from casekeep_client import ApprovalPending
from cases.models import Proposal
from core.rules import signing
from tests.client.conftest import opened, raised
from tests.reconciliation.payments import Payments
from tests.reconciliation.test_sending_on_approval import sends
from tests.support.instance import CHECKOUT, eventually


def approve_less(world):
    world.approve({"id": Proposal.objects.get().pk, "revision": 1}, amount="25.00")


def test_the_sleeping_worker_pays_when_it_is_called_and_only_by_casekeep(world, live_server, tmp_path):
    secret, said = signing.new_secret(), tmp_path / "said"
    env = {"PATH": os.environ["PATH"], "PYTHONPATH": str(CHECKOUT / "client"), "PORT": "0", "WEBHOOK_SECRET": secret}
    env |= {"CASEKEEP_URL": live_server.url, "CASEKEEP_TOKEN": world.agent.token}
    case = world.open(workflow="returns", reference="order-1", resume=False, outcomes=[])
    command = [sys.executable, CHECKOUT / "client/examples/sleeping_worker.py"]
    with said.open("w") as output, subprocess.Popen(command, env=env, cwd=tmp_path, stdout=output) as worker:
        try:
            eventually(lambda: "Asleep" in said.read_text(), "the worker to propose")
            url = f"http://127.0.0.1:{said.read_text().split()[3].rstrip('.')}/"
            settings = actions.SubscriptionSettings(url=url, types=["case.ready"])
            actions.set_subscription(name="returns", settings=settings, secret=secret, by=world.admin.actor)
            approve_less(world)
            assert httpx.post(url, json={"data": {"case": case.id}}, trust_env=False).status_code == 401
            assert case.events().count("case.resumed") == 1
            world.run("inbox", "propagation")
            eventually(lambda: case.events().count("case.paused") == 2, "the worker to pay")
        finally:
            worker.kill()
    assert json.loads((tmp_path / "refunds.jsonl").read_text()) == {"order": "order-1", "amount": "25.00"}
    world.run("inbox")
    assert case.events().count("case.ready") == 1


def test_a_guard_that_comes_back_gets_what_was_sent_on_approval(world, casekeep, shop, stub):
    payments = Payments(world, stub, "shop").connect(brokered=True, send_on_approval=True)
    with opened(casekeep) as case:
        raised(ApprovalPending, shop.guarded(case), "order-1", "40.00")
    approve_less(world)
    assert sends(world, payments) == 1
    with opened(casekeep) as case:
        result = shop.guarded(case)("order-1", "40.00")
    assert (result.status, str(result.effect.amount), result.receipt) == ("succeeded", "25.00", {"id": 1})
    assert (shop.calls, sends(world, payments)) == ([], 1)
