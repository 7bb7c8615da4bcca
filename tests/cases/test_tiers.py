"""Tiers, as the gate applies them."""

from cases.models import Attempt
from tests.cases.test_requirements import TIERED, up_to


def test_a_small_refund_goes_by_itself_and_a_larger_one_says_which_tier_asked(world):
    world.policy(actions={"refund": TIERED})
    case = world.open("small", "large")
    assert case.dispatch(case.propose("small"))["would_block"] == []
    large = case.propose("large", subject="order-2", amount="400.00")
    [blocker] = case.dispatch(large, 409)["blockers"]
    assert large["because"] in blocker["message"]
    assert "Tier 2 of the rule for refund" in large["because"]
    world.approve(large)
    case.dispatch(large)
    assert list(Attempt.objects.order_by("amount").values_list("tier", flat=True)) == [1, 2]


def test_tightening_a_tier_reaches_only_the_proposals_that_it_moves(world):
    world.policy(actions={"refund": TIERED})
    case = world.open("a", "b", "c", "d")
    spared, moved = case.propose("a", subject="a", amount="10"), case.propose("b", subject="b", amount="40")
    kept, voided = case.approved("c", subject="c", amount="90"), case.approved("d", subject="d", amount="400")
    world.policy(actions={"refund": TIERED | {"tiers": [up_to(20, 0), up_to(100, 1)]}})
    case.dispatch(spared)
    case.dispatch(kept)
    for proposal in (moved, voided):
        assert case.dispatch(proposal, 409).blockers == {"policy_changed", "approval_pending"}


def test_a_lowered_amount_is_judged_under_the_tier_that_it_then_meets(world):
    world.policy(actions={"refund": TIERED})
    case = world.open()
    proposal = case.propose(amount="900.00")
    world.approve(proposal, amount="400.00")
    assert case.dispatch(proposal)["amount"] == "400.00"


def test_lowering_into_a_stricter_tier_counts_as_one_of_its_approvals(world):
    world.policy(default={"tiers": [{"when": "amount < 10", "approvals": 2}]})
    case = world.open()
    world.approve(case.propose(), amount="5.00")
    lowered = case.outcome()["proposal"]
    assert case.dispatch(lowered, 409).blockers == {"approval_pending"}
    world.approve(lowered, by=world.add_person())
    case.dispatch(lowered)


def test_doubt_needs_every_group_that_a_tier_could_have_asked_for(world):
    tiers = [{"when": "arguments.disputed", "approvals": 1, "group": "legal"}]
    world.policy(default={"group": "finance", "tiers": tiers})
    case = world.open()
    proposal = case.propose()
    world.approve(proposal, by=world.add_person(groups=["finance"]))
    assert case.dispatch(proposal, 409)["blockers"][0]["cleared_by"] == "a reviewer in the legal group"
    world.approve(proposal, by=world.add_person(groups=["legal"]))
    case.dispatch(proposal)


def test_a_condition_sees_the_proposer_and_the_destination_by_its_own_name(world):
    world.destination("payments")
    when = "agent == 'agent' && destination == 'payments' && environment == 'production' && subject == 'order-1'"
    world.policy(default={"approvals": 0, "tiers": [{"when": when, "approvals": 2}]})
    assert world.open().propose(destination="Payments")["approvals_needed"] == 2
    assert world.open(by=world.substitute).propose()["approvals_needed"] == 0
