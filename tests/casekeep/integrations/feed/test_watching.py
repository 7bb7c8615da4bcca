"""Which held replies of the feed are let go. `test_web_worker.py` has the holding itself."""

import pytest

from casekeep.integrations.feed.watching import with_news
from casekeep.operations import held_replies
from core.actions import actors, tokens
from core.models import Token
from tests.casekeep.integrations.feed.test_feed import Follower, note, open_transaction
from tests.support.counting import cost_of

pytestmark = pytest.mark.django_db(transaction=True)


def hold_of(follower):
    return held_replies.asked_for(follower.ask(follower.cursor).response.wsgi_request.META)


def watch(caller, **filters):
    return hold_of(Follower(caller, wait=20, **filters)).watch


def test_only_an_empty_reply_is_held_and_only_if_asked(world):
    case = world.open()
    waiting = Follower(world.agent, case=case.id, wait=2.5)
    assert hold_of(waiting).seconds == 2.5
    assert hold_of(Follower(world.agent, case=case.id)) is None
    note(case, "test.noted")
    assert hold_of(waiting) is None
    for bad in ("-1", "61", "nan", "soon"):
        assert "wait" in world.agent.get(f"/events?wait={bad}", 400)["errors"]


def test_news_of_a_case_ends_only_the_waits_that_follow_it(world):
    case, other = world.open(), world.open()
    ours, theirs, anything = watch(world.agent, case=case.id), watch(world.agent, case=other.id), watch(world.agent)
    assert with_news([ours, theirs, anything]) == []
    assert cost_of(lambda: with_news([ours, theirs, anything])).statements == 1
    note(case, "test.noted")
    later = watch(world.agent, case=case.id)
    assert with_news([ours, theirs, anything, later]) == [ours, anything]
    assert cost_of(lambda: with_news([theirs, later])).statements == 1


def test_news_that_came_before_a_wait_joined_the_others_is_not_missed(world):
    case, other = world.open(), world.open()
    early, joining = watch(world.agent, case=other.id), watch(world.agent, case=case.id)
    note(case, "test.noted")
    assert with_news([early]) == []
    assert with_news([early, joining]) == [joining]


def test_a_late_commit_is_news(world):
    case, other = world.open(), world.open()
    with open_transaction() as slowly:
        slowly(note, case, "test.slow")
        note(other, "test.quick")
        follower, waiting = Follower(world.agent, case=case.id), watch(world.agent, case=case.id)
        assert (with_news([waiting]), follower.types()) == ([], [])
    assert (with_news([waiting]), follower.types()) == ([waiting], ["test.slow"])


def test_a_wait_ends_when_its_token_or_its_actor_loses_access(world):
    case = world.open()
    waits = [watch(caller, case=case.id) for caller in (world.agent, world.substitute, world.reviewer)]
    tokens.revoke_token(token=Token.objects.get(actor=world.agent.actor), by=None)
    assert with_news(waits) == waits[:1]
    world.agent.get(f"/events?case={case.id}&wait=20", 401)
    actors.change_access(actor=world.substitute.actor, access=actors.Access(workflows=["quotes"]), by=None)
    assert with_news(waits[1:]) == waits[1:2]
    world.substitute.get(f"/events?case={case.id}&wait=20", 404)
