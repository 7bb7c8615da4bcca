"""Adding an outcome, proposing and dispatching in one request."""

import pytest

from cases.actions import locking
from cases.models import Attempt, Outcome, Revision
from core import journal
from core.models import Event, IdempotencyKey
from tests.cases.test_races import post, race
from tests.support.world import REFUND

UNREVIEWED = {"refund": {"approvals": 0}}


def ask(case, expect=201, key=None, /, **fields):
    return case.worker.post(
        f"{case.path}/dispatch", expect, key, **{"lease": case.lease, "outcome": "new"} | REFUND | fields
    )


@pytest.fixture
def case(world):
    world.policy(actions=UNREVIEWED)
    return world.open()


def test_it_journals_what_the_three_requests_do(world, case):
    other = world.open()
    other.leased("outcomes", key="new", description="refund")
    by_steps = other.dispatch(other.propose("new", subject="order-2"))

    reply = ask(case)

    permission, outcome = reply["permission"], case.outcome("new")
    assert (permission["may_send"], permission["kind"], permission.keys()) == (True, "write", by_steps.keys())
    assert (outcome["description"], outcome["proposal"]["id"]) == ("refund", reply["proposal"])
    assert (case.events(), case.read()["revision"]) == (other.events(), other.read()["revision"])
    assert case.report(permission, "accepted")["status"] == "acknowledged"
    assert ask(case, outcome="refund", subject="order-3")["permission"]["may_send"]
    assert list(journal.faults()) == []


def test_neither_a_replay_nor_a_repeat_gives_a_second_permission(case):
    first, replay = ask(case, 201, "one"), ask(case, 201, "one")
    assert (replay["permission"]["id"], replay["permission"]["may_send"]) == (first["permission"]["id"], False)

    case.report(first["permission"], "not_sent")
    events = case.events()
    for key in ("two", "two"):
        again = ask(case, 200, key, amount="400.00", lease="ended")
        assert (again["proposal"], again["permission"]) == (None, None)
        assert again["outcome"]["proposal"]["amount"] == "40.00"
    assert (case.events(), Attempt.objects.count(), IdempotencyKey.objects.count()) == (events, 1, 1)


def test_a_blocked_dispatch_is_journalled_and_its_proposal_stays(world, case):
    held = ask(world.open())["permission"]

    reply = ask(case, 201, "one")

    assert (reply.blockers, reply["permission"]) == ({"effect_in_flight"}, None)
    assert case.events()[-3:] == ["outcome.added", "proposal.made", "dispatch.blocked"]
    case.report(held, "not_sent")
    replay = ask(case, 201, "one")
    assert (replay["proposal"], replay["permission"]) == (reply["proposal"], None)
    assert case.dispatch(reply["outcome"]["proposal"])["may_send"]


@pytest.mark.parametrize("fresh_read", [False, True])
def test_waiting_for_a_reviewer_is_not_journalled_as_blocked(world, fresh_read):
    world.policy(actions={"refund": {"fresh_read": fresh_read}})
    case = world.open()
    reply = ask(case)
    assert (reply.blockers, case.events()[-1]) == ({"approval_pending"}, "proposal.made")
    world.approve(reply["outcome"]["proposal"])
    assert ask(case, 200)["outcome"]["next"] == "dispatch"


def test_a_refused_request_leaves_nothing(case):
    case.leased("outcomes/refund/complete", result="Not needed.")
    events = case.events()
    assert ask(case, 409, lease="ended").blockers == {"lease_lost"}
    assert ask(case, 409, outcome="refund").blockers == {"effect_done"}
    assert "undoes" in ask(case, 400, undoes="missing")["errors"]
    assert (case.events(), Outcome.objects.count(), Revision.objects.count()) == (events, 1, 0)


def test_every_lock_of_the_dispatch_is_taken_before_the_journal(world, monkeypatch):
    cap = {"window": "P1D", "count": 5, "then": "block"}
    world.policy(actions=UNREVIEWED, caps=[cap | {"per": per} for per in ("subject", "data_subject", "agent", "case")])
    world.destination("payments")
    case, taken, lock_names = world.open(subjects=["email:pat@example.com"]), [], locking.lock_names
    events = case.events()
    monkeypatch.setattr(
        locking, "lock_names", lambda names: taken.append((set(names), journalled())) or lock_names(names)
    )

    def journalled():
        return Event.objects.filter(stream=case.id).count() > len(events)

    reply = ask(case, destination="Payments", subjects=["email:sam@example.com"])
    [(first, journalled_before)] = taken

    case.report(reply["permission"], "not_sent")
    assert case.dispatch({"id": reply["proposal"]})["may_send"]
    of_dispatch, _ = taken[-1]
    assert (first, journalled_before) == (of_dispatch, False)
    assert sum(name.startswith("cap ") for name in first) >= 5


@pytest.mark.django_db(transaction=True)
def test_racing_requests_for_one_slot_give_one_permission(world):
    world.policy(actions=UNREVIEWED)
    world.destination(send_seconds=3600)
    cases = [world.open() for _ in range(3)]

    replies = race(
        [post(each.worker, f"{each.path}/dispatch", lease=each.lease, outcome="new", **REFUND) for each in cases * 2]
    )

    assert sorted(reply.code for reply in replies) == [200] * 3 + [201] * 3
    assert sum(bool(reply["permission"]) for reply in replies) == Attempt.objects.count() == 1
