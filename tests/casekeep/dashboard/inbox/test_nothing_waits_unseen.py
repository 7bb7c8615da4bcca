"""Whatever only a person can clear is in the inbox of someone who can, with no dispatch to bring it up."""

import re

import pytest

from cases.actions import todos
from cases.models import GateCheck, Todo
from core.actions.actors import Access, change_access, set_active
from tests.casekeep.dashboard.inbox.test_inbox import inbox, signed_in

BUDGET = {"amount": "50.00", "currency": "USD"}


def statuses(caller):
    return {key: [item.status for item in items] for key, items in inbox(caller).items()}


@pytest.fixture(autouse=True)
def _a_reviewer(world):
    assert world.reviewer


def test_a_stricter_policy_brings_an_approved_proposal_back(world):
    world.open().approved()
    world.add_person()
    assert inbox(world.reviewer) == {}
    world.policy(actions={"refund": {"approvals": 2}})
    assert statuses(world.reviewer) == {"approvals": ["Policy is stricter now"]}


def test_a_proposal_that_needed_nobody_comes_up_when_policy_wants_someone(world):
    world.policy(actions={"refund": {"approvals": 0}})
    world.open().propose()
    assert inbox(world.reviewer) == {}
    world.policy(actions={"refund": {"approvals": 1}})
    assert list(inbox(world.reviewer)) == ["approvals"]


def test_losing_an_approver_brings_their_approvals_back_until_they_return(world):
    leaver = world.add_person()
    world.approve(world.open().propose(), by=leaver)
    assert inbox(world.reviewer) == {}
    set_active(actor=leaver.actor, active=False, by=None)
    assert statuses(world.reviewer) == {"approvals": ["Approval revoked"]}
    set_active(actor=leaver.actor, active=True, by=None)
    assert inbox(world.reviewer) == {}


def test_a_refusal_lifted_after_closing_and_reopening_brings_the_proposal_back(world):
    work = world.open()
    refusal = world.refuse(work.propose())
    world.reviewer.post(f"{work.path}/close", disposition="Refused.")
    world.reviewer.post(f"{work.path}/reopen", reason="An appeal.")
    assert inbox(world.reviewer) == {}
    world.reviewer.post(f"/refusals/{refusal['id']}/lift", reason="It was owed.")
    assert statuses(world.reviewer) == {"approvals": ["Pending"]}


def test_what_happens_in_another_case_reaches_the_inbox(world):
    world.open().approved()
    other = world.open().propose()
    assert statuses(world.reviewer) == {"approvals": ["Pending"]}
    world.refuse(other, expires_at=world.later(hours=1))
    assert statuses(world.reviewer) == {"approvals": ["Blocked by a refusal"]}
    world.wait(hours=2)
    assert [item.id for item in inbox(world.reviewer)["approvals"]] == [Todo.objects.get().revision.proposal_id]
    assert str(Todo.objects.get().revision.proposal_id) == other["id"]


def test_approving_more_than_the_budget_blocks_the_case_until_it_is_amended(world):
    work = world.open(budget=BUDGET)
    work.approved(amount="60.00")
    [item] = inbox(world.reviewer)["blocked"]
    assert (item.status, item.url) == ("Over budget", f"/cases/{work.id}/amend/")
    work.amend(budget=BUDGET | {"amount": "60.00"})
    assert inbox(world.reviewer) == {}


def test_spent_retries_and_a_passed_deadline_are_in_the_inbox(world):
    world.policy(actions={"refund": {"retries": 0}})
    world.open().sent("rejected")
    world.open(deadline=world.later(hours=1))
    assert statuses(world.reviewer) == {"blocked": ["No retries left"]}
    world.wait(hours=2)
    assert sorted(statuses(world.reviewer)["blocked"]) == ["Deadline passed", "No retries left"]


def test_work_that_comes_after_an_abandoned_effect_needs_a_reviewer(world):
    outcomes = [
        {"key": "refund", "description": "Pay."},
        {"key": "tell", "description": "Say so.", "after": ["refund"]},
    ]
    attempt = world.open(outcomes=outcomes).sent("no_response")
    world.wait(minutes=5)
    world.resolve(attempt, "abandoned")
    assert statuses(world.reviewer) == {"blocked": ["Cannot go on"]}


def test_a_restricted_persons_open_case_needs_a_reviewer(world):
    world.open(subjects=["email:pat@example.com"]).propose()
    assert list(inbox(world.reviewer)) == ["approvals"]
    world.request("restriction", "email:pat@example.com")
    assert statuses(world.reviewer) == {"blocked": ["Erased or restricted"]}


def test_a_budget_spent_exactly_stops_only_what_costs_something(world):
    work = world.open("refund", "tell", "more", budget=BUDGET)
    world.verify(work.sent("accepted", amount="50.00"), True)
    assert work.resume()["lease"]
    work.sent("accepted", "tell", action="email", amount=None, currency=None)
    assert inbox(world.reviewer) == {}
    assert "budget_spent" in work.dispatch(work.approved("more", subject="order-2"), 409).blockers
    assert statuses(world.reviewer) == {"blocked": ["Budget spent"]}


