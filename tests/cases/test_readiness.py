"""`case.ready`, `ready=true`, and the event for an expired approval."""

import pytest

from core.models import Event


def calls(world, case, type="case.ready"):
    """The data of each such event, once the job has run."""
    world.run("inbox")
    return list(Event.objects.filter(stream=case.id, type=type).order_by("number").values_list("data", flat=True))


def listed(world, ready="true", by=None):
    return [each["id"] for each in (by or world.agent).get(f"/cases?ready={ready}")["results"]]


def decided(decide):
    def sleep(world, case):
        proposal = case.propose()
        return lambda: decide(world, proposal)

    return sleep


def send_back(world, proposal):
    world.reviewer.post(f"/proposals/{proposal['id']}/request-changes", revision=1, reason="Less.")


def unknown(found):
    def sleep(world, case):
        attempt = case.sent("no_response")
        world.wait(seconds=61)
        return lambda: world.verify(attempt, found)

    return sleep


def waiting(world, case):
    wait = case.leased("waits", description="The courier.", until=world.later(days=1))
    return lambda: world.agent.post(f"/waits/{wait['id']}/end")


def frozen(**which):
    def sleep(world, case):
        case.approved()
        freeze = world.admin.post("/freezes", reason="An incident.", **which)
        return lambda: world.admin.post(f"/freezes/{freeze['id']}/lift", reason="Over.")

    return sleep


def slot_taken(world, case):
    other = world.open(by=world.substitute).sent("no_response")
    case.approved()
    world.wait(seconds=61)
    return lambda: world.verify(other, False)


def asked_by_a_person(world, case):
    case.propose()
    return lambda: world.reviewer.post(f"{case.path}/questions", text="Which lamp?")


SLEEPS = {
    "approved": (decided(lambda world, proposal: world.approve(proposal)), "proposal.approved"),
    "lowered": (decided(lambda world, proposal: world.approve(proposal, amount="5.00")), "proposal.approved"),
    "declined": (decided(lambda world, proposal: world.decline(proposal)), "proposal.declined"),
    "refused": (decided(lambda world, proposal: world.refuse(proposal)), "proposal.refused"),
    "sent back": (decided(send_back), "proposal.changes_requested"),
    "policy eased": (decided(lambda world, _: world.policy(actions={"refund": {"approvals": 0}})), "unblocked"),
    "found": (unknown(True), "attempt.verified"),
    "absent": (unknown(False), "attempt.verified"),
    "wait over": (waiting, "wait.ended"),
    "all unfrozen": (frozen(), "proposal.approved"),
    "one unfrozen": (frozen(destination="payments"), "proposal.approved"),
    "slot freed": (slot_taken, "proposal.approved"),
    "asked": (asked_by_a_person, "question.asked"),
}


@pytest.mark.parametrize("why", SLEEPS)
def test_a_case_is_announced_once_when_its_agent_can_go_on(world, why):
    case, (sleep, reason) = world.open(), SLEEPS[why]
    wake = sleep(world, case)
    case.leased("pause")
    assert calls(world, case) == [] and case.id not in listed(world) and case.id in listed(world, "false")
    wake()
    assert case.id in listed(world)
    assert calls(world, case) == [{"reasons": [reason]}]
    # A worker that is called and gets nowhere is not called again.
    assert case.resume()["lease"] and case.id not in listed(world)
    if why == "declined":
        case.dispatch(case.outcome()["proposal"], 409)
    assert len(calls(world, case)) == 1
    case.leased("pause")
    assert len(calls(world, case)) == 1 and case.id in listed(world)


def test_an_answer_and_a_lapsed_lease_each_call_once(world):
    case = world.open()
    question = case.leased("questions", text="Which lamp?")
    case.leased("pause")
    assert calls(world, case) == []
    world.reviewer.post(f"/questions/{question['id']}/answer", text="The red one.")
    assert calls(world, case) == [{"reasons": ["question.answered"]}]
    case.resume()
    world.wait(minutes=6)
    assert listed(world) == [case.id]
    world.run("reconciliation")
    assert calls(world, case)[1:] == [{"reasons": ["lease.lapsed"]}]


def test_news_during_a_lease_is_announced_at_the_pause_unless_the_worker_acted_on_it(world):
    missed, seen = world.open(), world.open()
    missed.approved(subject="order-2")
    seen.report(seen.sent(), "rejected")
    assert calls(world, missed) == []
    for case in (missed, seen):
        case.leased("pause")
    assert (len(calls(world, missed)), calls(world, seen)) == (1, [])


def test_a_freeze_that_no_check_saw_still_ends_with_a_call(world):
    world.policy(actions={"refund": {"approvals": 0}})
    stopped, turned_away = world.open(), world.open(resume=False)
    proposal = stopped.propose()
    freeze = world.admin.post("/freezes", reason="An incident.")
    stopped.dispatch(proposal, 409)
    stopped.leased("pause")
    assert not turned_away.resume()["lease"]
    world.admin.post(f"/freezes/{freeze['id']}/lift", reason="Over.")
    assert calls(world, stopped) == calls(world, turned_away) == [{"reasons": ["unblocked"]}]


def test_an_agent_that_is_turned_away_is_called_after_a_person_but_not_after_an_agent(world):
    case = world.open(by=world.reviewer, resume=False)
    assert calls(world, case) == [{"reasons": ["case.opened"]}]
    for holder, count in ((world.substitute, 1), (world.reviewer, 2)):
        case.resume(by=holder)
        assert not world.agent.post(f"{case.path}/resume")["lease"]
        case.leased("pause")
        assert len(calls(world, case)) == count


def test_the_first_of_two_approvals_calls_nobody_though_other_work_is_left(world):
    world.policy(actions={"refund": {"approvals": 2}})
    case = world.open("refund", "email")
    proposal = case.approved()
    case.leased("pause")
    assert calls(world, case) == [] and listed(world) == [case.id]
    world.approve(proposal, by=world.add_person())
    assert len(calls(world, case)) == 1


def test_the_list_is_paged_and_holds_only_open_cases_that_the_caller_may_read(world):
    first, second, closed = (world.open(resume=False) for _ in range(3))
    world.agent.post(f"{closed.path}/close", disposition="Not needed.")
    page = world.agent.get("/cases?ready=true&limit=1")
    following = world.agent.get(page["next"].partition("/api/v1")[2])
    assert [each["id"] for each in page["results"] + following["results"]] == [second.id, first.id]
    assert following["next"] is None and listed(world, by=world.add_agent(workflows=["other"])) == []
    assert "ready" in world.agent.get("/cases?ready=soon", 400)["errors"]


def test_each_approval_that_runs_out_unsent_is_an_event_once(world):
    case, sent = world.open(), world.open()
    sent.sent("accepted", subject="order-2")
    proposal = case.approved()
    case.leased("pause")
    for count in (1, 2):
        assert len(calls(world, case, "approval.expired")) == count - 1 and case.id in listed(world)
        world.wait(hours=25)
        assert case.id not in listed(world)
        assert [each["outcome"] for each in calls(world, case, "approval.expired")] == ["refund"] * count
        world.approve(proposal)
    assert calls(world, sent, "approval.expired") == [] and len(calls(world, case)) == 3
