"""Another spelling of a name escapes nothing, and gains nothing."""

import pytest

from cases.models import Destination, Workflow
from cases.rules.policy import ActionRule, Policy, strictest_rule
from retention.actions.folders import share_scope
from tests.support.world import REFUND

LIMIT = {"amount": "500.00", "currency": "USD"}


def stored_workflow(name, **policy):
    """Past the API, which refuses a name that clashes."""
    Workflow.objects.create(name=name, version=1, document=policy)
    share_scope(name, providers=policy.get("providers"))


@pytest.mark.parametrize(
    ("opened", "proposed"),
    [
        ({}, {"destination": "Payments"}),
        ({"environment": "Production"}, {}),
        ({}, {"subject": "order  1"}),
        ({}, {"subject": "or\u200bder 1"}),
        ({}, {"action": "re\u034ffund"}),
    ],
)
def test_an_unknown_effect_blocks_its_other_spellings(world, opened, proposed):
    world.open().sent("no_response", subject="order 1")
    other = world.open(**opened)
    assert other.dispatch(other.approved(**{"subject": "order 1"} | proposed), 409).blockers == {"effect_unknown"}


@pytest.mark.parametrize(
    ("arguments", "expect"),
    [
        ({"fee": "40.00", "note": "Broken lamp"}, 409),
        ({"fee": 40, "note": "Broken\u2060 lamp", "coupon": None}, 409),
        ({"fee": "400", "note": "Broken lamp"}, 201),
        ({"fee": "040", "note": "Broken lamp"}, 201),
        ({"fee": "40", "note": "broken lamp"}, 201),
        ({"fee": "40", "note": "Broken  lamp"}, 201),
    ],
)
def test_a_repeat_is_known_by_what_its_arguments_say(world, arguments, expect):
    world.verify(world.open().sent("accepted", arguments={"fee": "40", "note": "Broken lamp"}), True)
    other = world.open()
    assert other.dispatch(other.approved(arguments=arguments), expect).code == expect


def test_another_spelling_of_a_destination_has_its_settings_and_is_sent_as_approved(world):
    world.destination("bank", send_seconds=7, enabled=False)
    case = world.open()
    proposal = case.approved(destination="BANK", subject="Order  1")
    assert case.dispatch(proposal, 409).blockers == {"destination_revoked"}
    world.destination("bank", enabled=True)
    freeze = world.admin.post("/freezes", reason="Incident.", destination="Bank")
    assert case.dispatch(proposal, 409).blockers == {"frozen"}
    world.admin.post(f"/freezes/{freeze['id']}/lift", reason="Over.")
    permission = case.dispatch(proposal)
    assert (proposal["destination"], permission["destination"], permission["subject"]) == ("BANK", "BANK", "Order  1")
    assert [each.name for each in Destination.objects.all()] == ["bank"]


def test_another_spelling_of_a_brokered_destination_gives_a_worker_no_permission(world):
    world.destination("bank", brokered=True, connector={"type": "http", "send": {"url": "https://bank.example/pay"}})
    assert world.open().sent(destination="Bank")["may_send"] is False


def test_a_new_clash_of_names_is_refused(world):
    world.destination("bank")
    world.open(workflow="returns")
    for path, known in (("/destinations/Bank", "bank"), ("/workflows/Returns", "returns")):
        assert f"“{known}”" in world.admin.put(path, 400)["errors"]["name"][0]
    assert world.admin.get("/workflows/RETURNS")["name"] == "returns"


def test_stored_destinations_that_clash_keep_their_settings_and_share_freezes(world):
    Destination.objects.bulk_create([Destination(name="Bank"), Destination(name="bank")])
    world.destination("bank", enabled=False)
    case = world.open("own", "third", "frozen")
    attempt = case.sent(None, "own", destination="Bank")
    third = case.approved("third", destination="BANK", subject="order-2")
    assert case.dispatch(third, 409).blockers == {"destination_revoked"}
    assert world.admin.post("/freezes", reason="Incident.", destination="bank")["unrecalled"] == [attempt["id"]]
    assert case.dispatch(case.approved("frozen", destination="Bank", subject="order-3"), 409).blockers == {"frozen"}


def test_a_simulated_look_never_counts_in_production_however_that_is_spelled():
    simulated = Destination(synthetic=True, reads_back=True)
    assert "synthetic" in simulated.accepted_bases("staging") - simulated.accepted_bases("Production")


