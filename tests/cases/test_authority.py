import pytest

from core.actions.actors import set_active


def test_an_approved_proposal_is_sent_once_by_another_worker_with_no_second_review(world):
    case = world.open()
    proposal = case.propose(arguments={"reason": "broken"})
    assert case.dispatch(proposal, 409).blockers == {"approval_pending"}
    case.leased("pause")
    world.approve(proposal)

    resumed = case.resume(world.substitute)
    assert resumed["verdict"] == "continue"
    assert [event["type"] for event in resumed["during_pause"]] == ["proposal.approved"]
    permission = case.dispatch(proposal)
    assert (permission["may_send"], permission["arguments"]) == (True, {"reason": "broken"})
    assert case.dispatch(proposal, 409).blockers == {"effect_in_flight"}


@pytest.mark.parametrize(
    "edit",
    [{"amount": "400.00"}, {"subject": "order-2"}, {"currency": "EUR"}, {"destination": "bank"}, {"arguments": [1]}],
)
def test_any_edit_is_a_new_revision_that_needs_its_own_approval(world, edit):
    case = world.open()
    first = case.approved()
    second = case.propose(**edit)
    assert (second["id"], second["revision"], second["status"]) == (first["id"], 2, "pending")
    assert case.dispatch(second, 409).blockers == {"approval_pending"}
    assert world.approve(first, 409)["code"] == "stale_revision"
    assert len(world.reviewer.get(f"/proposals/{first['id']}")["revisions"]) == 2


def test_proposing_the_same_fields_again_keeps_the_approval(world):
    case = world.open()
    case.approved(arguments={"a": 1, "b": 2})
    again = case.propose("refund", 200, amount="40", arguments={"b": 2.0, "a": 1})
    assert (again["revision"], again["status"]) == (1, "approved")


@pytest.mark.parametrize("amount", ["NaN", "Infinity", "-1.00", "1.001", "1e3", "", 40.0, "9" * 16])
def test_a_bad_amount_is_refused_by_name(world, amount):
    assert list(world.open().propose("refund", 400, amount=amount)["errors"]) == ["amount"]


def test_decimals_follow_the_currency(world):
    case = world.open()
    assert "amount" in case.propose("refund", 400, amount="1.50", currency="JPY")["errors"]
    assert case.propose(amount="1.505", currency="KWD")["amount"] == "1.505"
    assert "currency" in case.propose("refund", 400, currency="ZZZ")["errors"]


def test_nobody_approves_their_own_work_or_their_agents(world):
    operator = world.add_person(roles=["reviewer", "admin"])
    proposal = world.open(by=world.add_agent(operator=operator.actor)).propose()
    assert world.approve(proposal, 403, by=operator)["code"] == "not_independent"
    world.approve(proposal, 403, by=world.substitute)
    world.approve(world.open(by=operator).propose(), 403, by=operator)


def test_an_expired_approval_blocks_and_stays_visible(world):
    case = world.open()
    proposal = case.approved()
    world.wait(hours=24, seconds=1)
    assert case.resume()["verdict"] == "escalate"
    assert case.dispatch(proposal, 409).blockers == {"approval_expired"}
    assert [each["status"] for each in case.outcome()["proposal"]["approvals"]] == ["expired"]
    world.approve(proposal)
    case.dispatch(proposal)


def test_permission_ends_no_later_than_the_approval_or_the_deadline(world):
    case = world.open()
    proposal = case.propose()
    approval = world.approve(proposal, expires_at=world.later(seconds=20))
    assert case.dispatch(proposal)["send_by"] == approval["expires_at"]
    hurried = world.open(deadline=world.later(seconds=30))
    assert hurried.sent(subject="order-2")["send_by"] == hurried.read()["deadline"]


def test_an_approval_cannot_outlast_the_policy(world):
    assert world.approve(world.open().propose(), expires_at=world.later(days=9))["expires_at"] < world.later(hours=25)


def test_revoking_blocks_and_lists_what_it_cannot_recall(world):
    case = world.open()
    proposal = case.approved()
    attempt = case.dispatch(proposal)
    assert world.reviewer.post(f"/proposals/{proposal['id']}/revoke", reason="No.")["unrecalled"] == [attempt["id"]]
    case.report(attempt, "not_sent")
    assert case.dispatch(proposal, 409).blockers == {"approval_revoked"}


def test_an_approval_falls_with_its_approvers_access(world):
    case = world.open()
    proposal = case.approved()
    set_active(actor=world.reviewer.actor, active=False, by=None)
    assert case.dispatch(proposal, 409).blockers == {"approval_revoked"}


def test_approving_less_sends_less_and_survives_the_worker_starting_over(world):
    case = world.open()
    proposal = case.propose(arguments={"amount": "40.00", "note": "x"})
    assert world.approve(proposal, amount="25.50")["revision"] == 2
    assert case.propose("refund", 200, arguments={"amount": "40.00", "note": "x"})["status"] == "approved"
    permission = case.dispatch(proposal)
    assert (permission["amount"], permission["arguments"]) == ("25.50", {"amount": "25.50", "note": "x"})


