from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Barrier
from uuid import UUID

import pytest
from django.urls import reverse

from casekeep.integrations.policyfile.exporting import export_policy
from cases.actions import follow_ups, todos
from cases.actions.dispatch import dispatch_approved
from cases.models import Attempt, Destination, Todo
from core.actions.actors import set_active
from tests.reconciliation.payments import Payments, run_job
from tests.reconciliation.test_brokered import as_a_worker


@pytest.fixture
def payments(world, stub):
    return Payments(world, stub).connect(brokered=True, send_on_approval=True)


def sends(world, payments):
    """How many the destination has had, once the jobs have run."""
    world.run("inbox")
    run_job()
    world.wait(seconds=5)
    run_job()
    world.run("inbox")
    return payments.count("POST")


def asleep(world, **fields):
    case = world.open(**fields)
    proposal = case.propose()
    case.leased("pause")
    return case, proposal


def not_sent(world):
    return [each.message for each in Todo.objects.filter(code="not_sent")]


def test_it_is_sent_once_with_no_agent_and_the_agent_is_called_for_the_result(world, payments, client):
    case, proposal = asleep(world)
    assert sends(world, payments) == 0
    client.force_login(world.reviewer.actor)
    for page in (reverse("review-proposal", args=[proposal["id"]]), reverse("inbox")):
        assert "Approving sends it" in client.get(page).text
    world.approve(proposal, amount="25.00")
    assert sends(world, payments) == sends(world, payments) == 1
    assert [each["amount"] for each in payments.records.values()] == ["25.00"]
    assert case.outcome()["status"] == "done"
    assert case.events()[-2:] == ["attempt.verified", "case.ready"] and case.events().count("case.ready") == 1
    assert "was approved, so Casekeep queued it" in client.get(reverse("case", args=[case.id])).text


def test_nothing_goes_that_no_person_approved_or_that_was_approved_before_the_setting(world, stub):
    payments = Payments(world, stub).connect(brokered=True)
    world.policy(actions={"credit": {"approvals": 0}, "payout": {"approvals": 2}})
    case = world.open("refund", "credit", "payout")
    earlier = case.approved()
    world.destination(send_on_approval=True)
    case.propose("credit", action="credit")
    case.approved("payout", action="payout")
    assert sends(world, payments) == 0 and dispatch_approved(UUID(earlier["id"])) is None
    world.approve(earlier)
    world.destination(send_on_approval=True)
    assert sends(world, payments) == 1


def freeze(world, case):
    made = world.admin.post("/freezes", reason="An incident.")
    return lambda: world.admin.post(f"/freezes/{made['id']}/lift", reason="Over.")


def wait(world, case):
    case.resume()
    made = case.leased("waits", description="The courier.", until=world.later(days=1))
    return lambda: world.reviewer.post(f"/waits/{made['id']}/end")


def deactivate(world, case):
    set_active(actor=world.agent.actor, active=False, by=None)
    return lambda: set_active(actor=world.agent.actor, active=True, by=None)


@pytest.mark.parametrize("block", [freeze, wait, deactivate])
def test_a_blocked_send_is_in_the_inbox_and_goes_when_it_is_free(world, payments, block):
    case, proposal = asleep(world)
    clear = block(world, case)
    world.approve(proposal)
    assert sends(world, payments) == sends(world, payments) == 0
    assert [each["kind"] for each in world.reviewer.get("/inbox")["results"]] == ["blocked"]
    assert "cannot go yet" in not_sent(world)[0]
    clear()
    assert sends(world, payments) == 1 and not_sent(world) == []
    case.worker = world.reviewer
    assert case.events().count("dispatch.blocked") == 1


def test_a_send_waits_for_the_fresh_read_that_its_policy_demands(world, payments):
    world.policy(actions={"refund": {"approvals": 1, "fresh_read": "PT1M"}})
    _, proposal = asleep(world, target="shop://order-1")
    world.approve(proposal)
    assert sends(world, payments) == 0 and "fresh read" in not_sent(world)[0]
    world.source.post("/sources", uri="shop://order-1", version="1")
    world.wait(seconds=6)
    assert sends(world, payments) == 1


def test_a_blocked_send_does_not_outlive_its_approval(world, payments):
    case, proposal = asleep(world)
    clear = freeze(world, case)
    world.approve(proposal)
    world.wait(hours=25)
    clear()
    assert sends(world, payments) == 0


def test_a_failed_send_waits_for_a_person_to_approve_it_again(world, payments, client):
    _, proposal = asleep(world)
    payments.on_send = 422, {}
    world.approve(proposal)
    assert sends(world, payments) == sends(world, payments) == 1
    assert not_sent(world) == ["Casekeep tried once to send “refund”, and that failed."]
    client.force_login(world.reviewer.actor)
    assert reverse("review-proposal", args=[proposal["id"]]) in client.get(reverse("inbox")).text
    payments.on_send = None
    world.approve(proposal)
    assert (sends(world, payments), not_sent(world)) == (2, [])


@pytest.mark.django_db(transaction=True)
def test_two_jobs_and_an_agent_at_one_moment_make_one_attempt(world, payments):
    case = world.open()
    proposal, start = case.approved(), Barrier(4)
    todos.catch_up_fully()

    def race(work):
        start.wait()
        return as_a_worker(work)

    def agent():
        return case.worker.call("POST", f"/proposals/{proposal['id']}/dispatch", {"lease": case.lease}).expect(201, 409)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(race, [follow_ups.work_batch] * 2 + [partial(dispatch_approved, UUID(proposal["id"])), agent]))
    assert (Attempt.objects.count(), sends(world, payments)) == (1, 1)


def test_the_setting_needs_brokering_and_ends_with_it(world, payments, client):
    assert "send_on_approval: true" in export_policy()
    client.force_login(world.admin.actor)
    assert "Casekeep, on approval" in client.get(reverse("admin:cases_destination_changelist")).text
    assert world.destination(brokered=False)["send_on_approval"] is False
    assert "send_on_approval" in world.admin.put("/destinations/payments", 400, send_on_approval=True)["errors"]
    assert not world.destination(brokered=True)["send_on_approval"]
    assert Destination.objects.get().sends_approved_since is None
