"""Workers die in the middle of their writes. Each accepted write still happens exactly once."""

import json
from collections import Counter
from itertools import pairwise

import httpx
import pytest

from tests.journeys.replay import KILL_POINTS, Replay, seeded_kills, writes_of
from tests.support.ledger import running_ledger

READS = ("get_", "list_", "search_", "find_", "read_", "think", "calculate")


@pytest.fixture
def ledger(tmp_path):
    with running_ledger(tmp_path / "ledger.sqlite") as running:
        yield running


def airline_writes(messages):
    for message, result in pairwise(messages):
        for call in message.get("tool_calls") or []:
            action, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
            if not action.startswith(READS):
                subject = arguments.get("reservation_id") or arguments.get("user_id") or "the conversation"
                yield action, subject, arguments, result["content"] if result["content"].startswith("Error") else None


def replay_and_compare(instance, ledger, runs, kills):
    replay = Replay(instance, ledger)
    cases = replay.play(runs, kills)

    writes, entries = {write.reference: write for run in runs.values() for write in run}, ledger.entries()
    accepted = [reference for reference, write in writes.items() if not write.rejection]
    assert Counter(entry["reference"] for entry in entries) == Counter(accepted)
    entry_for = {entry["reference"]: entry for entry in entries}
    for run, case in cases.items():
        assert case["status"] == "closed"
        outcomes = {outcome["key"]: outcome for outcome in case["outcomes"]}
        for write in runs[run]:
            outcome, entry = outcomes[write.key], entry_for.get(write.reference)
            attempt = outcome["attempt"]
            if entry:
                assert (outcome["status"], attempt["status"]) == ("done", "succeeded")
                assert (entry["effect"], entry["idempotency_key"]) == (write.effect, attempt["idempotency_key"])
            else:
                assert (outcome["status"], attempt["status"], attempt["error"]) == ("open", "failed", write.rejection)

    assert not replay.kills_left
    assert replay.reconciled == {
        reference: "failed" if point == "before_send" or writes[reference].rejection else "succeeded"
        for reference, point in kills
    }
    assert instance.sql("SELECT count(*) FROM cases_attempt WHERE status = 'succeeded'") == [(len(entries),)]
    assert instance.sql("SELECT sum(duplicates_prevented) FROM cases_case") == [(len(kills),)]
    instance.run("verify")


def test_the_ledger_ignores_idempotency_keys_and_outlives_its_process(tmp_path):
    with running_ledger(tmp_path / "ledger.sqlite") as ledger:
        for _ in range(2):
            httpx.post(f"{ledger.url}/effects", json={}, headers={"Idempotency-Key": "same"}, trust_env=False)
    with running_ledger(tmp_path / "ledger.sqlite") as ledger:
        assert [entry["idempotency_key"] for entry in ledger.entries()] == ["same", "same"]


@pytest.mark.long
def test_made_up_writes_survive_a_kill_at_every_point(instance, ledger):
    book = ("book", "traveller-1", {"flight": "XX100", "seats": 2}, None)
    calls = [("book", "traveller-1", {"flight": "XX999"}, "Error: no such flight"), book]
    calls += [("cancel", "booking-1", {"booking": "booking-1"}, None), book]
    runs = {point: writes_of(point, calls) for point in KILL_POINTS}
    kills = {(write.reference, point) for point in KILL_POINTS for write in (runs[point][0], runs[point][-1])}

    replay_and_compare(instance, ledger, runs, kills)


@pytest.mark.long
def test_a_real_agents_airline_writes_survive_killed_workers(corpus, instance, ledger):
    transcripts = json.loads((corpus / "tau-bench-airline.json").read_bytes())
    runs = {f"run-{n}": writes_of(f"run-{n}", airline_writes(each["traj"])) for n, each in enumerate(transcripts)}
    writes = [write for run in runs.values() for write in run]
    assert (len(writes), sum(bool(w.rejection) for w in writes), sum(w.repeat for w in writes)) == (298, 73, 1)

    replay_and_compare(instance, ledger, {name: run for name, run in runs.items() if run}, seeded_kills(writes, 60, 1))
