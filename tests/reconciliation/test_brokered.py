import io
import json
import logging
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management import call_command
from django.db import connection

from reconciliation.actions import connector_tasks, sending
from reconciliation.models import Connection
from tests.reconciliation.payments import RECORD, TOKEN, Payments, run_job
from tests.support.instance import TIMEOUT_SECONDS, eventually


@pytest.fixture
def payments(world, stub):
    return Payments(world, stub).connect(brokered=True)


def as_a_worker(work, *arguments):
    try:
        return work(*arguments)
    finally:
        connection.close()


@pytest.mark.parametrize("loses_answers", [False, True])
def test_casekeep_sends_once_and_verifies(world, payments, loses_answers):
    payments.loses_answers = loses_answers
    attempt = world.open().sent()
    assert attempt["may_send"] is False
    world.agent.post(f"/attempts/{attempt['id']}/report", 403, result="not_sent")
    settled = payments.after(attempt)
    assert (settled["status"], settled["basis"], payments.count("POST")) == ("succeeded", "connector", 1)
    assert payments.records == {attempt["idempotency_key"]: RECORD | {"arguments": {}}}


def test_a_server_error_is_not_sent_again_until_absence_is_shown(world, payments):
    payments.prove().on_send = 500, {}
    case = world.open()
    proposal = case.approved()
    first = case.dispatch(proposal)
    assert payments.after(first)["status"] == "unknown"
    assert case.dispatch(proposal, 409).blockers == {"effect_unknown"}
    assert payments.after(first, seconds=661)["status"] == "failed"
    payments.on_send = None
    case.resume()
    assert payments.after(case.dispatch(proposal))["status"] == "succeeded"
    keys = [heard.headers["Idempotency-Key"] for heard in payments.server.heard if heard.method == "POST"]
    assert keys == [first["idempotency_key"]] * 2


def test_a_send_that_lapsed_with_no_mark_failed_even_before_a_job_runs(world, payments):
    attempt = world.open().sent()
    world.wait(seconds=61)
    assert world.agent.get(f"/attempts/{attempt['id']}")["status"] == "failed"
    assert (payments.after(attempt)["status"], payments.server.heard) == ("failed", [])


def test_a_send_that_lapsed_with_its_mark_is_unknown_and_never_made_again(world, payments, monkeypatch):
    def die(*arguments):
        raise SystemExit

    attempt = world.open().sent()
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(sending, "_transmit", die)
        run_job()
    payments.after(attempt, seconds=20)
    assert (payments.after(attempt, seconds=41)["status"], payments.count("POST")) == ("unknown", 0)


RECALLS = {
    "freeze": lambda world, case, proposal: world.admin.post("/freezes", reason="An incident."),
    "freeze one": lambda world, case, proposal: world.admin.post("/freezes", reason="Odd.", destination="payments"),
    "cancel": lambda world, case, proposal: world.reviewer.post(f"{case.path}/cancel", reason="Not wanted."),
    "revoke": lambda world, case, proposal: world.reviewer.post(f"/proposals/{proposal['id']}/revoke", reason="No."),
    "disable": lambda world, case, proposal: world.destination(enabled=False),
}


@pytest.mark.parametrize("recall", RECALLS)
def test_a_send_that_has_not_started_can_be_recalled(world, payments, recall):
    case = world.open()
    proposal = case.approved()
    attempt = case.dispatch(proposal)
    assert not RECALLS[recall](world, case, proposal).get("unrecalled")
    assert (payments.after(attempt)["status"], payments.server.heard) == ("failed", [])


def test_a_dispute_over_an_earlier_attempt_stops_a_send_that_has_not_started(world, payments):
    case, payments.on_send = world.open(), (422, {})
    proposal = case.approved()
    first = payments.after(case.dispatch(proposal))
    second = case.dispatch(proposal)
    assert world.verify(first, True)["status"] == "disputed"
    assert (payments.after(second)["status"], payments.count("POST")) == ("failed", 1)


def test_retry_after_holds_back_the_next_send(world, payments):
    case, payments.on_send = world.open(), (429, {}, {"Retry-After": "30"})
    proposal = case.approved()
    assert payments.after(case.dispatch(proposal))["status"] == "failed"
    payments.on_send = None
    second = payments.after(case.dispatch(proposal))
    assert (second["status"], payments.count("POST")) == ("in_flight", 1)
    assert payments.after(second, seconds=30)["status"] == "succeeded"


def test_the_credential_is_in_no_reply_table_or_log_even_when_it_is_echoed(world, payments, caplog):
    caplog.set_level(logging.DEBUG)
    payments.on_send = lambda heard: (500, {"saw": heard.headers["Authorization"].split()[1]})
    attempt = world.open().sent()
    record = RECORD | {"idempotency_key": attempt["idempotency_key"]}
    payments.on_look = lambda heard: (200, record | {"saw": [heard.headers["Authorization"].split()[1]]})
    attempt = payments.after(attempt)
    assert attempt["status"] == "succeeded"
    shown = world.admin.get("/destinations/payments")
    bad = world.admin.put("/destinations/payments", 400, connector=shown["connector"] | {"token": f"{TOKEN}\n"})
    call_command("dump_text", stdout=(dump := io.StringIO()))
    assert TOKEN not in json.dumps([attempt, shown, bad]) + dump.getvalue() + caplog.text
    assert payments.server.url not in caplog.text


def test_a_masked_credential_is_kept_only_for_the_same_hosts(world, payments, stub):
    shown = world.admin.get("/destinations/payments")["connector"]
    world.admin.put("/destinations/payments", 400, connector=shown | {"send": {"url": stub().url}})
    world.destination(connector=shown | {"timeout_seconds": 20})
    payments.after(world.open().sent())
    assert payments.server.heard[0].headers["Authorization"] == f"Bearer {TOKEN}"


@pytest.mark.django_db(transaction=True)
def test_one_job_delivered_to_several_workers_gives_one_send(world, payments):
    attempt, connected, start = world.open().sent(), Connection.objects.get(), threading.Barrier(4)

    def deliver(past_the_claim):
        start.wait(TIMEOUT_SECONDS)
        # A claim runs out if its worker stalls, and then only the mark stands in the way.
        return sending.send(attempt["id"], connected) if past_the_claim else run_job()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(as_a_worker, [deliver] * 4, [True, True, False, False]))
    assert (payments.after(attempt, seconds=5)["status"], payments.count("POST")) == ("succeeded", 1)


@pytest.mark.django_db(transaction=True)
def test_a_slow_destination_ties_up_a_few_workers_and_holds_up_no_other(world, payments, stub):
    slow, release, few = Payments(world, stub, "slow"), threading.Event(), connector_tasks.MAX_TASKS_PER_DESTINATION
    slow.connect(brokered=True).on_send = lambda heard: release.wait(TIMEOUT_SECONDS) and (422, {})
    for number in range(few + 1):
        world.open().sent(destination="slow", subject=f"order-{number}")
    with ThreadPoolExecutor(few) as pool:
        try:
            held = [pool.submit(as_a_worker, connector_tasks.run_one) for _ in range(few)]
            eventually(lambda: slow.count("POST") == few)
            assert payments.after(world.open().sent())["status"] == "succeeded"
            assert slow.count("POST") == few
            assert len(world.admin.post("/freezes", reason="Slow.", destination="slow")["unrecalled"]) == few
        finally:
            release.set()
    assert [each.result() for each in held] == [1] * few