def test_approving_less_is_refused_if_the_arguments_would_still_send_the_full_amount(world):
    proposal = world.open().propose(arguments={"amount_cents": 4000})
    assert "amount_cents" in world.approve(proposal, 409, amount="10.00")["detail"]
    assert "amount" in world.approve(proposal, 400, amount="41.00")["errors"]


def test_asking_for_changes_hands_the_proposal_back(world):
    case = world.open()
    proposal = case.approved()
    world.reviewer.post(f"/proposals/{proposal['id']}/request-changes", revision=1, reason="Leave out shipping.")
    outcome = case.outcome()
    assert (outcome["next"], outcome["proposal"]["changes_requested"]) == ("propose", "Leave out shipping.")
    case.dispatch(proposal, 409)
    case.dispatch(case.approved(amount="35.00"))


def test_each_decision_reaches_only_its_own_proposal(world):
    case = world.open("first", "second")
    first, second = case.propose("first"), case.propose("second", amount="5.00")
    world.approve(first)
    world.refuse(second)
    case.dispatch(first)
    assert "refused" in case.dispatch(second, 409).blockers


def test_a_refusal_holds_where_policy_needs_no_approval(world):
    world.policy(actions={"refund": {"approvals": 0}})
    case = world.open()
    world.refuse(case.propose(), reason="Fraud is suspected.")
    proposal = case.propose(amount="39.00")
    assert (proposal["status"], proposal["refusals"][0]["reason"]) == ("refused", "Fraud is suspected.")
    assert case.dispatch(proposal, 409).blockers == {"refused"}


def test_a_refusal_outlives_its_worker_and_its_case_until_it_expires(world):
    first = world.open()
    world.refuse(first.propose())
    world.agent.post(f"{first.path}/close", disposition="Refused.")
    second = world.open(by=world.substitute, workflow="other")
    proposal = second.propose(subject=" ORDER-1 ", destination="bank")
    assert world.approve(proposal, 409).blockers == {"refused"}
    world.wait(days=31)
    world.approve(proposal)


def test_lifting_a_refusal_approves_nothing(world):
    case = world.open()
    proposal = case.approved()
    refusal = world.refuse(proposal)
    world.reviewer.post(f"/refusals/{refusal['id']}/lift", reason="Cleared.")
    assert case.dispatch(proposal, 409).blockers == {"approval_pending"}


def test_only_a_stricter_rule_for_the_pending_action_changes_anything(world):
    case = world.open()
    proposal = case.approved()
    world.policy(actions={"email": {"approvals": 2}})
    assert case.read()["verdict"] == "continue"
    world.policy(actions={"refund": {"approvals": 2}})
    assert "policy_changed" in case.dispatch(proposal, 409).blockers
    world.approve(proposal)
    world.approve(proposal)
    assert case.dispatch(proposal, 409).blockers == {"approval_pending"}
    world.approve(proposal, by=world.add_person())
    case.dispatch(proposal)


def test_a_specialist_group_must_be_among_the_approvers(world):
    world.policy(actions={"refund": {"group": "finance"}})
    case = world.open()
    proposal = case.approved()
    assert "finance" in case.dispatch(proposal, 409)["blockers"][0]["cleared_by"]
    world.approve(proposal, by=world.add_person(groups=["finance"]))
    case.dispatch(proposal)


def test_research_never_becomes_mutation(world):
    world.policy(actions={"lookup": {"kind": "read"}})
    case = world.open()
    assert case.propose(action="lookup")["status"] == "approved"
    assert case.dispatch(case.propose(action="refund"), 409).blockers == {"approval_pending"}


def test_budgets_are_cumulative_and_a_failure_gives_its_share_back(world):
    case = world.open("a", "b", "c", budget={"amount": "70.00", "currency": "USD"})
    attempt = case.sent(None, "a")
    second = case.approved("b", subject="order-2")
    assert case.dispatch(second, 409).blockers == {"over_limit"}
    case.report(attempt, "rejected")
    case.report(attempt, "rejected")
    assert case.read()["budget"]["remaining"] == "70.00"
    case.dispatch(second)
    case.report(attempt, "accepted")
    assert case.read()["budget"]["spent"] == "80.00"
    assert "budget_spent" in case.dispatch(case.approved("c", subject="order-3"), 409).blockers
    resumed = case.resume()
    assert resumed["verdict"] == "stop"
    assert [each["outcome"] for each in resumed["blockers"] if each["code"] == "budget_spent"] == ["c"]


def test_another_currency_or_a_policy_limit_is_over_the_limit(world):
    world.policy(actions={"credit": {"limit": {"amount": "10.00", "currency": "USD"}}})
    case = world.open(budget={"amount": "70.00", "currency": "USD"})
    assert case.dispatch(case.approved(currency="EUR"), 409).blockers == {"over_limit"}
    assert case.dispatch(case.approved(action="credit"), 409).blockers == {"over_limit"}


def test_respelling_an_action_escapes_neither_its_rule_nor_a_refusal(world):
    world.policy(actions={"refund": {"approvals": 2}})
    world.refuse(world.open().propose())
    proposal = world.open().propose(action="Refund")
    assert (proposal["approvals_needed"], proposal["status"]) == (2, "refused")
