"""A thread that has stopped short is in an inbox before its state can expire, and says so if it has."""

import pytest
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, Send

from casekeep_client import Erased
from cases.models import Escalation
from tests.casekeep.integrations.graphs.graphs import asking, chain, chat, said, say, thread
from tests.casekeep.integrations.graphs.test_idle_threads import idle
from tests.support.world import Work


def case_of(world, saver, name):
    return Work(world, saver.case_id(thread(name)), world.agent)


def escalated():
    return {str(id) for id in Escalation.objects.filter(ended_at=None).values_list("case", flat=True)}


def test_a_thread_at_an_interrupt_or_a_breakpoint_escalates_and_keeps_its_state(world, saver, desk):
    def fail(state):
        raise ValueError

    fanning = StateGraph(MessagesState).add_node("work", lambda state: None)
    fanning.add_conditional_edges(START, lambda state: [Send("work", state)])
    stopped = {
        "asking": asking(saver),
        "nested": chain(MessagesState, saver, ("inner", asking(None))),
        "breakpoint": chat(None).builder.compile(saver, interrupt_before=["reply"]),
        "fanning": fanning.compile(saver, interrupt_before=["work"]),
    }
    for name, graph in (stopped | {"over": chat(saver), "fanned": fanning.compile(saver)}).items():
        say(graph, "one", thread(name))
    with pytest.raises(ValueError):
        say(chain(MessagesState, saver, ("fail", fail)), "one", thread("raised"))

    idle(world)
    assert escalated() == {case_of(world, saver, name).id for name in stopped}
    assert "· one" in desk.read("inbox")
    assert {case_of(world, saver, name).read()["status"] for name in ("over", "fanned", "raised")} == {"closed"}

    idle(world, 40)
    assert said(asking(saver).invoke(Command(resume="Yes."), thread("asking"))) == ["one", "Yes."]
    idle(world)
    case = case_of(world, saver, "asking")
    assert case.read()["status"] == "closed" and case.id not in escalated()


def test_a_thread_that_expired_while_it_waited_says_so_until_it_is_deleted(world, saver, new_saver):
    say(asking(saver), "one", thread())
    case = case_of(world, saver, "thread-1")
    world.reviewer.post(f"{case.path}/close", disposition="Nobody answered.")
    world.wait(days=31)
    for _ in ("before its records are destroyed", "after"):
        for request in (Command(resume="Yes."), None):
            with pytest.raises(Erased, match="expired while it waited"):
                asking(new_saver()).invoke(request, thread())
        world.run("expiry")
    assert list(saver.list(None)) == []
    saver.delete_thread("thread-1")
    world.reviewer.post(f"{case.path}/reopen", reason="They wrote again.")
    assert say(chat(saver), "two", thread()) == ["two", "You said: two"]


def test_a_finished_thread_that_expired_cannot_be_resumed_and_warns_as_it_starts_again(world, saver, caplog):
    say(asking(saver), "one", thread())
    asking(saver).invoke(Command(resume="Yes."), thread())
    idle(world)
    idle(world, 31)
    with pytest.raises(Erased, match="has expired"):
        asking(saver).invoke(Command(resume="Yes."), thread())
    assert say(chat(saver), "two", thread()) == ["two", "You said: two"]
    assert "has expired, so this run starts it afresh" in caplog.text
