"""The README's lines and the example workers, run as they are written."""

import json
import os
import re
import subprocess
import sys

import pytest
from uv import find_uv_bin

from cases.models import Proposal
from tests.packaging.conftest import run
from tests.support.instance import CHECKOUT, TIMEOUT_SECONDS, eventually

EXAMPLES = CHECKOUT / "client/examples"
OWN_FUNCTION = """
def issue_refund(order, amount):
    print("Paying", amount)
    return {"refund": 1}
"""


@pytest.fixture
def as_agent(world, live_server, tmp_path):
    env = {"PATH": os.environ["PATH"], "CASEKEEP_URL": live_server.url, "CASEKEEP_TOKEN": world.agent.token}
    return {"env": env, "cwd": tmp_path}


def approve_less(world):
    eventually(Proposal.objects.exists, "a proposal")
    world.approve({"id": Proposal.objects.get().pk, "revision": 1}, amount="25.00")


def test_the_readmes_lines_guard_a_function_with_only_the_client_installed(world, as_agent, tmp_path):
    python = tmp_path / "alone/bin/python"
    run(find_uv_bin(), "venv", "--python", sys.executable, tmp_path / "alone")
    run(find_uv_bin(), "pip", "install", "--python", python, "--constraint=constraints.txt", "./client", cwd=CHECKOUT)
    installed = {path.name for path in tmp_path.glob("alone/lib/*/site-packages/*")}
    assert "httpx" in installed
    assert installed.isdisjoint({"django", "casekeep", "langgraph", "pydantic"})
    assert list(tmp_path.glob("alone/lib/*/site-packages/casekeep_client/py.typed"))

    lines = re.search(r"<!-- guard -->\n```python\n(.*?)```", (CHECKOUT / "README.md").read_text(), re.DOTALL)[1]
    assert len(lines.splitlines()) == 5
    assert lines in (CHECKOUT / "client/README.md").read_text()
    command = [python, "-c", OWN_FUNCTION + lines]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **as_agent) as worker:
        try:
            approve_less(world)
            assert worker.communicate(timeout=TIMEOUT_SECONDS)[0] == "Paying 25.00\n{'refund': 1}\n"
        finally:
            worker.kill()
    assert run(*command, **as_agent).stdout == "{'refund': 1}\n"


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ([sys.executable, EXAMPLES / "refund.py"], ["awaits approval", "25.00 USD just now", "25.00 USD earlier"]),
        (["sh", EXAMPLES / "refund.sh"], ["Proposed", "25.00 USD: succeeded", "25.00 USD earlier"]),
    ],
    ids=["python", "curl"],
)
def test_an_example_pays_once_however_often_it_runs(world, as_agent, tmp_path, command, said):
    as_agent["env"]["PYTHONPATH"] = str(CHECKOUT / "client")
    assert said[0] in run(*command, **as_agent).stdout
    approve_less(world)
    for words in said[1:]:
        assert words in run(*command, **as_agent).stdout
    assert json.loads((tmp_path / "refunds.jsonl").read_text())["amount"] == "25.00"
