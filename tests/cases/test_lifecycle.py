import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.world import Caller


def test_a_known_reference_gives_the_same_case_from_any_conversation(world):
    case = world.open(reference="T-1", conversation="chat-1")
    world.verify(case.sent(), True)
    again = world.substitute.post("/cases", 200, workflow="refunds", objective="x", reference="T-1", conversation="c2")
    assert (again["id"], again["conversation"]) == (case.id, "chat-1")
    assert world.open(workflow="other", reference="T-1").id != case.id


def test_an_approval_stays_in_its_own_case_within_a_conversation(world):
    first, second = world.open(conversation="chat-1"), world.open(conversation="chat-1")
    world.open(conversation="chat-2")
    first.approved()
    assert second.propose()["status"] == "pending"
    page = world.agent.get("/cases?conversation=chat-1&limit=1")
    rest = world.agent.get(page["next"].partition("/api/v1")[2])
    assert ([each["id"] for each in page["results"] + rest["results"]], rest["next"]) == ([second.id, first.id], None)


def test_the_owner_is_the_opening_agents_operator(world):
    assert world.open(by=world.add_agent(operator=world.reviewer.actor)).read()["owner"] == "reviewer"
    assert "owner" in world.agent.post("/cases", 400, workflow="w", objective="o", owner="nobody")["errors"]


@pytest.mark.parametrize("afters", [{"a": ["b"], "b": ["a"]}, {"a": ["a"]}, {"a": ["missing"]}])
def test_outcomes_that_could_never_start_are_refused_and_nothing_is_kept(world, afters):
    outcomes = [{"key": key, "description": "d", "after": after} for key, after in afters.items()]
    assert "outcomes" in world.agent.post("/cases", 400, workflow="w", objective="o", outcomes=outcomes)["errors"]
    assert world.agent.get("/cases")["results"] == []


def test_only_an_outcome_with_no_write_is_completed_by_saying_so(world):
    case = world.open("answer", "refund")
    case.propose()
    case.leased("outcomes/refund/complete", 400, result="Done, honestly.")
    case.leased("outcomes/answer/complete", result={"said": "yes"})
    assert (case.outcome("answer")["next"], case.outcome("answer")["result"]) == ("done", {"said": "yes"})
    assert case.propose("answer", 409).blockers == {"effect_done"}


def test_a_dropped_branch_does_not_come_back(world):
    case = world.open("refund", "replace")
    proposal = case.approved("replace")
    seen = case.read()["revision"]
    amended = case.amend(objective="Refund only.", outcomes=[{"key": "refund", "description": "Refund it all."}])
    assert (amended["objective"], amended["outcomes"][0]["description"]) == ("Refund only.", "Refund it all.")
    assert case.leased("outcomes", 200, key="replace", description="Again.")["status"] == "dropped"
    assert case.dispatch(proposal, 409).blockers == {"action_prohibited"}
    assert case.outcome("replace")["next"] == "stopped"
    assert case.amend(409, revision=seen)["code"] == "stale_revision"


def test_an_outcome_with_an_unsettled_effect_cannot_be_dropped(world):
    case = world.open()
    case.sent("no_response")
    assert case.amend(409, outcomes=[]).blockers == {"effect_unknown"}


def test_a_passed_deadline_stops_the_case_until_it_is_amended(world):
    case = world.open(deadline=world.later(minutes=1))
    world.wait(minutes=2)
    assert (case.resume().blockers, case.resume()["lease"]) == ({"deadline_passed"}, None)
    case.amend(deadline=None)
    assert case.resume()["verdict"] == "continue"


def test_cancelling_stops_new_work_but_not_reconciliation(world):
    case = world.open("a", "b")
    attempt, waiting = case.sent(None, "a"), case.approved("b", subject="order-2")
    assert world.reviewer.post(f"{case.path}/cancel", reason="Withdrawn.")["unrecalled"] == [attempt["id"]]
    resumed = case.resume()
    assert (resumed["verdict"], resumed["lease"]) == ("stop", None)
    assert "case_cancelled" in case.dispatch(waiting, 409).blockers
    case.report(attempt, "no_response")
    assert world.agent.post(f"{case.path}/close", 409, disposition="Over.").blockers == {"effect_unknown"}
    world.verify(attempt, True)
    assert world.agent.post(f"{case.path}/close", disposition="Over.")["status"] == "closed"


def test_reopening_revives_no_approval_and_no_token(world):
    case = world.open()
    proposal = case.approved()
    scoped = Caller(None, world.agent.post(f"{case.path}/tokens", expires_at=world.later(days=1))["token"])
    world.agent.post(f"{case.path}/close", disposition="No answer.")
    world.reviewer.post(f"{case.path}/reopen", reason="They wrote back.")
    case.resume()
    assert case.dispatch(proposal, 409).blockers == {"approval_pending"}
    scoped.get(case.path, 401)


def test_a_case_token_reaches_one_case_and_carries_no_persons_authority(world):
    case, other = world.open(), world.open()
    scoped = Caller(None, world.reviewer.post(f"{case.path}/tokens", expires_at=world.later(hours=1))["token"])
    assert [each["id"] for each in scoped.get("/cases")["results"]] == [case.id]
    scoped.get(other.path, 404)
    scoped.get(f"/records/{other.record()['id']}", 404)
    scoped.post("/cases", 403, workflow="refunds", objective="More.")
    scoped.post(f"{case.path}/tokens", 403, expires_at=world.later(days=9))
    world.approve(case.propose(), 403, by=scoped)
    world.wait(hours=2)
    scoped.get(case.path, 401)


def test_resume_and_dispatch_take_as_many_queries_after_a_long_history(world):
    def queries(rounds):
        case = world.open(subjects=[f"customer:{rounds}"])
        for number in range(rounds):
            case.checkpoint(sources=[{"uri": "a", "version": "1"}], findings=[{"key": str(number), "text": "x"}])
            case.record()
            case.sent("rejected", subject=f"order-{rounds}-{number}")
            world.open()
        proposal = case.approved(subject=f"last-{rounds}")
        with CaptureQueriesContext(connection) as resuming:
            case.resume()
        with CaptureQueriesContext(connection) as dispatching:
            case.dispatch(proposal)
        return len(resuming), len(dispatching)

    assert queries(1) == queries(8)
