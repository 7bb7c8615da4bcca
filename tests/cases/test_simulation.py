"""Simulation through the API."""

import json
from decimal import Decimal

import pytest

from cases.models import SpotCheck
from cases.queries import past_proposals
from cases.rules.tool_amounts import ToolAmount
from tests.support.simulation import SMALL_REFUNDS, asked, import_calls, usd

PATH = "/workflows/refunds/simulate"
EFFECT = {"action": "refund", "subject": "order-1", "destination": "payments", "amount": "40.00", "currency": "USD"}
DAILY_CAP = {"per": "data_subject", "window": "P1D", "amount": usd(100), "then": "approve"}


def routes(reply):
    return reply["automatic"], reply["needs_person"], reply["blocked"]


def test_one_effect_is_judged_by_a_draft_or_by_the_policy_in_force_and_nothing_is_saved(world):
    world.policy(actions={"refund": {"approvals": 2, "limit": usd(500)}})
    in_force = world.admin.post(PATH, effect=EFFECT)
    drafted = world.admin.post(PATH, effect=EFFECT, policy=SMALL_REFUNDS)
    too_much = world.admin.post(PATH, effect=EFFECT | {"amount": "501"})
    assert (in_force["approvals"], drafted["approvals"]) == (2, 0)
    assert "50.00 USD" in drafted["because"]
    assert (too_much["route"], "500.00 USD" in too_much["because"]) == ("blocked", True)
    assert world.admin.get("/workflows/refunds")["version"] == 1


def test_a_draft_can_be_the_body_that_reading_the_policy_gives(world):
    world.policy(**SMALL_REFUNDS)
    assert world.admin.post(PATH, effect=EFFECT, policy=dict(world.admin.get("/workflows/refunds")))["approvals"] == 0


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"effect": EFFECT | {"currency": None}}, "effect.currency"),
        ({"effect": EFFECT | {"amount": "1.001"}}, "effect.amount"),
        ({"effect": EFFECT, "from": "2030-01-01"}, "body"),
        ({"from": "2030-01-02", "to": "2029-01-01"}, "to"),
        ({"policy": {"default": {"tiers": [{"when": "amount >", "approvals": 0}]}}}, "policy.default.tiers.0.when"),
        ({"amounts": {"refund": {"argument": "amount"}}}, "amounts.refund.currency"),
    ],
)
def test_bad_input_names_its_field(world, body, field):
    assert list(world.manager.post(PATH, 400, **body)["errors"]) == [field]


def test_history_is_counted_with_what_people_decided(world):
    world.approve(asked(world, 10))
    world.refuse(asked(world, 20))
    world.approve(asked(world, 45), amount="30.00")
    world.refuse(asked(world, 400))
    asked(world, 5, action="delete")
    draft = {"actions": SMALL_REFUNDS["actions"] | {"delete": {"prohibited": True}}}
    reply = world.manager.post(PATH, policy=draft)
    assert (reply["proposals"], routes(reply), reply["changed"]) == (5, (3, 1, 1), 4)
    assert (reply["automatic_refused"], reply["automatic_corrected"], reply["automatic_undecided"]) == (1, 1, 0)
    assert world.manager.post(PATH)["changed"] == 0


def test_what_a_spot_check_found_wrong_counts_as_corrected(world):
    world.policy(default={"approvals": 0, "sample": 1})
    case = world.open()
    case.report(case.dispatch(case.propose()), "accepted")
    assert world.manager.post(PATH)["automatic_corrected"] == 0
    assert SpotCheck.objects.update(result="wrong") == 1
    assert world.manager.post(PATH)["automatic_corrected"] == 1


def test_work_done_by_hand_is_no_proposal_but_uses_up_a_cap(world):
    case = world.open(subjects=["customer:1"], resume=False)
    done = {"outcome": "refund", "evidence": "Paid at the till.", "amount": "90.00"}
    world.reviewer.post(f"{case.path}/manual-effects", **EFFECT | done)
    asked(world, 20, subjects=["customer:1"])
    assert routes(world.manager.post(PATH, policy=SMALL_REFUNDS | {"caps": [DAILY_CAP]})) == (0, 1, 0)


