"""A resume reads the case's sources from a real server first."""

import threading
from concurrent.futures import FIRST_COMPLETED, wait
from datetime import timedelta

import psycopg
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from reconciliation.actions import resume_reads
from tests.support.instance import TIMEOUT_SECONDS, eventually
from tests.support.pages import PageClient

ORDER = "crm://orders/1"


@pytest.fixture(autouse=True)
def a_look_is_recent_for_a_minute(monkeypatch):
    monkeypatch.setattr(resume_reads, "RECENT", timedelta(minutes=1))


def connect(world, server, name="crm"):
    source = {"prefix": f"{name}://orders/", "url": server.url + "/orders/{id}"}
    world.destination(name, connector={"type": "http", "source": source})
    return server


@pytest.fixture
def crm(world, stub):
    return connect(world, stub((200, {"version": 1})))


def paused(world, *uris, **fields):
    case = world.open(**fields)
    case.checkpoint(sources=[{"uri": uri, "version": "1"} for uri in uris or [ORDER]])
    case.leased("pause")
    return case


def freshness(record):
    return [source["freshness"] for source in record["sources"]]


def test_a_resume_sees_a_change_that_no_job_has_read(world, crm):
    case = paused(world, ORDER, "wiki://refunds")
    assert freshness(case.resume()["case"]) == ["current", "unchecked"]
    crm.answer = 200, {"version": 2}
    case.resume()
    assert len(crm.heard) == 1
    world.wait(minutes=2)
    resumed = case.resume()
    assert (resumed["verdict"], freshness(resumed["case"])) == ("refresh", ["changed", "unchecked"])
    assert case.events().count("case.resumed") == 4
    [source] = world.agent.get("/sources")["results"]
    assert (source["version"], source["read_from"], source["declared_by"]) == ("2", "crm", None)


@pytest.mark.parametrize("answer", [None, (500, {}), (200, b"<html>"), (200, {"version": 1}, {"Age": "600"})])
@pytest.mark.parametrize("read_before", [True, False])
def test_a_source_that_gives_no_answer_is_unconfirmed_until_it_does(world, crm, answer, read_before):
    case = paused(world)
    if read_before:
        case.resume()
        world.wait(minutes=2)
    crm.answer = answer
    resumed = case.resume()
    assert (resumed["verdict"], freshness(resumed["case"])) == ("continue", ["unconfirmed"])
    assert freshness(case.read()) == ["unconfirmed"]
    assert world.agent.get("/sources")["results"][0]["unconfirmed"]
    crm.answer = 200, {"version": 1}
    assert freshness(case.resume()["case"]) == ["current"]


def test_a_resume_does_not_wait_for_a_source_that_hangs(world, crm, stub, monkeypatch):
    def wait_once_the_calls_are_made(reads, timeout):
        wait(reads, TIMEOUT_SECONDS, FIRST_COMPLETED)
        eventually(lambda: len(slow.heard) >= resume_reads.READS_AT_ONCE_PER_DESTINATION, "the calls that hang")
        return wait(reads, timeout)

    monkeypatch.setattr(resume_reads, "wait", wait_once_the_calls_are_made)
    monkeypatch.setattr(resume_reads, "TIMEOUT_SECONDS", 0.2)
    released = threading.Event()
    slow = connect(world, stub(lambda heard: released.wait(TIMEOUT_SECONDS) and (200, {"version": 1})), "archive")
    case = paused(world, *(f"archive://orders/{n}" for n in range(9)), ORDER)
    try:
        assert freshness(case.resume()["case"]) == [*["unconfirmed"] * 9, "current"]
        assert len(slow.heard) == resume_reads.READS_AT_ONCE_PER_DESTINATION
    finally:
        released.set()
    assert not world.admin.get("/destinations/archive")["health"]["fault"]


def test_sources_past_the_limit_are_unconfirmed_and_read_next_time(world, crm, monkeypatch):
    monkeypatch.setattr(resume_reads, "MAX_READS", 1)
    case = paused(world, ORDER, "crm://orders/2")
    assert freshness(case.resume()["case"]) == ["current", "unconfirmed"]
    assert freshness(case.resume()["case"]) == ["current", "current"]


def test_a_destination_that_asked_for_a_wait_is_left_alone(world, crm):
    case = paused(world)
    crm.answer = 429, {}, {"Retry-After": "600"}
    case.resume()
    assert (freshness(case.resume()["case"]), len(crm.heard)) == (["unconfirmed"], 1)


def test_nothing_is_read_for_a_stranger_a_restricted_subject_or_an_ended_case(world, crm):
    restricted, cancelled = paused(world, subjects=["email:pat@example.com"]), paused(world)
    assert cancelled.resume(world.add_agent(workflows=["other"]))["verdict"] == "refuse"
    world.request("restriction", "email:pat@example.com")
    world.reviewer.post(f"{cancelled.path}/cancel", reason="Not wanted.")
    restricted.resume(), cancelled.resume()
    assert crm.heard == []


def test_the_connector_contradicts_an_invented_version(world, crm):
    case = paused(world)
    case.resume()
    case.checkpoint(sources=[{"uri": ORDER, "version": "invented"}])
    world.wait(minutes=2)
    assert case.resume().blockers == {"source_changed"}


def test_a_case_that_no_connector_reads_resumes_in_as_many_statements(world, stub):
    def statements():
        with CaptureQueriesContext(connection) as captured:
            case.resume()
        return len(captured)

    case = paused(world, "wiki://refunds")
    case.resume()
    before = statements()
    connect(world, stub())
    world.run("reconciliation")
    assert statements() == before


@pytest.mark.django_db(transaction=True)
def test_every_way_to_resume_reads_with_no_transaction_open(world, crm, client):
    case, open_transactions = paused(world), []
    settings, pid = connection.get_connection_params(), connection.connection.info.backend_pid

    def answer(heard):
        with psycopg.connect(**settings) as other:
            state = other.execute("SELECT state FROM pg_stat_activity WHERE pid = %s", [pid]).fetchone()[0]
        open_transactions.append(state != "idle")
        return 200, {"version": len(open_transactions) + 1}

    def by_mcp():
        call = {"name": "resume_case", "arguments": {"case_id": case.id}}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        headers = {"Authorization": f"Bearer {world.agent.token}", "Accept": "application/json, text/event-stream"}
        assert b"source_changed" in client.post("/mcp", message, "application/json", headers=headers).content

    def by_hand():
        browser = PageClient()
        browser.force_login(world.reviewer.actor)
        assert browser.post(reverse("by-hand", args=[case.id])).status_code == 302

    crm.answer = answer
    for resume in (case.resume, lambda: world.agent.post(f"{case.path}/resume", 200, "once"), by_mcp, by_hand):
        world.wait(minutes=2)
        resume()
    assert open_transactions == [False] * 4
    assert (case.read()["lease_holder"], case.events().count("case.resumed")) == ("reviewer", 5)
