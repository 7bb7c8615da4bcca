"""Rationales and observe mode, through the client."""

import pytest

from casekeep_client import ApprovalPending, Invalid
from tests.client.conftest import opened, raised


def refund(order, amount, cause="late"):
    return {"id": order}


def guard(case, **options):
    return case.guard(refund, destination="payments", subject="order", currency="USD", **options)


@pytest.mark.parametrize("rationale", ["It was late.", lambda effect: f"It was {effect.arguments['cause']}."])
def test_a_guard_gives_the_rationale_that_a_rule_needs(casekeep, world, rationale):
    world.policy(actions={"refund": {"needs_rationale": True}})
    with opened(casekeep) as case:
        assert "rationale" in raised(Invalid, guard(case), "order-1", 40).errors
        raised(TypeError, guard, case, rationale=1)
        pending = raised(ApprovalPending, guard(case, rationale=rationale), "order-1", 40)
    assert world.reviewer.get(f"/proposals/{pending.proposal.id}")["rationale"] == "It was late."


def test_under_observe_a_guard_sends_once_and_says_what_would_have_stopped_it(casekeep, world):
    world.policy(mode="observe")
    with opened(casekeep) as case:
        first, second = guard(case)("order-1", 40), guard(case)("order-1", 40)
    assert (first.called, second.called) == (True, False)
    assert first.would_block == second.would_block == ["approval_pending"]
