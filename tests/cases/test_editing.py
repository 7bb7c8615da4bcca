"""A reviewer's edit is what the worker gets, and never lets one person both write and approve an effect."""

import pytest

from cases.actions import todos
from cases.models import Approval, Revision, Todo
from cases.rules.edits import needs_colleague
from tests.support.world import REFUND

ASKED = {"note": "Broken", "account": "pat"}
REWORDED = ASKED | {"note": "Cracked shade"}
REDIRECTED = ASKED | {"account": "sam"}


@pytest.fixture
def case(world):
    world.policy(actions={"refund": {"editable": ["note"]}})
    return world.open(subjects=["email:pat@example.com"])


def latest(case):
    return case.outcome()["proposal"]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (ASKED, REWORDED, False),
        (ASKED, {"account": "pat"}, False),
        ({"account": "pat"}, ASKED, False),
        (ASKED, REDIRECTED, True),
        (ASKED, {"note": "Broken"}, True),
        (ASKED, REWORDED | {"cc": None}, True),
        (ASKED, ASKED | {"Note": "Other"}, True),
        ({"urgent": 1}, {"urgent": True}, True),
        ({"to": {"note": "a"}}, {"to": {"note": "b"}}, True),
        (["a"], ["b"], True),
        ({"note": "a"}, "note", True),
    ],
)
def test_only_the_named_top_level_arguments_are_editable(before, after, expected):
    assert needs_colleague(before, after, ["note"]) is expected


def test_an_editable_argument_is_approved_and_sent_even_if_the_original_is_proposed_again(world, case):
    approval = world.approve(case.propose(arguments=ASKED), arguments=REWORDED)
    assert (approval["revision"], approval["status"]) == (2, "valid")
    again = case.propose("refund", 200, arguments=ASKED)
    assert (again["revision"], again["status"], again["edited_by"], again["by"]) == (2, "approved", "reviewer", "agent")
    assert case.dispatch(again)["arguments"] == REWORDED


def test_unchanged_arguments_make_no_revision(world, case):
    assert world.approve(case.propose(arguments=ASKED), arguments=dict(reversed(ASKED.items())))["revision"] == 1


def test_any_other_edit_needs_a_colleague(world, case):
    proposal = case.propose(arguments=ASKED)
    reply = world.approve(proposal, arguments=REDIRECTED)
    assert (reply["revision"], reply["status"]) == (2, "needs_colleague")
    assert not Approval.objects.exists()
    assert case.dispatch(proposal, 409).blockers == {"approval_pending"}
    # Neither by a second step, by an editable edit on top, by putting it back, nor in bulk.
    for more in ({}, {"arguments": REDIRECTED | {"note": "Fine"}}, {"arguments": ASKED}, {"amount": "1.00"}):
        assert world.approve(latest(case), 403, **more)["code"] == "not_independent"
    bulk = world.reviewer.post("/proposals/decide", decision="approve", items=[{"id": proposal["id"], "revision": 2}])
    assert bulk["results"][0]["code"] == "not_independent"
    world.approve(latest(case), by=world.add_person())
    assert case.dispatch(proposal)["arguments"] == REDIRECTED


def test_an_editable_edit_does_not_cover_a_second_one(world, case):
    world.approve(case.propose(arguments=ASKED), arguments=REWORDED)
    assert world.approve(latest(case), arguments=REWORDED | {"account": "sam"})["status"] == "needs_colleague"
    assert case.propose("refund", 200, arguments=ASKED)["status"] == "pending"


def test_an_editor_stays_an_author_of_what_follows(world, case):
    world.approve(case.propose(arguments=ASKED), arguments=REDIRECTED)
    world.approve(case.propose("refund", 201, arguments=REDIRECTED | {"note": "As you said"}), 403)


def test_an_edit_waits_in_the_inbox_of_colleagues_only(world, case):
    colleague = world.add_person()
    world.approve(case.propose(arguments=ASKED), arguments=REDIRECTED)
    assert [len(each.get("/inbox")["results"]) for each in (world.reviewer, colleague)] == [0, 1]


def test_an_edit_that_nobody_else_can_approve_goes_to_the_administrators(world, case):
    world.approve(case.propose(arguments=ASKED), arguments=REDIRECTED)
    todos.catch_up()
    assert Todo.objects.filter(kind="setting").exists()


