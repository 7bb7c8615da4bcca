"""Work by hand and refusals reach the proposals of other cases."""

from uuid import UUID

import pytest

from cases.models import Case, Revision
from cases.queries.outcome_history import cases_affected_by
from tests.cases.test_manual_fallback import by_hand


@pytest.mark.parametrize("typed", [{"destination": "Payments"}, {"arguments": None}, {"amount": "39.50"}])
def test_work_by_hand_blocks_its_whole_slot_unless_a_repeat_is_meant(world, typed):
    arguments = {"reason": "Broken lamp"}
    world.verify(by_hand(world, world.open(), **{"arguments": arguments} | typed), True)
    other = world.open()
    proposal = other.approved(arguments=arguments)
    assert other.dispatch(proposal, 409).blockers == {"effect_done"}
    world.approve(proposal, allow_repeat=True)
    other.dispatch(proposal)


def test_work_by_hand_blocks_no_other_subject_and_nothing_after_the_repeat_window(world):
    world.verify(by_hand(world, world.open()), True)
    assert world.open().sent(subject="order-2")["may_send"]
    world.wait(days=7, seconds=1)
    assert world.open().sent()["may_send"]


def test_work_by_hand_after_another_write_in_its_slot_is_flagged(world):
    world.verify(world.open().sent("accepted", arguments={"reason": "Broken lamp"}), True)
    assert by_hand(world, world.open(), amount="39.50")["possible_duplicate"]


def test_a_refusal_blocks_what_another_case_already_had_approved_until_it_is_lifted(world):
    earlier = world.open()
    proposal = earlier.approved(subject="Order-1", destination="bank")
    refusal = world.refuse(world.open().propose())
    assert earlier.dispatch(proposal, 409).blockers == {"refused"}
    assert earlier.outcome()["proposal"]["status"] == "refused"
    world.reviewer.post(f"/refusals/{refusal['id']}/lift", reason="Cleared.")
    earlier.dispatch(proposal)


def test_a_refusal_lists_what_it_came_too_late_for_in_the_cases_that_its_reviewer_may_open(world):
    seen = world.open().sent()
    world.open(workflow="payroll").sent(destination="bank")
    proposal, reviewer = world.open().propose(), world.add_person(workflows=["refunds"])
    refusal = reviewer.post(f"/proposals/{proposal['id']}/refuse", revision=1, reason="Not owed.")
    assert refusal["unrecalled"] == [seen["id"]]


def test_the_cases_that_one_may_block_are_found_by_a_hash_that_an_erasure_deletes(world):
    refused, alike, unlike = world.open(subjects=["email:pat@example.com"]), world.open(), world.open()
    alike.propose(subject="ORDER-1")
    unlike.propose(subject="order-2")
    world.refuse(refused.propose())
    assert cases_affected_by(Case.objects.get(pk=refused.id)) == [UUID(alike.id)]
    world.request("erasure", "email:pat@example.com")
    world.run("propagation")
    assert Revision.objects.get(proposal__case=refused.id).refusal_key == ""
    assert cases_affected_by(Case.objects.get(pk=refused.id)) == [UUID(alike.id)]