def test_a_policy_may_not_have_two_rules_for_one_action(world):
    actions = {"refund": {"approvals": 2}, "Refund": {"approvals": 0}}
    assert list(world.admin.put("/workflows/refunds", 400, actions=actions)["errors"]) == ["actions.Refund"]


def test_of_two_stored_rules_for_one_action_the_stricter_holds_in_each_respect(world):
    stored_workflow("refunds", actions={"refund": {"approvals": 2}, "Refund": {"kind": "read", "limit": LIMIT}})
    case = world.open()
    proposal = case.propose(action="Refund", amount="9000.00")
    assert (proposal["kind"], proposal["approvals_needed"]) == ("write", 2)
    assert "over_limit" in case.dispatch(proposal, 409).blockers
    assert world.policy(actions=world.admin.get("/workflows/refunds")["actions"])["actions"]["refund"]["approvals"] == 2


@pytest.mark.parametrize("field", [{"group": "legal"}, {"limit": LIMIT | {"currency": "EUR"}}])
def test_rules_that_no_one_rule_can_express_prohibit_the_action(field):
    rule = {"group": "finance", "limit": LIMIT}
    assert strictest_rule([ActionRule(**rule), ActionRule(**rule | field)]).prohibited


def test_a_spelling_that_differs_in_more_than_case_gets_a_rules_demands_and_not_its_leniency():
    policy = Policy(actions={"look up": {"kind": "read"}, "pay out": {"approvals": 2}})
    rules = [policy.rule_for(action) for action in ("LOOK UP", "look  up", "pay  out")]
    assert [(rule.kind, rule.approvals) for rule in rules] == [("read", 0), ("write", 1), ("write", 2)]


def test_a_cases_prohibition_covers_other_spellings_and_its_allowed_tools_do_not(world):
    prohibiting, allowing = world.open(), world.open()
    prohibiting.checkpoint(prohibited_actions=["pay out"])
    allowing.checkpoint(allowed_tools=["pay out"])
    for case, action in ((prohibiting, "Pay  out\ufe00"), (allowing, "Pay out")):
        proposal = case.propose(action=action)
        assert world.approve(proposal, 409).blockers == {"action_prohibited"}
        assert case.dispatch(proposal, 409).blockers == {"action_prohibited", "approval_pending"}


def test_another_spelling_of_a_workflow_is_that_workflow(world):
    world.policy("returns", actions={"refund": {"approvals": 2, "limit": LIMIT}}, providers=["acme"])
    agent = world.add_agent(provider="acme", workflows=["returns"])
    case = world.open(by=agent, workflow="Returns", reference="T-1")
    assert case.read()["workflow"] == "returns"
    assert case.dispatch(case.approved(amount="9000.00"), 409).blockers == {"approval_pending", "over_limit"}
    assert world.open(by=agent, workflow="RETURNS", reference="T-1").id == case.id
    assert [each["id"] for each in agent.get("/cases?workflow=Returns")["results"]] == [case.id]
    assert world.agent.post("/cases", 403, workflow="Returns", objective="Pay.")["code"] == "provider_not_allowed"


def test_stored_workflows_that_clash_keep_their_own_policies_and_readers(world):
    stored_workflow("Returns", actions={"refund": {"approvals": 0}})
    stored_workflow("returns", actions={"refund": {"approvals": 2}})
    cases = [world.open(workflow=name, reference="T-1") for name in ("Returns", "returns", "RETURNS")]
    assert [case.propose()["approvals_needed"] for case in (cases[0], cases[2])] == [0, 2]
    assert cases[0].id != cases[1].id == cases[2].id
    world.add_agent(workflows=["Returns"]).get(cases[1].path, 404)


def test_a_third_spelling_of_a_workflow_gets_what_is_stricter_in_each(world):
    stored_workflow("Returns", actions={"refund": {"approvals": 0, "limit": LIMIT}}, providers=["acme", "other"])
    stored_workflow("returns", actions={"refund": {"approvals": 2}}, providers=["acme"])
    case = world.open(by=world.add_agent(provider="acme"), workflow="RETURNS")
    assert case.dispatch(case.approved(amount="9000.00"), 409).blockers == {"approval_pending", "over_limit"}
    world.add_agent(provider="other").get(case.path, 403)


@pytest.mark.parametrize("field", ["action", "subject", "destination"])
def test_work_by_hand_in_another_spelling_is_not_covered_by_the_approval(world, field):
    case = world.open()
    case.approved()
    body = {"outcome": "refund", "evidence": "Paid.", **REFUND, field: REFUND[field].upper()}
    assert world.reviewer.post(f"{case.path}/manual-effects", 201, **body)["unapproved"]
