"""A case's stamp must change with whatever can block it, or free it, without an event of its own."""

from datetime import timedelta

import pytest

from casekeep.integrations.feed import stamps
from casekeep.operations import held_replies
from cases.queries.cases import load_unchecked_with_time

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def no_change_by_the_clock_alone(monkeypatch):
    monkeypatch.setattr(stamps, "MAX_SECONDS", 1 << 200)


def stamp(case, **later):
    row, now = load_unchecked_with_time(case.id)
    return stamps.stamp_of(row, now + timedelta(**later))


def test_it_changes_with_time_policy_sources_and_other_cases_and_not_otherwise(world):
    case, other = world.open(deadline=world.later(hours=3)), world.open()
    assert world.source and world.admin and world.reviewer
    case.checkpoint(sources=[{"uri": "order:1", "version": "1", "classification": "internal", "max_age": "PT1H"}])
    case.propose()
    theirs = other.propose()
    world.run("inbox")
    first = stamp(case)
    case.leased("heartbeat", 200)
    world.open()
    world.run("inbox")
    assert stamp(case, minutes=30) == first

    seen = [first, stamp(case, hours=2), stamp(case, hours=4)]
    world.source.post("/sources", uri="order:1", version="2")
    seen.append(stamp(case))
    world.refuse(theirs)
    world.run("inbox")
    seen.append(stamp(case))
    world.policy(actions={"refund": {"approvals": 0}})
    seen.append(stamp(case))
    assert len(set(seen)) == len(seen)


def test_it_keeps_changing_while_no_worker_has_seen_the_case_or_an_attempt_is_unsettled(world):
    case = world.open()
    proposal = case.approved()
    assert stamp(case) != stamp(case, seconds=stamps.UNSURE_SECONDS)
    case.report(case.dispatch(proposal), "no_response")
    world.run("inbox")
    assert stamp(case) != stamp(case, seconds=stamps.UNSURE_SECONDS)


def test_a_reply_with_another_stamp_is_not_held(world):
    def is_held(given):
        reply = world.agent.get(f"/events?after=now&case={case.id}&wait=20&stamp={given}")
        return held_replies.asked_for(reply.response.wsgi_request.META) is not None

    case = world.open()
    world.run("inbox")
    assert is_held(stamp(case))
    assert not is_held("0" * 16)