@pytest.mark.parametrize("mode", ["enforce", "observe"])
def test_an_edit_into_an_automatic_tier_still_needs_a_colleague(world, mode):
    world.policy(mode=mode, actions={"refund": {"tiers": [{"when": "arguments.account == 'sam'", "approvals": 0}]}})
    case = world.open()
    proposal = case.propose(arguments=ASKED)
    world.approve(proposal, arguments=REDIRECTED)
    assert case.dispatch(proposal, 409).blockers == {"approval_pending"}
    case.worker.post(f"/proposals/{proposal['id']}/withdraw", lease=case.lease)
    assert case.propose(arguments=REDIRECTED)["status"] == "pending"


def test_an_edit_is_one_approval_under_the_rule_that_it_meets(world):
    tiers = [{"when": "arguments.note != 'Broken' && agent == 'agent'", "approvals": 2}]
    world.policy(actions={"refund": {"editable": ["note"], "tiers": tiers}})
    case, colleague = world.open(), world.add_person()
    proposal = case.propose(arguments=ASKED)
    world.approve(proposal, by=colleague)
    world.approve(proposal, arguments=REWORDED)
    assert (latest(case)["approvals_needed"], len(latest(case)["approvals"])) == (2, 1)
    case.dispatch(proposal, 409)
    world.approve(latest(case), by=colleague)
    case.dispatch(proposal)


def test_an_edit_and_a_lowering_keep_each_other(world, case):
    proposal = case.propose(arguments=ASKED)
    world.approve(proposal, arguments=REWORDED, amount="15.00")
    assert case.propose("refund", 200, arguments=ASKED)["amount"] == "15.00"
    world.approve(latest(case), amount="40.00")
    sent = case.dispatch(case.propose("refund", 200, arguments=ASKED))
    assert (sent["amount"], sent["arguments"]) == ("40.00", REWORDED)


def test_a_lowering_does_not_approve_an_edit_that_needs_a_colleague(world, case):
    reply = world.approve(case.propose(arguments=ASKED), arguments=REDIRECTED, amount="15.00")
    assert (reply["status"], latest(case)["status"], latest(case)["amount"]) == ("needs_colleague", "pending", "15.00")
    world.approve(latest(case), 403)


def test_an_edit_that_cannot_be_lowered_changes_nothing(world, case):
    reply = world.approve(case.propose(arguments=ASKED), 400, arguments=ASKED | {"note": "$40.00"}, amount="15.00")
    assert ("amount" in reply["errors"], latest(case)["revision"]) == (True, 1)


def test_an_editable_argument_cannot_raise_the_amount(world):
    world.policy(actions={"refund": {"editable": ["amount"]}})
    proposal = world.open().propose(arguments={"amount": "40.00"})
    assert "arguments" in world.approve(proposal, 400, arguments={"amount": "4000.00"})["errors"]


def test_the_original_of_an_edited_effect_counts_as_a_repeat(world, case):
    proposal = case.propose(arguments=ASKED)
    world.approve(proposal, arguments=REWORDED)
    world.verify(case.report(case.dispatch(proposal), "accepted"), True)
    other = world.open()
    assert other.dispatch(other.approved(arguments=ASKED), 409).blockers == {"effect_done"}


def test_a_client_that_cannot_apply_an_edit_may_only_ask_for_the_edited_effect(world, case, client):
    world.approve(case.propose(arguments=ASKED), arguments=REWORDED, amount="15.00")
    headers = {"Authorization": f"Bearer {world.agent.token}", "User-Agent": "casekeep-client"}

    def propose(arguments):
        body = REFUND | {"outcome": "refund", "lease": case.lease, "arguments": arguments}
        return client.post(f"/api/v1{case.path}/proposals", body, "application/json", headers=headers).json()

    assert (propose(ASKED)["code"], propose(REWORDED)["status"]) == ("arguments_edited", "approved")


def test_an_edit_and_a_decline_are_erased_with_their_case(world, case):
    world.approve(case.propose(arguments=ASKED), arguments=REWORDED)
    world.decline(latest(case))
    world.request("erasure", "email:pat@example.com")
    world.run("propagation")
    edit = Revision.objects.get(number=2)
    assert (edit.record.body, edit.decline_reason.body) == (None, None)
