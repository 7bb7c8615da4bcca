"""What was written under a key still works once that key has been rotated out and dropped."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import OperationalError, connection, transaction
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from casekeep_client import Client
from casekeep_client.langgraph import CasekeepSaver
from cases.actions.settlement import lock_attempt
from cases.models import Attempt, Source
from core import keyring, outbox
from core.api import idempotency
from core.errors import Conflict
from retention.models import Subject
from tests.casekeep.operations.rotation.conftest import NEW, NEWER, OLD
from tests.core.signin.test_second_factor import admitted, after_password, code_for, turn_on
from tests.reconciliation.payments import TOKEN, Payments, run_job
from tests.support import callbacks
from tests.support.pages import person
from tests.support.world import Caller

PAT = "email:pat@example.com"


def blockers_for(world, **fields):
    case = world.open()
    return case.dispatch(case.approved(**fields), 409).blockers


def test_slots_repeat_windows_and_refusals_hold_through_two_rotations(world, keys):
    unknown = world.open(subjects=[PAT]).sent("no_response", subject="unknown")
    world.verify(world.open().sent("accepted", subject="done"), True)
    world.refuse(world.open().propose(subject="refused"))
    # With its content gone, nothing could work this hash out again.
    world.verify(world.open(subjects=[PAT]).sent("accepted", subject="erased"), True)
    world.request("erasure", PAT)
    world.run("propagation")
    for key in (NEW, NEWER):
        keys.rotate(key)
        assert blockers_for(world, subject="unknown") == {"effect_unknown"}
        assert blockers_for(world, subject="done") == blockers_for(world, subject="erased") == {"effect_done"}
        case = world.open()
        assert "refused" in case.dispatch(case.propose(subject="refused"), 409).blockers
    world.wait(minutes=2)
    world.resolve(unknown, "failed")
    assert world.open().sent(subject="unknown")["may_send"]


def test_references_leases_tokens_cursors_and_idempotency_keys_hold(world, keys):
    case = world.open(reference="T-1", conversation="chat-1")
    world.open()
    asked = {"expires_at": world.later(hours=1)}
    token = world.agent.post(f"{case.path}/tokens", 201, "token", **asked)["token"]
    proposal = case.approved()
    attempt = case.dispatch(proposal, key="send")
    page, feed = world.agent.get("/cases?limit=1")["next"], world.agent.get("/events?after=now")["cursor"]
    keys.rotate()
    assert world.open(reference="T-1", resume=False).id == case.id
    assert [each["id"] for each in world.agent.get("/cases?conversation=chat-1")["results"]] == [case.id]
    case.checkpoint()
    assert world.agent.post(f"{case.path}/tokens", 201, "token", **asked)["token"] == token
    assert case.read(Caller(world.agent.actor, token))["id"] == case.id
    again = case.dispatch(proposal, key="send")
    assert (again["id"], again["may_send"]) == (attempt["id"], False)
    assert len(world.agent.get(page.partition("/api/v1")[2])["results"]) == 1
    world.agent.get(f"/events?after={feed}")


def test_a_subject_is_one_person_under_every_key(world, keys):
    before = world.open(subjects=[PAT]).record()
    world.request("restriction", "email:sam@example.com")
    keys.rotate()
    after = world.open(subjects=[PAT]).record()
    world.agent.post("/cases", 410, workflow="refunds", objective="Hello.", subjects=["email:sam@example.com"])
    request = world.request("erasure", PAT)
    world.run("propagation")
    assert world.privacy.get(request)["status"] == "done" and Subject.objects.count() == 2
    for record in (before, after):
        world.agent.get(f"/records/{record['id']}", 410)


def test_a_hold_covers_someone_who_was_erased_and_comes_back_under_a_new_key(world, keys):
    world.privacy.post("/holds", reason="Litigation.", subject=PAT)
    world.request("erasure", PAT)
    world.run("propagation")
    keys.rotate()
    note = world.open(subjects=[PAT]).record()
    world.privacy.post(f"/records/{note['id']}/redact", reason="Wrong case.")
    world.run("propagation")
    assert Subject.objects.values("key").distinct().count() == 1
    assert world.privacy.get(f"/records/{note['id']}", 410) and _is_kept(note)


def _is_kept(record):
    with connection.cursor() as cursor:
        cursor.execute("SELECT body IS NOT NULL FROM retention_record WHERE id = %s", [record["id"]])
        return cursor.fetchone()[0]


@pytest.mark.parametrize("declared_first", [True, False])
@pytest.mark.parametrize("erased", [0, 1])
def test_a_source_is_kept_while_a_case_under_either_key_cites_it(world, keys, declared_first, erased):
    def citing(subject):
        case = world.open(subjects=[subject])
        case.checkpoint(sources=[{"uri": "crm://order/1", "version": "1"}])
        return case

    subjects = [PAT, "email:sam@example.com"]
    cases = [citing(subjects[0])]
    if declared_first:
        world.source.post("/sources", uri="crm://order/1", version="1")
    keys.rotate()
    cases.append(citing(subjects[1]))
    world.source.post("/sources", uri="crm://order/1", version="2")
    world.request("erasure", subjects[erased])
    world.run("propagation")
    assert "source_changed" in cases[1 - erased].read().blockers
    world.request("erasure", subjects[1 - erased])
    world.run("propagation")
    assert not Source.objects.exists()


def test_connectors_webhooks_and_callbacks_go_on(world, keys, stub):
    payments, chat = Payments(world, stub).connect(), stub((200, {}))
    world.destination(callbacks={"scheme": "standard", "secrets": [callbacks.SECRET]})
    webhook, _ = outbox.set_webhook(None, url=chat.url)
    early = callbacks.event(correlation_id="re_1")
    assert callbacks.deliver(early, id="early")["result"] == "parked"
    keys.rotate()
    assert callbacks.deliver(early, id="early")["result"] == "duplicate"
    case = world.open()
    attempt = case.report(case.sent(), "accepted", correlation_id="re_1")
    assert payments.after(attempt)["basis"] == "callback"
    payments.prove()
    payments.after(world.open().sent("no_response", subject="order-2"), seconds=5)
    assert payments.server.heard[-1].headers["Authorization"] == f"Bearer {TOKEN}"
    outbox.queue(webhook, "test", now=Attempt.objects.latest("changed_at").changed_at, data={})
    assert outbox.post_one() and len(chat.heard) == 1


def test_a_brokered_send_is_held_back_by_a_dispute_under_the_old_key(world, keys, stub):
    first = world.open().sent("not_sent")
    keys.rotate()
    payments = Payments(world, stub).connect(brokered=True)
    second = world.open().sent()
    assert world.verify(first, True)["status"] in ("disputed", "succeeded")
    run_job()
    assert (payments.count("POST"), world.reviewer.get(f"/attempts/{second['id']}")["status"]) == (0, "failed")


def test_second_factors_go_on(keys):
    person("careful", "admin")
    app, recovery = turn_on(after_password())
    keys.rotate()
    assert admitted(code_for(app)) and admitted(recovery[0]) and not admitted("000000")


def elsewhere(function):
    """On another connection, which gives up on a lock at once."""

    def run():
        try:
            with transaction.atomic():
                connection.cursor().execute("SET LOCAL lock_timeout = '50ms'")
                return function()
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(run).result()


@pytest.mark.django_db(transaction=True)
def test_writers_under_different_keys_take_the_same_locks(world, keys, monkeypatch):
    old = world.open().sent("not_sent")
    keys.rotate()
    new = world.open().sent()
    assert len(set(Attempt.objects.values_list("slot", flat=True))) == 2
    with transaction.atomic(), lock_attempt(old["id"], None), pytest.raises(OperationalError, match="lock timeout"):
        elsewhere(lambda: lock_attempt(new["id"], None).__enter__())

    def claim():
        return idempotency.claim("key", by=world.agent.actor, path="/", body={}).earlier()

    with transaction.atomic():
        claim()
        monkeypatch.setattr(keyring, "secrets", lambda: [OLD, NEW])
        with pytest.raises(Conflict, match="still running"):
            elsewhere(claim)


def test_a_thread_resumes_inside_its_subgraph(world, keys, live_server):
    def ask(state):
        return {"messages": [AIMessage(interrupt("Refund the lamp?"))]}

    def run(given):
        inner = StateGraph(MessagesState).add_node(ask).add_edge(START, "ask").compile()
        outer = StateGraph(MessagesState).add_node("inner", inner).add_edge(START, "inner")
        with Client(live_server.url, world.agent.token, retry_for=0) as client:
            graph = outer.compile(CasekeepSaver(client, workflow="refunds"))
            state = graph.invoke(given, {"configurable": {"thread_id": "thread-1", "casekeep_subjects": [PAT]}})
        return [message.content for message in state["messages"]]

    run({"messages": [("user", "It broke.")]})
    keys.rotate()
    assert run(Command(resume="Yes.")) == ["It broke.", "Yes."]
    assert len(world.agent.get("/cases")["results"]) == Subject.objects.count() == 1
