import pytest

from tests.support.world import REFUND


def by_hand(world, case, **fields):
    body = {"outcome": "refund", "evidence": "Refunded in the bank's console.", **REFUND, **fields}
    return world.reviewer.post(f"{case.path}/manual-effects", 201, **body)


def flags(attempt):
    return {flag for flag in ("possible_duplicate", "unapproved") if attempt[flag]}


def test_what_was_done_by_hand_stops_agents_and_still_needs_verifying(world):
    case, other = world.open(), world.open()
    proposal, same = case.approved(), other.approved()
    attempt = by_hand(world, case)
    assert (attempt["status"], attempt["manual"], flags(attempt)) == ("acknowledged", True, set())
    assert case.dispatch(proposal, 409).blockers == other.dispatch(same, 409).blockers == {"effect_unverified"}
    world.verify(attempt, True)
    assert case.dispatch(proposal, 409).blockers == other.dispatch(same, 409).blockers == {"effect_done"}


def test_authority_is_judged_as_of_when_it_was_done(world):
    case, late = world.open(), world.open()
    case.approved()
    proposal, then = late.propose(subject="order-2"), world.later(seconds=1)
    world.wait(days=2)
    world.approve(proposal)
    assert flags(by_hand(world, case, done_at=then)) == set()
    assert flags(by_hand(world, late, subject="order-2", done_at=then)) == {"unapproved"}


@pytest.mark.parametrize("prepare", ["nothing", "other_amount", "prohibited", "cancelled"])
def test_an_effect_without_authority_is_recorded_and_flagged(world, prepare):
    case = world.open()
    if prepare != "nothing":
        case.approved(amount="5.00" if prepare == "other_amount" else "40.00")
    if prepare == "prohibited":
        case.checkpoint(prohibited_actions=["refund"])
    if prepare == "cancelled":
        world.reviewer.post(f"{case.path}/cancel", reason="Withdrawn.")
    assert flags(by_hand(world, case)) == {"unapproved"}


@pytest.mark.parametrize("same_case", [True, False])
def test_a_repeat_of_an_unknown_effect_is_recorded_and_flagged(world, same_case):
    case = world.open()
    case.sent("no_response")
    if not same_case:
        case = world.open()
        case.approved()
    attempt = by_hand(world, case, result="no_response")
    assert (attempt["status"], flags(attempt)) == ("unknown", {"possible_duplicate"})
