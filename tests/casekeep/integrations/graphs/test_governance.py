"""A thread is content like any other."""

from io import StringIO

import pytest
from django.core.management import call_command
from django.db import transaction
from langchain_core.messages import AIMessage
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.graph import MessagesState

from casekeep.integrations.casefile import document
from casekeep.integrations.casefile.importing import import_case
from casekeep_client import Conflict, Erased, Forbidden
from retention.models import Edge, Lookup, Record
from tests.casekeep.integrations.graphs.graphs import PAT, asking, chain, chat, said, say, thread
from tests.support.world import Work

MARK = "canary7"
MARKED = thread(f"{MARK}-thread", casekeep_subjects=[f"email:{MARK}@example.com"], note=MARK, run_id=MARK)


@pytest.fixture(autouse=True)
def own_files(settings, tmp_path):
    settings.ERASURE_LEDGER, settings.RESTORED_KEYS = tmp_path / "ledger", tmp_path / "keys"


def command(*arguments):
    call_command(*arguments, stdout=(out := StringIO()), stderr=StringIO())
    return out.getvalue()


def case_of(world, saver, config):
    return Work(world, saver.case_id(config), world.agent)


def refuse_late_writes(saver, config, old):
    late = {"configurable": config["configurable"] | old.config["configurable"]}
    with pytest.raises(Erased):
        saver.put(late, {**old.checkpoint, "id": empty_checkpoint()["id"]}, old.metadata, {})
    with pytest.raises(Erased):
        saver.put(config, old.checkpoint, old.metadata, {})
    with pytest.raises(Erased):
        saver.put_writes(late, [("__error__", MARK)], "task")


def test_erasing_a_subject_named_later_leaves_no_marker_and_late_writes_bring_none_back(world, saver, new_saver):
    graph = chain(MessagesState, saver, (MARK, chat(None)))
    say(graph, MARK, thread(f"{MARK}-thread"))
    say(graph, f"{MARK} again", MARKED)
    saver.copy_thread(f"{MARK}-thread", "copy")
    old = saver.get_tuple(MARKED)
    assert f"You said: {MARK}" in command("dump_text")

    request = world.request("erasure", f"email:{MARK}@example.com")
    assert new_saver().get_tuple(MARKED) is None
    refuse_late_writes(saver, MARKED, old)
    world.run("propagation")
    for each in (saver, new_saver()):
        refuse_late_writes(each, MARKED, old)
    assert world.privacy.get(request)["status"] == "done"
    assert MARK not in command("dump_text")
    assert not Lookup.objects.exists()
    command("verify")
    assert say(graph, "hello", MARKED) == ["hello", "You said: hello"]


def test_a_deleted_thread_stays_deleted_and_its_id_and_effects_live_on(world, saver, new_saver):
    say(chat(saver), MARK, thread())
    old, case = saver.get_tuple(thread()), world.open(reference="thread-1")
    assert case.id == saver.case_id(thread())
    world.agent.post(f"{case.path}/outcomes", lease=case.lease, key="refund", description="Refund it.")
    proposal = case.approved()
    world.verify(case.report(case.dispatch(proposal), "accepted"), True)

    new_saver().delete_thread("thread-1")
    with pytest.raises(Erased):
        saver.put_writes(thread(checkpoint_id=empty_checkpoint()["id"]), [("__error__", MARK)], "ahead")
    assert say(chat(saver), "hello", thread()) == ["hello", "You said: hello"]
    for each in (saver, new_saver()):
        refuse_late_writes(each, thread(), old)
    world.run("expiry", "propagation")
    assert MARK not in command("dump_text")
    assert (saver.case_id(thread()), case.read()["blockers"]) == (case.id, [])
    assert "effect_done" in case.dispatch(proposal, 409).blockers


def test_a_thread_deleted_in_the_middle_of_a_run_stops_it(world, saver, new_saver):
    def delete(state):
        new_saver().delete_thread("thread-1")
        return {"messages": [AIMessage(MARK)]}

    with pytest.raises(Erased):
        say(chain(MessagesState, saver, ("delete", delete), ("inner", chat(None))), MARK, thread())
    world.run("expiry")
    assert MARK not in command("dump_text")


def test_under_a_hold_deleting_and_pruning_hide_and_destroy_later(world, saver):
    say(chat(saver), MARK, thread())
    hold = world.privacy.post("/holds", reason="A dispute.", case=saver.case_id(thread()))
    saver.prune(["thread-1"])
    assert len(list(saver.list(thread()))) == 1
    saver.delete_thread("thread-1")
    world.run("expiry", "propagation")
    assert saver.get_tuple(thread()) is None
    assert not Record.objects.exclude(destroyed_at=None).exists()
    world.privacy.post(f"/holds/{hold['id']}/release", reason="Settled.")
    world.run("expiry")
    assert MARK not in command("dump_text")