def test_the_same_fields_after_a_request_for_changes_come_back_marked(world):
    work = world.open()
    proposal = work.propose()
    for _ in range(2):
        world.reviewer.post(f"/proposals/{proposal['id']}/request-changes", revision=1, reason="Too much.")
        assert inbox(world.reviewer) == {}
        again = work.propose()
        assert (again["revision"], again["status"]) == (1, "changes_requested")
        assert statuses(world.reviewer) == {"approvals": ["Proposed again, unchanged"]}
    world.approve(proposal)
    work.dispatch(proposal)


def test_approving_too_little_can_be_undone(world):
    work = world.open()
    proposal = work.propose(arguments={"amount": "40.00"})
    world.approve(proposal, amount="4.00")
    world.approve(proposal | {"revision": 2}, 400, amount="40.01")
    world.approve(proposal | {"revision": 2}, amount="40.00")
    assert work.dispatch(proposal)["arguments"] == {"amount": "40.00"}


def test_a_declined_handoff_is_in_the_inbox_until_it_is_offered_again(world):
    work, other = world.open(owner="reviewer"), world.add_person("other")

    def offer():
        return world.reviewer.post("/handoffs", cases=[work.id], to="other")["handoffs"][0]

    other.post(f"/handoffs/{offer()['id']}/decline", reason="I am away.")
    world.run("escalation")
    assert [item.what for item in inbox(world.reviewer)["escalations"]] == ["Its handoff was declined"]
    offer()
    assert inbox(world.reviewer) == {}


@pytest.mark.parametrize("access", [Access(roles=["manager"]), Access(roles=["reviewer"], workflows=["other"])])
def test_a_case_escalates_when_its_owner_can_no_longer_review_it(world, access):
    owner = world.add_person("owner")
    world.open(owner="owner")
    assert inbox(world.reviewer) == {}
    change_access(actor=owner.actor, access=access, by=None)
    assert list(inbox(world.reviewer)) == ["escalations"]


def test_a_deactivated_operator_owns_no_new_case(world):
    operator = world.add_person("operator")
    agent = world.add_agent(operator=operator.actor)
    set_active(actor=operator.actor, active=False, by=None)
    work = world.open(by=agent)
    attempt = work.sent("no_response")
    assert (work.read()["owner"], attempt["owner"]) == (None, None)
    assert list(inbox(world.reviewer)) == ["unknown"]


def test_a_receipt_that_only_a_person_can_verify_comes_up_at_once(world):
    world.destination(accepts=["person"])
    world.open().sent("accepted")
    assert list(inbox(world.reviewer)) == ["unverified"]


def test_administrators_are_told_what_their_settings_stop_and_see_no_content(world):
    world.open(objective="A secret objective.").approved(subject="a secret order")
    freeze = world.admin.post("/freezes", reason="An incident.")
    assert statuses(world.admin) == {"settings": ["Frozen"]}
    world.destination(enabled=False)
    assert statuses(world.admin)["settings"] == ["Destination disabled", "Frozen"]
    client = signed_in(world.admin)
    page = client.get("/inbox/").text
    assert "in refunds" in page and "secret" not in page
    links = set(re.findall(r'id="(?:case|do)-settings-[^"]+" href="([^"]+)"', page))
    assert [client.get(link).status_code for link in links] == [200] * 3
    world.admin.post(f"/freezes/{freeze['id']}/lift", reason="It is over.")
    world.destination(enabled=True)
    assert inbox(world.admin) == {}


@pytest.mark.parametrize("rule", [{"approvals": 2}, {"group": "finance"}])
def test_administrators_are_told_when_nobody_can_approve(world, rule):
    world.policy(actions={"refund": rule})
    world.open().propose()
    assert statuses(world.admin) == {"settings": ["Nobody can decide"]}
    world.add_person(groups=["finance"])
    assert inbox(world.admin) == {}


def test_the_only_reviewer_operating_the_agent_is_nobody(world):
    world.open(by=world.add_agent(operator=world.reviewer.actor)).propose()
    assert (inbox(world.reviewer), statuses(world.admin)) == ({}, {"settings": ["Nobody can decide"]})


def test_the_job_finishes_what_a_page_leaves_and_an_ended_case_costs_nothing(world, monkeypatch):
    monkeypatch.setattr(todos, "BATCH", 2)
    works = [world.open() for _ in range(5)]
    for number, work in enumerate(works):
        work.propose(subject=f"order-{number}")
    world.run("inbox")
    assert Todo.objects.count() == 5
    for work in works:
        world.reviewer.post(f"{work.path}/cancel", reason="Not wanted.")
    world.run("inbox")
    assert not Todo.objects.exists() and not GateCheck.objects.exists()


def test_an_administrator_of_other_workflows_is_not_shown_the_case(world):
    world.open().approved()
    world.destination(enabled=False)
    limited = world.add_person(roles=["admin"], workflows=["other"])
    assert (list(inbox(world.admin)), inbox(limited)) == (["settings"], {})


@pytest.mark.parametrize("role", ["reviewer", "manager", "admin"])
def test_an_empty_inbox_links_only_to_pages_that_its_reader_can_open(world, role):
    client = signed_in(world.add_person(roles=[role]))
    links = re.findall(r'id="empty-\w+" href="([^"]+)"', client.get("/inbox/").text)
    assert {client.get(link).status_code for link in links} == {200}
