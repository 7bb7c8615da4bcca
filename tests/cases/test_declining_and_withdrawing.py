"""A decline stops one proposal and nothing else. A withdrawal takes one back, and clears nobody's "no"."""

import pytest
from django.urls import reverse

from cases.actions import todos
from cases.models import Todo


def withdraw(case, proposal, expect=200, **fields):
    return case.worker.post(f"/proposals/{proposal['id']}/withdraw", expect, **{"lease": case.lease} | fields)


def waiting():
    todos.catch_up()
    return Todo.objects.count()


@pytest.mark.parametrize("policy", [{}, {"mode": "observe"}, {"default": {"approvals": 0}}], ids=str)
def test_a_decline_holds_until_something_else_is_proposed_and_approved(world, policy):
    world.policy(**policy)
    case = world.open()
    proposal = case.approved()
    declined = world.decline(proposal)
    assert (declined["declined"]["reason"], declined["approvals"][0]["status"]) == ("Not this one.", "ended")
    assert withdraw(case, proposal)["status"] == case.propose("refund", 200)["status"] == "declined"
    assert case.dispatch(proposal, 409).blockers == {"declined"}
    assert (case.read()["verdict"], case.outcome()["next"], waiting()) == ("escalate", "blocked", 0)

    smaller = case.propose(amount="20.00")
    assert (smaller["status"], smaller["declined"], waiting()) == ("pending", None, 1)
    world.approve(smaller)
    case.dispatch(smaller)


def test_a_decline_stops_no_other_proposal_for_the_same_subject(world):
    case, other = world.open("refund", "again"), world.open()
    earlier = other.approved()
    world.decline(case.propose())
    assert case.approved("again")["status"] == "pending"
    assert case.outcome("again")["next"] == "dispatch"
    other.dispatch(earlier)


def test_a_decline_is_overruled_only_on_purpose(world):
    case, colleague = world.open(), world.add_person()
    proposal = case.propose()
    world.decline(proposal)
    assert world.approve(proposal, 409, by=colleague).blockers == {"declined"}
    assert world.approve(proposal, 409, by=colleague, amount="1.00").blockers == {"declined"}
    world.approve(proposal, by=colleague, overrule_decline=True)
    case.dispatch(proposal)


def test_only_a_reviewer_declines_and_only_the_unsent_revision_that_they_saw(world):
    case = world.open()
    first, second = case.propose(), case.approved(amount="20.00")
    assert world.decline(first, 409)["code"] == "stale_revision"
    world.agent.post(f"/proposals/{first['id']}/decline", 403, revision=2, reason="No.")
    case.dispatch(second)
    assert world.decline(second, 409).blockers == withdraw(case, second, 409).blockers == {"effect_in_flight"}


def test_a_withdrawn_proposal_leaves_the_inbox_and_can_be_neither_approved_nor_sent(world):
    case = world.open()
    proposal = case.propose()
    assert (world.reviewer.get(case.path)["verdict"], waiting()) == ("wait", 1)
    assert withdraw(case, proposal, 409, lease="another").blockers == {"lease_lost"}
    assert withdraw(case, proposal, reason="The customer kept it.")["status"] == "withdrawn"
    withdraw(case, proposal)
    assert (case.read()["verdict"], case.outcome()["next"], waiting()) == ("continue", "propose", 0)
    assert case.events().count("proposal.withdrawn") == 1
    assert world.approve(proposal, 409).blockers == case.dispatch(proposal, 409).blockers == {"withdrawn"}
    case.worker.post(f"{case.path}/close", disposition="Not needed.")


def test_a_withdrawal_ends_its_approvals(world):
    case = world.open()
    assert withdraw(case, case.approved())["approvals"][0]["status"] == "ended"
    again = case.propose("refund", 201)
    assert (again["revision"], again["status"]) == (2, "pending")


def test_withdrawing_escapes_neither_a_refusal_nor_the_limit_on_retries(world):
    world.policy(default={"approvals": 0, "retries": 0})
    case = world.open("refund", "other")
    withdraw(case, case.propose())
    proposal = case.propose()
    case.report(case.dispatch(proposal), "rejected")
    withdraw(case, proposal)
    assert case.propose()["status"] == "pending"

    refused = case.propose("other", subject="order-2")
    world.refuse(refused)
    withdraw(case, refused)
    assert case.propose("other", subject="order-2")["status"] == "refused"


@pytest.mark.parametrize("answer", [lambda case, proposal: case.world.decline(proposal), withdraw])
def test_the_brief_and_the_pages_say_what_became_of_it(world, client, answer):
    case = world.open()
    proposal = answer(case, case.propose())
    assert f"was {proposal['status']}" in case.worker.get(f"{case.path}/brief")["text"]
    client.force_login(world.reviewer.actor)
    for page in (reverse("case", args=[case.id]), reverse("review-proposal", args=[proposal["id"]])):
        assert proposal["status"] in client.get(page).text.lower()
