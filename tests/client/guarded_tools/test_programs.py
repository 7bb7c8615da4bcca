"""The example as it is written, and the comparison with its killed workers."""

import json
import runpy
import sys

import pytest

from benchmarks.duplicates.trials import CASEKEEP, Comparison, Row
from cases.models import Proposal
from tests.packaging.conftest import run
from tests.support.instance import CHECKOUT
from tests.support.ledger import running_ledger


def test_the_example_waits_for_a_reviewer_and_pays_once(world, live_server, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("CASEKEEP_URL", live_server.url)
    monkeypatch.setenv("CASEKEEP_TOKEN", world.agent.token)
    monkeypatch.chdir(tmp_path)

    def example():
        runpy.run_path(str(CHECKOUT / "client/examples/langgraph_agent.py"))
        return capsys.readouterr().out

    assert "Waiting for approval" in example()
    world.approve({"id": Proposal.objects.get().pk, "revision": 1})
    assert "40.00" in example()
    assert "40.00" in example()
    assert json.loads((tmp_path / "refunds.jsonl").read_text())["amount"] == "40.00"


def test_a_graph_killed_after_the_commit_repeats_nothing_and_finishes(world, live_server, tmp_path):
    with running_ledger(tmp_path / "ledger.sqlite", "benchmarks.duplicates.destination") as ledger:
        tokens = {"agent_token": world.agent.token, "admin_token": world.admin.token}
        row = Comparison(ledger, peer_database="", url=live_server.url, **tokens).measure(CASEKEEP, trials=1)
    assert row == Row(CASEKEEP.name, False, trials=1, finished=1, entries=1, duplicates=0)


@pytest.mark.long
def test_the_peers_repeat_an_effect_unless_the_destination_honours_their_keys():
    compared = run(sys.executable, "-m", "benchmarks.duplicates", "--trials=1", "--json", cwd=CHECKOUT)
    rows = json.loads(compared.stdout)["rows"]
    assert [(row["finished"], row["duplicates"]) for row in rows] == [(1, 1), (1, 1), (1, 0), (1, 0), (1, 0)]
