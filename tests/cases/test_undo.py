"""An undo is an ordinary effect, linked to the one that it reverses."""

import pytest

from cases.actions.fallback import record_manual_effect
from cases.queries import case_state, outcomes
from cases.rules.inputs import DoneByHand
from cases.rules.policy import ActionRule, strictest_rule
from core.rules.types import validate
from tests.support.world import REFUND

UNDO = {"action": "recharge", "undoes": "refund"}
ACTIONS = {"refund": {"undo": "recharge"}, "recharge": {"undo": "refund"}}


def done(case, key, **fields):
    attempt = case.sent("accepted", key, **fields)
    case.world.verify(attempt, True)
    return attempt


def close(case, expect, **fields):
    return case.worker.post(f"{case.path}/close", expect, disposition="Finished.", **fields)


@pytest.fixture
def case(world):
    world.policy(actions=ACTIONS)
    case = world.open("refund", "undo", "again", "undo-again", target="shop://order-1")
    case.first = done(case, "refund")
    return case


def test_closing_asks_about_an_effect_until_it_is_undone(case):
    assert close(case, 409).blockers == {"effect_not_undone"}
    assert (case.outcome()["undo"], case.outcome()["undone_by"]) == ("recharge", None)

    done(case, "undo", **UNDO)

    assert (case.outcome()["undone_by"], case.outcome("undo")["undo"]) == ("undo", None)
    assert case.outcome("undo")["proposal"]["undoes"] == "refund"
    close(case, 200)
    assert "effect.kept" not in case.events()


def test_an_effect_can_be_kept_by_name(case):
    close(case, 409, keep_effects=["undo"])
    close(case, 200, keep_effects=["refund"])

    assert "effect.kept" in case.events()


def test_an_undo_goes_on_while_evidence_is_in_doubt_and_the_case_waits(world, case):
    case.checkpoint(sources=[{"uri": "shop://order-1", "version": "1"}], conflicts=["The logs disagree."])
    world.source.post("/sources", uri="shop://order-1", version="2")
    case.leased("waits", description="The bank.", until=world.later(days=1))

    assert case.dispatch(case.approved("undo", action="recharge"), 409).blockers == {
        "conflict_open",
        "target_changed",
        "waiting",
    }
    proposal = case.propose("undo", 201, **UNDO)
    assert case.dispatch(proposal, 409).blockers == {"approval_pending"}
    world.approve(proposal)
    case.dispatch(proposal)


def test_the_approval_of_an_undo_binds_the_target_as_it_was(world, case):
    world.source.post("/sources", uri="shop://order-1", version="1")
    proposal = case.approved("undo", **UNDO)
    world.source.post("/sources", uri="shop://order-1", version="2")

    assert case.dispatch(proposal, 409).blockers == {"target_changed"}
    case.dispatch(case.approved("undo", **UNDO))


@pytest.mark.parametrize(
    ("obstacle", "code"),
    [
        (lambda world, case, proposal: world.refuse(proposal), "refused"),
        (lambda world, case, proposal: world.admin.post("/freezes", reason="An incident."), "frozen"),
        (lambda world, case, proposal: case.checkpoint(prohibited_actions=["recharge"]), "action_prohibited"),
        (lambda world, case, proposal: world.open().sent("no_response", action="recharge"), "effect_unknown"),
        (lambda world, case, proposal: world.policy(actions={}), "action_prohibited"),
        (lambda world, case, proposal: done(world.open(), "refund", action="recharge"), "effect_done"),
    ],
)
def test_all_else_stops_an_undo(world, case, obstacle, code):
    proposal = case.approved("undo", **UNDO)
    obstacle(world, case, proposal)

    assert case.dispatch(proposal, 409).blockers == {code}


def test_an_undo_must_reverse_a_real_effect(world, case):
    case.sent("no_response", "again", subject="order-2")
    wrong = [
        ({"action": "deploy"}, "action"),
        ({"subject": "ORDER-1"}, "subject"),
        ({"destination": "bank"}, "destination"),
        ({"amount": "400.00"}, "amount"),
        ({"undoes": "nothing"}, "undoes"),
        ({"undoes": "undo"}, "undoes"),
        ({"undoes": "again", "subject": "order-2"}, "undoes"),
    ]
    for fields, field in wrong:
        assert list(case.propose("undo", 400, **(UNDO | fields))["errors"]) == [field]
    assert list(world.approve(case.propose("undo", **UNDO), 400, amount="10.00")["errors"]) == ["amount"]


@pytest.mark.parametrize("outcomes_read", [200, 1])
def test_an_effect_is_undone_once(case, monkeypatch, outcomes_read):
    second = case.approved("undo-again", **UNDO, arguments={"note": "Reworded."})
    done(case, "undo", **UNDO)
    for module in (outcomes, case_state):
        monkeypatch.setattr(module, "MAX_OUTCOMES", outcomes_read)

    assert case.dispatch(second, 409).blockers == {"effect_done"}
    assert case.propose("again", 409, **UNDO).blockers == {"effect_done"}
    assert "itself an undo" in case.propose("again", 400, undoes="undo")["detail"]


def test_what_was_undone_can_be_done_and_undone_again_in_its_own_case(world, case):
    assert case.dispatch(case.approved("again"), 409).blockers == {"effect_done"}
    done(case, "undo", **UNDO)

    other = world.open()
    assert other.dispatch(other.approved(), 409).blockers == {"effect_done"}
    done(case, "again")
    assert [each["outcome"] for each in close(case, 409)["blockers"]] == ["again"]
    done(case, "undo-again", action="recharge", undoes="again")
    close(case, 200)


def test_an_undo_can_be_done_by_hand(world, case):
    case.approved("undo", **UNDO)
    by_hand = validate(DoneByHand, REFUND | UNDO | {"outcome": "undo", "evidence": "Charged again."})
    attempt = record_manual_effect(case_id=case.id, done=by_hand, by=world.reviewer.actor)
    world.verify({"id": attempt.pk}, True)

    assert not attempt.unapproved
    assert case.outcome()["undone_by"] == "undo"


@pytest.mark.parametrize(
    "actions", [{"look": {"kind": "read", "undo": "x"}}, {"look": {"kind": "read"}, "x": {"undo": "look"}}]
)
def test_a_read_neither_undoes_nor_is_undone(world, actions):
    assert "Make it a write" in world.admin.put("/workflows/refunds", 400, actions=actions)["detail"]


def test_rules_that_are_merged_keep_an_undo_unless_they_disagree():
    assert strictest_rule([ActionRule(undo="a"), ActionRule()]).undo == "a"
    assert strictest_rule([ActionRule(undo="a"), ActionRule(undo="b")]).undo is None
