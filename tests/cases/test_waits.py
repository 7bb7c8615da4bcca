"""A case can wait for something outside, and escalates if it does not come."""

import pytest

from casekeep.dashboard.inbox.todos import BlockedCases
from cases.actions import todos, waits
from cases.models import Escalation
from core.db import clock


def wait_for(case, expect=201, /, description="The provider's update.", days=1, **fields):
    return case.leased("waits", expect, description=description, until=case.world.later(days=days), **fields)


def blocked_cases(world):
    todos.catch_up()
    return list(BlockedCases().for_person(world.reviewer.actor, clock.now()).values_list("code", flat=True))


def test_a_wait_stops_writes_but_not_reads_until_it_is_ended(world):
    world.policy(actions={"look": {"kind": "read"}})
    case = world.open("refund", "look")
    proposal, wait = case.approved(), wait_for(case)

    record = case.read()
    assert (record["verdict"], record["blockers"][0]["wait"]) == ("wait", wait["id"])
    assert case.dispatch(proposal, 409).blockers == {"waiting"}
    case.dispatch(case.propose("look", action="look"))

    ended = world.substitute.post(f"/waits/{wait['id']}/end", 200, note="It came.")
    assert (ended["ended_by"], ended["note"]) == ("substitute", "It came.")
    assert world.agent.post(f"/waits/{wait['id']}/end", 200, note="Again.") == ended
    assert case.read()["waits"] == [ended]
    case.dispatch(proposal)


def test_a_wait_for_one_outcome_leaves_the_others(world):
    case = world.open("refund", "other")
    wait_for(case, outcome="other")

    assert case.outcome("other")["next"] == "blocked"
    case.dispatch(case.approved())


def test_waiting_for_the_same_thing_again_moves_the_time(world):
    case = world.open()
    first, again = wait_for(case), wait_for(case, 200, days=2)

    assert again["id"] == first["id"] and again["until"] > first["until"]


@pytest.mark.parametrize(
    ("fields", "field"), [({"days": -1}, "until"), ({"days": 400}, "until"), ({"outcome": "x"}, "outcome")]
)
def test_a_bad_wait_names_its_field(world, fields, field):
    assert list(wait_for(world.open(), 400, **fields)["errors"]) == [field]


def test_open_waits_are_limited(world, monkeypatch):
    monkeypatch.setattr(waits, "MAX_OPEN_WAITS", 1)
    case = world.open()
    wait_for(case)

    assert "End one first" in wait_for(case, 400, description="Something else.")["detail"]


def test_only_the_lease_holder_starts_a_wait_and_only_the_entitled_end_it(world):
    case = world.open()
    wait = wait_for(case)
    case.lease = "an old one"

    assert wait_for(case, 409).blockers == {"lease_lost"}
    world.add_agent(workflows=["other"]).post(f"/waits/{wait['id']}/end", 404)


@pytest.mark.parametrize("scope", [{}, {"outcome": "refund"}])
def test_a_waiting_case_is_not_abandoned_and_escalates_when_its_time_passes(world, scope):
    def abandoned():
        return world.manager.get("/metrics")["metrics"]["abandoned_cases"]["count"]

    case = world.open()
    wait = wait_for(case, days=20, **scope)
    world.wait(days=19)
    world.run("escalation")
    assert (abandoned(), blocked_cases(world), Escalation.objects.count()) == (0, [], 0)

    world.wait(days=2)
    record = case.read()
    assert (record["verdict"], record.blockers, record["waits"][0]["overdue"]) == ("escalate", {"wait_overdue"}, True)
    assert (abandoned(), blocked_cases(world)) == (1, ["wait_overdue"])

    world.reviewer.post(f"/waits/{wait['id']}/end")
    assert (case.read()["verdict"], blocked_cases(world)) == ("continue", [])


def test_ending_a_case_ends_its_waits(world):
    case = world.open()
    wait_for(case)
    world.agent.post(f"{case.path}/close", disposition="Not needed.")

    assert world.reviewer.post(f"{case.path}/reopen", reason="It is.").blockers == set()


def test_what_a_wait_says_is_erased_with_its_subject(world):
    case = world.open(subjects=["email:pat@example.com"])
    ended, still_open = wait_for(case, description="Pat's bank."), wait_for(case, description="Pat's reply.")
    world.agent.post(f"/waits/{ended['id']}/end", note="Pat's bank answered.")
    world.request("erasure", "email:pat@example.com")
    world.run("propagation")
    world.reviewer.post(f"/waits/{still_open['id']}/end", note="Pat has gone.")

    assert [(each["description"], each["note"]) for each in case.read()["waits"]] == [(None, None)] * 2


def test_only_a_person_ends_or_moves_a_persons_wait(world):
    case = world.open(resume=False)
    case.resume(world.reviewer)
    wait = wait_for(case)
    case.leased("pause")
    case.resume(world.agent)

    assert [each["cleared_by"] for each in case.read()["blockers"]] == ["a reviewer"]
    assert "/end" not in world.agent.get(f"{case.path}/brief")["text"]
    assert blocked_cases(world) == []
    assert "Ask a reviewer" in world.agent.post(f"/waits/{wait['id']}/end", 403)["detail"]
    wait_for(case, 403, days=2)
    assert case.read()["waits"] == [wait]

    world.reviewer.post(f"/waits/{wait['id']}/end")
    assert case.read()["verdict"] == "continue"
