"""What a case reads together has limits. They are made small here."""

import json

import pytest

from retention.rules import sizes

LARGE = "word " * 4000


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(sizes, "CASE_LIMIT", 30_000)
    monkeypatch.setattr(sizes, "READ_LIMIT", 50_000)


@pytest.mark.parametrize("filling", [[LARGE, LARGE], [[0] * 5000]], ids=["text", "many values"])
def test_a_full_case_refuses_large_work_and_goes_on_with_small(world, filling):
    case = world.open("0", "1", "refund", "note")
    for number, content in enumerate(filling):
        case.propose(str(number), subject=str(number), arguments={"note": content})
    assert "8 KiB" in case.propose("refund", 413, arguments={"note": LARGE})["detail"]
    case.leased("outcomes/note/complete", 413, result=LARGE)
    case.checkpoint(413, findings=[{"key": "long", "text": LARGE}])
    case.record(LARGE)
    assert case.sent("accepted")["status"] == "acknowledged"
    assert case.outcome("0")["proposal"]["arguments"] == {"note": filling[0]}


def test_evidence_is_shortened_and_never_turned_away(world):
    case = world.open()
    attempt = case.sent()
    for _ in range(2):
        world.verify(attempt, None, evidence=LARGE)
    reported = case.report(attempt, "accepted", receipt={"id": "re_1", "body": LARGE}, correlation_id="req-1")
    assert (reported["status"], reported["correlation_id"]) == ("acknowledged", "req-1")
    assert reported["receipt"] == {"id": "re_1", "…": sizes.SHORTENED}
    assert [each["evidence"] for each in reported["verifications"]] == [LARGE, LARGE]


def test_a_list_leaves_out_its_largest_records_which_are_whole_alone_and_in_an_export(world):
    case = world.open()
    for data in (LARGE, LARGE, LARGE * 4, LARGE, "short"):
        case.checkpoint(data=data)
    listed = {each["number"]: each["withheld"] for each in world.agent.get(f"{case.path}/checkpoints")["results"]}
    assert listed == {1: None, 2: None, 3: "too_large", 4: None, 5: None}
    assert world.agent.get(f"{case.path}/checkpoints/3")["data"] == LARGE * 4
    bodies = [
        each["body"] for each in world.agent.get(f"{case.path}/export")["records"] if each["kind"] == "checkpoint"
    ]
    assert sum(len(json.loads(body)["data"]) for body in bodies) == 7 * len(LARGE) + 5
