"""Many decisions at once obey every rule that one does."""

from uuid import uuid4

import pytest
from django.db import OperationalError

from cases.actions import bulk_decisions, decisions
from cases.models import Approval
from cases.rules.inputs import MAX_DECISIONS, BulkDecision


def shown(proposals):
    return [{"id": each["id"], "revision": each["revision"]} for each in proposals]


def decide(world, proposals, decision="approve", **fields):
    results = world.reviewer.post("/proposals/decide", 200, decision=decision, items=shown(proposals), **fields)
    assert [each["id"] for each in results["results"]] == [each["id"] for each in proposals]
    assert all(each["done"] == (each["code"] is None) for each in results["results"])
    return [each["code"] for each in results["results"]]


def test_of_fifty_with_three_changed_meanwhile_exactly_47_are_approved(world):
    keys = [f"refund-{number}" for number in range(10)]
    cases = [world.open(*keys) for _ in range(5)]
    proposals = [case.propose(key, subject=f"{case.id} {key}") for case in cases for key in keys]
    cases[0].propose(keys[0], amount="4000.00")
    cases[0].worker.post(f"/proposals/{proposals[1]['id']}/withdraw", lease=cases[0].lease)
    world.decline(proposals[2])
    assert decide(world, proposals) == ["stale_revision", "withdrawn", "declined", *[None] * 47]
    approved = Approval.objects.values_list("revision__proposal", flat=True)
    assert sorted(map(str, approved)) == sorted(each["id"] for each in proposals[3:])


def test_what_one_approval_may_not_do_many_may_not(world):
    world.policy(actions={"wipe": {"prohibited": True}, "wire": {"approvals": 2}})
    world.reviewer = world.add_person(workflows=["refunds"])
    case = world.open("refused", "wipe", "back", "revoked", "wire")
    refused, back, revoked = (case.propose(key, subject=key) for key in ("refused", "back", "revoked"))
    world.refuse(refused)
    world.reviewer.post(f"/proposals/{back['id']}/request-changes", revision=1, reason="Less.")
    world.reviewer.post(f"/proposals/{revoked['id']}/revoke", reason="Wait.")
    expected = [
        (refused, "refused"),
        (back, "changes_requested"),
        (revoked, "approval_revoked"),
        (case.propose("wipe", action="wipe"), "action_prohibited"),
        (world.open(by=world.reviewer).propose(), "not_independent"),
        (world.open(workflow="payroll").propose(), "not_found"),
        ({"id": str(uuid4()), "revision": 1}, "not_found"),
        (case.propose("wire", action="wire"), None),
    ]
    for _ in range(2):
        assert decide(world, [proposal for proposal, _ in expected]) == [code for _, code in expected]
    assert case.outcome("wire")["next"] == "await_approval"


def test_declining_many_gives_each_the_reason(world):
    cases = [world.open(), world.open()]
    assert decide(world, [case.propose() for case in cases], "decline", reason="Out of warranty.") == [None, None]
    assert {case.outcome()["proposal"]["declined"]["reason"] for case in cases} == {"Out of warranty."}


def test_a_bad_request_decides_nothing(world):
    items = shown([world.open().propose()])
    too_many = items + [{"id": str(uuid4()), "revision": 1} for _ in range(MAX_DECISIONS)]
    for field, decision, given in [
        ("reason", "decline", items),
        *(("items", "approve", each) for each in ([], items * 2, too_many)),
    ]:
        assert field in world.reviewer.post("/proposals/decide", 400, decision=decision, items=given)["errors"]
    world.agent.post("/proposals/decide", 403, decision="approve", items=items)
    assert not Approval.objects.exists()


def test_an_item_that_breaks_undoes_itself_and_no_other(world, monkeypatch):
    proposals, settle = [world.open().propose() for _ in range(2)], decisions._settle_review

    def break_the_second(review, approval):
        if str(review.proposal.pk) == proposals[1]["id"]:
            raise OperationalError
        settle(review, approval)

    monkeypatch.setattr(decisions, "_settle_review", break_the_second)
    with pytest.raises(OperationalError):
        bulk_decisions.decide_many(
            asked=BulkDecision(decision="approve", items=shown(proposals)), by=world.reviewer.actor
        )
    assert str(Approval.objects.get().revision.proposal_id) == proposals[0]["id"]
