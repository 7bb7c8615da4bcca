"""A thread never says that it is over."""

import pytest

from cases.models import Escalation
from retention.models import Record
from tests.casekeep.integrations.graphs.graphs import chat, say, thread
from tests.support.world import Work


@pytest.fixture
def talk(world, saver):
    def first_turn(name):
        say(chat(saver), "one", thread(name))
        return Work(world, saver.case_id(thread(name)), world.agent)

    return first_turn


def idle(world, days=4):
    world.wait(days=days)
    world.run("escalation", "expiry")


def test_an_idle_thread_bothers_nobody_goes_on_at_its_next_turn_and_in_the_end_expires(world, saver, talk):
    case = talk("chat")
    idle(world)
    assert case.read()["status"] == "closed"
    idle(world, 25)
    assert say(chat(saver), "two", thread("chat")) == ["one", "You said: one", "two", "You said: two"]
    assert case.read()["status"] == "open"
    idle(world, 10)
    assert saver.get_tuple(thread("chat"))

    idle(world, 31)
    assert not Record.objects.filter(kind__startswith="graph_", destroyed_at=None).exists()
    assert say(chat(saver), "one", thread("chat")) == ["one", "You said: one"]
    assert not Escalation.objects.exists()


def test_a_resume_reopens_an_idle_thread_unless_someone_has_closed_it(world, saver, talk):
    case = talk("chat")
    idle(world)
    assert case.resume()["lease"]
    idle(world)
    world.reviewer.post(f"{case.path}/close", disposition="No more of this.")
    say(chat(saver), "two", thread("chat"))
    assert case.resume().blockers == {"case_closed"}


def test_a_thread_that_waits_for_someone_stays_open_and_escalates(world, talk):
    waiting, refused = talk("waiting"), talk("refused")
    for case in (waiting, refused):
        case.resume()
        case.leased("outcomes", key="refund", description="Refund it.")
        proposal = case.propose(subject=case.id)
    world.refuse(proposal)
    no_thread = world.open(outcomes=[])
    idle(world)
    assert [case.read()["status"] for case in (waiting, refused, no_thread)] == ["open", "closed", "open"]
    assert {str(each.case_id) for each in Escalation.objects.all()} == {waiting.id, no_thread.id}


def test_a_thread_with_a_wait_or_an_effect_to_undo_is_not_closed(world, talk):
    waiting, changed = talk("waiting"), talk("changed")
    waiting.resume()
    waiting.leased("waits", description="The bank.", until=world.later(days=10))
    changed.resume()
    world.policy(changed.read()["workflow"], actions={"refund": {"undo": "recharge"}})
    changed.leased("outcomes", key="refund", description="Refund it.")
    world.verify(changed.sent("accepted"), True)
    idle(world)
    world.run("escalation")
    assert [case.read()["status"] for case in (waiting, changed)] == ["open", "open"]
    assert [str(each.case_id) for each in Escalation.objects.all()] == [changed.id]
