"""The TypeScript client's own tests, in `client-ts/test`, against a real server."""

import os
import re
import subprocess
from functools import partial

from django.db import connections

from casekeep_client import amounts
from tests.reconciliation.payments import Payments, run_job
from tests.support.typescript import PACKAGE, compiled


def run_jobs(world, heard):
    world.run("inbox")
    run_job()
    connections.close_all()
    return 200, {}


def test_the_typescript_client(world, live_server, stub):
    world.policy("reviewed", default={"editable": ["note"]})
    world.policy("unreviewed", actions={"refund": {"approvals": 0}})
    payments = Payments(world, stub, "broker").connect(brokered=True, send_on_approval=True)
    environment = os.environ | {
        "CASEKEEP_URL": live_server.url,
        "CASEKEEP_TOKEN": world.agent.token,
        "SUBSTITUTE_TOKEN": world.substitute.token,
        "REVIEWER_TOKEN": world.reviewer.token,
        "RUN_JOBS_URL": stub(partial(run_jobs, world)).url,
    }

    command = ["node", "--test-reporter=tap", compiled("all")]
    ran = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)

    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert len(payments.records) == 2


def test_both_clients_know_the_same_minor_units():
    table = re.findall(r'^  (\d): "([A-Z ]+)",$', (PACKAGE / "src/amounts.ts").read_text(), re.MULTILINE)
    assert {code: int(decimals) for decimals, codes in table for code in codes.split()} == amounts._DECIMALS
