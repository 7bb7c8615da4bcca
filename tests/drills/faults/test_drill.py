import pytest

from tests.drills.faults.destination import BEHAVIOURS
from tests.drills.faults.judge import Claim, judge
from tests.drills.faults.run import Drill, Plan
from tests.support.ledger import running_ledger

OTHER_FAULTS = {
    "sender_killed",
    "worker_kills",
    "redis_flushes",
    "callbacks_taken",
    "cached_answers",
    "enveloped_answers",
}


def test_effects_settle_truly_through_every_fault(instance, tmp_path):
    with running_ledger(tmp_path / "ledger.sqlite", "tests.drills.faults.destination") as ledger:
        figures = Drill(instance, ledger, Plan(effects=24, seed=1, settle_seconds=6, faulty_sends=1)).run()

    assert not any(figures["wrongs"].values()), figures
    assert figures["run"]["ledger_entries"] == 24
    assert figures["faults"].keys() == {*BEHAVIOURS, *OTHER_FAULTS}


def test_the_judge_sees_each_kind_of_wrong():
    def entry(key, at):
        return {"reference": key, "idempotency_key": key, "effect": {"received_at": at, "committed_at": at + 1}}

    claims = [
        Claim("twice", "disputed", "", 0, None),
        Claim("twice", "succeeded", "connector", 10, 15),
        Claim("early", "succeeded", "callback", 0, 1.5),
        Claim("lost", "failed", "person", 0, 5),
    ]
    entries = [entry("twice", 1), entry("twice", 11), entry("early", 1)]

    assert set(judge({"twice", "early", "lost"}, claims, entries).values()) == {1}


@pytest.mark.long
def test_observe_mode_lets_no_effect_happen_twice(instance, tmp_path):
    with running_ledger(tmp_path / "ledger.sqlite", "tests.drills.faults.destination") as ledger:
        plan = Plan(effects=24, seed=1, settle_seconds=6, faulty_sends=1, observe=True)
        figures = Drill(instance, ledger, plan).run()

    assert not any(figures["wrongs"].values()), figures
    assert figures["run"]["ledger_entries"] == 24
    assert figures["run"]["repeats_refused"]