def test_a_lowered_proposal_is_judged_as_it_was_asked_and_a_workers_own_edit_as_it_was_left(world):
    world.approve(asked(world, 400), amount="30.00")
    case = world.open()
    case.propose(amount="900.00")
    case.propose(amount="9.00")
    assert routes(world.manager.post(PATH, policy=SMALL_REFUNDS)) == (1, 1, 0)


def test_a_cap_is_replayed_in_order_and_counts_what_came_before_the_period(world):
    draft = SMALL_REFUNDS | {"caps": [DAILY_CAP]}
    for _ in range(2):
        asked(world, 49, subjects=["customer:1"])
    world.wait(hours=1)
    since = world.later(minutes=-1)
    asked(world, 49, subjects=["customer:1"])
    asked(world, 49, subjects=["customer:2"])
    world.wait(days=2)
    asked(world, 49, subjects=["customer:1"])
    assert routes(world.manager.post(PATH, policy=draft)) == (4, 1, 0)
    assert routes(world.manager.post(PATH, policy=draft, **{"from": since, "to": world.later(days=-1)})) == (1, 1, 0)


def test_history_needs_a_reader_and_shows_only_their_cases(world):
    asked(world, 10, purposes=["support"])
    assert "reviewer" in world.admin.post(PATH, 403, policy=SMALL_REFUNDS)["detail"]
    assert world.add_person(workflows=["other"]).post(PATH, 403)["code"] == "not_entitled"
    assert world.add_person(purposes=["marketing"]).post(PATH)["proposals"] == 0
    assert world.reviewer.post(PATH)["proposals"] == 1


def test_an_erased_proposal_is_counted_and_gains_nothing_from_a_condition(world):
    for customer in ("customer:1", "customer:2"):
        asked(world, 10, subjects=[customer])
    world.request("erasure", "customer:1")
    world.run("propagation")
    by_content = {"default": {"tiers": [{"when": "!has(arguments.disputed)", "approvals": 0}]}}
    reply = world.manager.post(PATH, policy=by_content)
    assert (reply["proposals"], reply["unreadable"], routes(reply)) == (2, 1, (1, 1, 0))
    assert routes(world.manager.post(PATH, policy=SMALL_REFUNDS)) == (2, 0, 0)


def test_history_is_read_in_batches_up_to_a_limit(world, monkeypatch):
    for amount in (10, 60, 20):
        asked(world, amount)
    monkeypatch.setattr(past_proposals, "BATCH_SIZE", 2)
    assert routes(world.manager.post(PATH, policy=SMALL_REFUNDS)) == (2, 1, 0)
    monkeypatch.setattr(past_proposals, "MAX_PROPOSALS", 2)
    assert "shorter period" in world.manager.post(PATH, 400)["errors"]["from"][0]


def test_imported_calls_get_amounts_once_their_argument_is_named_and_caps_sum_within_a_run(world, tmp_path):
    import_calls(tmp_path, [4000, 4000, 4000], [4000, 9000])
    cents = {"refund": {"argument": "cents", "unit": "minor", "currency": "USD"}}
    capped = SMALL_REFUNDS | {"caps": [DAILY_CAP | {"per": "workflow"}]}
    assert routes(world.manager.post(PATH, policy=SMALL_REFUNDS)) == (0, 5, 0)
    assert routes(world.manager.post(PATH, policy=SMALL_REFUNDS, amounts=cents)) == (4, 1, 0)
    assert routes(world.manager.post(PATH, policy=capped, amounts=cents)) == (3, 2, 0)
    assert world.manager.post(PATH, origin="live")["proposals"] == 0


@pytest.mark.parametrize(
    ("arguments", "amount"),
    [
        ('{"pay": {"sum": "40.10"}}', "40.10"),
        ('{"pay": [{"sum": 250}, {"sum": 0}, {"sum": 5}]}', "255"),
        *((text, None) for text in ('{"pay": [{"sum": 5}, {}]}', '{"pay": []}', '{"pay": 5}', "[]")),
        *((f'{{"pay": {{"sum": {value}}}}}', None) for value in ("-5", "true", '"NaN"', '"five"', "null")),
    ],
)
def test_an_amount_is_read_only_where_it_is_certain(arguments, amount):
    assert ToolAmount(argument="pay.sum", currency="USD").read(json.loads(arguments)) == (amount and Decimal(amount))
