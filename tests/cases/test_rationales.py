"""A rationale is the agent's claim: governed content, and no part of the effect."""

import pytest

from cases.models import Revision


@pytest.mark.parametrize("mode", ["enforce", "observe"])
def test_a_policy_can_demand_one(world, mode):
    world.policy(mode=mode, default={"needs_rationale": True})
    case = world.open()
    assert list(case.propose("refund", 400)["errors"]) == ["rationale"]
    assert case.propose(rationale="The lamp came broken.")["rationale"] == "The lamp came broken."


def test_rewording_it_keeps_the_approval_and_hides_no_repeat(world):
    case = world.open()
    case.approved(rationale="It came broken.")
    again = case.propose("refund", 200, rationale="It was damaged.")
    assert (again["revision"], again["status"], again["rationale"]) == (1, "approved", "It came broken.")
    permission = case.dispatch(again)
    assert "broken" not in str(permission)
    world.verify(case.report(permission, "accepted"), True)
    assert world.open().propose(rationale="Something else.")["repeats"]


def test_a_new_one_answers_a_request_for_changes(world):
    case = world.open()
    first = case.propose(rationale="Asked for.")
    world.reviewer.post(f"/proposals/{first['id']}/request-changes", revision=1, reason="Say why.")
    second = case.propose(rationale="The photo shows a crack.")
    assert (second["revision"], second["status"]) == (2, "pending")


def test_it_outlasts_a_lowering(world):
    case = world.open()
    world.approve(case.propose(rationale="It came broken."), amount="15.00")
    assert case.outcome()["proposal"]["rationale"] == "It came broken."


def test_it_is_erased_even_while_its_effect_is_unknown(world):
    case = world.open(subjects=["email:pat@example.com"])
    case.sent("no_response", rationale="Pat is in hospital.")
    world.request("erasure", "email:pat@example.com")
    world.run("propagation")
    proposal = case.read(world.reviewer)["outcomes"][0]["proposal"]
    assert proposal["rationale"] is None
    assert Revision.objects.get().rationale.body is None