def test_only_entitled_agents_reach_a_thread_and_nobody_while_its_subject_is_restricted(world, saver, new_saver):
    config = thread(casekeep_subjects=[PAT], run_id="run-1")
    say(chat(saver), MARK, config)
    outsiders = [world.add_agent(workflows=["other"]), world.add_agent(provider="elsewhere")]
    world.policy(providers=["here"])
    for outsider in map(new_saver, outsiders):
        for attempt in (outsider.get_tuple, outsider.case_id, lambda _, it=outsider: it.delete_thread("thread-1")):
            with pytest.raises(Forbidden):
                attempt(config)
    outsider.delete_for_runs(["run-1"])
    world.policy()
    assert new_saver(workflow="other").get_tuple(config) is None

    request = world.request("restriction", PAT)
    for attempt in (saver.get_tuple, lambda config: saver.put(config, empty_checkpoint(), {}, {})):
        with pytest.raises(Erased):
            attempt(config)
    world.privacy.post(f"{request}/lift", reason="Resolved.")
    assert said(chat(new_saver(world.substitute)).get_state(config).values)[0] == MARK
    assert world.privacy.get(f"/reads?case={saver.case_id(config)}&actor=substitute")["results"]
    package = world.privacy.get(f"{world.request('access', PAT)}/package")
    assert f"'content': 'You said: {MARK}'" in str(package)


def test_a_thread_is_no_context_and_no_parent_and_expires_with_its_case(world, saver):
    say(chat(saver), MARK, thread())
    case = case_of(world, saver, thread())
    summary = case.record(kind="summary")
    assert [record["kind"] for record in case.read()["context"]] == ["summary"]
    assert [edge.parent.kind for edge in Edge.objects.filter(child=summary["id"])] == ["task"]
    piece = Record.objects.filter(kind="graph_value").first()
    world.reviewer.post(f"/records/{piece.pk}/correct", 409, content="Other.", reason="It was wrong.")

    world.agent.post(f"{case.path}/close", disposition="Done.")
    say(chat(saver), "thanks", thread())
    world.wait(days=31)
    assert saver.get_tuple(thread()) is None
    with pytest.raises(Erased, match="expired"):
        say(chat(saver), "hello", thread())
    world.run("expiry")
    assert MARK not in command("dump_text")


def test_a_redacted_message_is_gone_from_copies_and_is_not_sent_back(world, saver):
    say(chat(saver), MARK, thread())
    saver.copy_thread("thread-1", "copy")
    with pytest.raises(Conflict):
        saver.copy_thread("thread-1", "copy")
    old = saver.get_tuple(thread())
    for record in Record.objects.filter(folder=saver.case_id(thread()), kind="graph_value"):
        if b"You said" in bytes(record.body):
            world.privacy.post(f"/records/{record.pk}/redact", reason="It must go.")
    with pytest.raises(Erased, match="redacted"):
        saver.put(old.config, {**old.checkpoint, "id": empty_checkpoint()["id"]}, {}, {})
    with pytest.raises(Erased):
        saver.get_tuple(thread("copy"))
    world.run("propagation")
    assert "You said" not in command("dump_text")


def test_a_restore_brings_back_threads_but_nothing_deleted_since(world, saver, new_saver, settings, tmp_path):
    say(chat(saver), MARK, thread("deleted"))
    say(chat(saver), MARK, thread("run", run_id="run-1"))
    chain(MessagesState, saver, ("inner", asking(None))).invoke({"messages": ["kept"]}, thread())
    command("backup", tmp_path / "backup")
    saver.prune(["deleted"])
    saver.delete_thread("deleted")
    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = "a new secret", [settings.SECRET_KEY]
    saver.delete_for_runs(["run-1"])
    command("restore", tmp_path / "backup")
    assert MARK not in command("dump_text")
    graph = chain(MessagesState, new_saver(), ("inner", asking(None)))
    assert said(graph.get_state(thread(), subgraphs=True).tasks[0].state.values) == ["kept"]


def test_a_case_file_carries_its_thread(world, saver, new_saver):
    say(chat(saver), "one", thread(casekeep_subjects=[PAT]))
    file = world.agent.get(f"/cases/{saver.case_id(thread())}/export").response.content
    with transaction.atomic():
        call_command("flush", interactive=False)
    import_case(document.read(file))
    assert say(chat(new_saver(world.add_agent())), "two", thread()) == ["one", "You said: one", "two", "You said: two"]
