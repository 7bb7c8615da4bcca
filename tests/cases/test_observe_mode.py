"""In observe mode a policy's approvals, limits, prohibitions and caps stop nothing, and all else holds."""

import pytest

from cases.models import Attempt

NO_MORE = {"per": "workflow", "window": "P1D", "count": 0}


@pytest.mark.parametrize(
    ("policy", "code"),
    [
        ({"default": {"approvals": 2, "group": "finance"}}, "approval_pending"),
        ({"default": {"approvals": 0, "prohibited": True}}, "action_prohibited"),
        ({"default": {"approvals": 0, "limit": {"amount": "5", "currency": "USD"}}}, "over_limit"),
        ({"default": {"approvals": 0}, "caps": [NO_MORE | {"then": "block"}]}, "over_cap"),
        ({"default": {"approvals": 0}, "caps": [NO_MORE | {"then": "approve"}]}, "approval_pending"),
    ],
)
def test_what_would_have_been_stopped_is_sent_and_recorded_and_never_called_approved(world, policy, code):
    world.policy(mode="observe", **policy)
    case = world.open("refund", "later")
    proposal, later = case.propose(), case.propose("later", subject="order-2")
    assert (proposal["status"], proposal["would_block"], case.outcome()["next"]) == ("observed", [code], "dispatch")
    permission = case.dispatch(proposal)
    assert (permission["may_send"], permission["would_block"]) == (True, [code])

    world.policy(**policy)
    assert case.dispatch(later, 409).blockers == {code}
    assert world.reviewer.get(f"/attempts/{permission['id']}")["would_block"] == [code]
    assert case.outcome()["proposal"]["would_block"] == [code]
    assert Attempt.objects.get().observed


def test_what_the_policy_allows_anyway_is_not_marked(world):
    world.policy(mode="observe", default={"approvals": 0})
    case = world.open()
    proposal = case.propose()
    assert (proposal["status"], case.dispatch(proposal)["would_block"]) == ("approved", [])


@pytest.mark.parametrize(
    ("limits", "code"),
    [
        ({"budget": {"amount": "5.00", "currency": "USD"}}, "over_limit"),
        ({"prohibited_actions": ["refund"]}, "action_prohibited"),
        ({"allowed_tools": ["note"]}, "action_prohibited"),
    ],
)
def test_the_cases_own_limits_hold(world, limits, code):
    world.policy(mode="observe", default={"prohibited": True})
    case = world.open()
    case.amend(**limits)
    assert case.dispatch(case.propose(), 409).blockers == {code}


def test_slots_and_repeats_hold(world):
    world.policy(mode="observe")
    first, second = world.open(), world.open()
    attempt = first.report(first.dispatch(first.propose()), "no_response")
    again = second.propose()
    assert second.dispatch(again, 409).blockers == {"effect_unknown"}
    world.verify(attempt, True)
    assert second.dispatch(again, 409).blockers == {"effect_done"}
    world.approve(again, allow_repeat=True)
    assert second.dispatch(again)["would_block"] == []


def test_every_no_from_a_person_holds(world):
    world.policy(mode="observe")
    case = world.open("refused", "revoked", "sent-back")
    refused, revoked, sent_back = (case.propose(key, subject=key) for key in ("refused", "revoked", "sent-back"))
    world.refuse(refused)
    world.reviewer.post(f"/proposals/{revoked['id']}/revoke", reason="Not yet.")
    world.reviewer.post(f"/proposals/{sent_back['id']}/request-changes", revision=1, reason="Less.")
    elsewhere = world.open()
    assert elsewhere.dispatch(elsewhere.propose(subject="refused"), 409).blockers == {"refused"}
    assert case.dispatch(revoked, 409).blockers == {"approval_revoked"}
    edited = case.propose("sent-back", subject="sent-back", amount="39.00")
    assert case.dispatch(edited, 409).blockers == {"approval_pending"}


def test_what_was_waiting_goes_on_waiting_however_it_is_edited(world):
    case = world.open()
    proposal = case.propose()
    world.policy(mode="observe")
    assert case.dispatch(proposal, 409).blockers == {"approval_pending"}
    for amount in ("41.00", "42.00"):
        proposal = case.propose(amount=amount)
        assert case.dispatch(proposal, 409).blockers == {"approval_pending"}
    world.approve(proposal)
    assert case.dispatch(proposal)["would_block"] == []


@pytest.mark.parametrize("tightened", [{"default": {"approvals": 1}}, {"caps": [NO_MORE | {"then": "approve"}]}])
def test_what_a_tightening_put_before_a_person_goes_on_waiting(world, tightened):
    policy = {"default": {"approvals": 0}}
    world.policy(**policy)
    case = world.open()
    proposal = case.propose()
    world.policy(**policy | tightened)
    world.policy(mode="observe", **policy | tightened)
    assert "approval_pending" in case.dispatch(proposal, 409).blockers


def test_what_was_automatic_does_not_start_to_wait(world):
    world.policy(default={"approvals": 0})
    case = world.open()
    proposal = case.propose()
    world.policy(mode="observe")
    assert case.dispatch(proposal)["would_block"] == ["policy_changed", "approval_pending"]
