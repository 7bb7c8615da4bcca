from datetime import timedelta

import pytest

from reconciliation.actions import resume_reads
from tests.reconciliation.payments import run_job

ORDER = "crm://orders/a b/1"


@pytest.fixture
def crm(world, stub):
    server = stub((200, {"version": 1}))
    source = {"prefix": "crm://orders/", "url": server.url + "/orders/{id}"}
    world.destination("crm", connector={"type": "http", "source": source})
    return server


def pause_for_an_hour(world, case):
    case.leased("pause")
    world.wait(hours=1)
    run_job()


@pytest.mark.parametrize(
    ("answer", "blockers"),
    [((200, {"version": 1}), set()), ((200, {"version": 2}), {"source_changed"}), ((404, {}), {"source_changed"})],
)
def test_the_gate_sees_what_became_of_a_source_during_a_pause(world, crm, answer, blockers, monkeypatch):
    # Or a resume that came over a second after the job would read it again.
    monkeypatch.setattr(resume_reads, "RECENT", timedelta(minutes=1))
    case = world.open()
    run_job()
    case.checkpoint(sources=[{"uri": ORDER, "version": "1"}, {"uri": "wiki://refunds", "version": "1"}])
    crm.answer = answer
    pause_for_an_hour(world, case)
    assert case.resume().blockers == blockers
    assert [heard.path for heard in crm.heard] == ["/orders/a%20b%2F1"]


def test_a_target_that_changed_during_a_pause_stops_the_approved_effect(world, crm):
    case = world.open(target=ORDER)
    run_job()
    proposal = case.approved()
    crm.answer = 200, {"version": 2}
    pause_for_an_hour(world, case)
    assert case.resume()["verdict"] == "escalate"
    assert case.dispatch(proposal, 409).blockers == {"target_changed"}


def test_a_closed_cases_sources_are_left_alone(world, crm):
    world.reviewer.post(f"{world.open(target=ORDER, resume=False).path}/cancel", reason="Not wanted.")
    run_job()
    assert crm.heard == []


def test_where_policy_demands_a_fresh_read_dispatch_waits_for_one_that_worked(world, crm):
    world.policy(actions={"refund": {"fresh_read": "PT30S"}})
    case = world.open(target=ORDER)
    run_job()
    proposal = case.approved()
    world.wait(seconds=31)
    crm.answer = 401, {}
    for _ in range(2):
        [blocker] = case.dispatch(proposal, 409)["blockers"]
        assert (blocker["code"], blocker["retry_after"]) == ("source_stale", 2)
        run_job()
    assert world.admin.get("/destinations/crm")["health"]["fault"] == "credential"
    crm.answer = 200, {"version": 1}
    case.dispatch(proposal, 409)
    run_job()
    case.dispatch(proposal)
