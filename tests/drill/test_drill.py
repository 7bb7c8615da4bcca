from tests.drill.destination import FATES
from tests.drill.judge import Claim, judge
from tests.drill.run import Drill, Plan
from tests.support.ledger import running_ledger


def test_effects_settle_truly_through_every_fault(instance, tmp_path):
    with running_ledger(tmp_path / "ledger.sqlite", "tests.drill.destination") as ledger:
        figures = Drill(instance, ledger, Plan(effects=24, seed=1, settle_seconds=6, faulty_sends=1)).run()

    assert not any(figures["wrongs"].values()), figures
    assert figures["run"]["ledger_entries"] == 24
    assert figures["faults"].keys() == {*FATES, "sender_killed", "worker_kills", "redis_flushes", "callbacks_taken"}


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
