from dataclasses import replace
from uuid import uuid4

import pytest
from icalendar import Calendar

from cases.rules.effects import compare
from reconciliation.connectors import registry
from reconciliation.connectors.base import CannotTell
from tests.reconciliation.connectors import servers
from tests.reconciliation.connectors.servers import answer, drop_response
from tests.support.instance import eventually


@pytest.fixture(scope="module")
def radicale():
    with servers.radicale() as client:
        yield client


@pytest.fixture
def calendar(radicale):
    path = f"/support/{uuid4()}/"
    radicale.request("MKCALENDAR", path).raise_for_status()
    return path


@pytest.fixture
def stored(radicale, calendar):
    return lambda component: Calendar.from_ical(radicale.get(calendar).content).walk(component)


@pytest.fixture
def proxy(radicale):
    with servers.proxy_to(radicale) as proxy:
        yield proxy


@pytest.fixture
def given(proxy, calendar):
    login = {"username": "support", "password": servers.PASSWORD}
    return {"type": "caldav", "calendar_url": proxy.url + calendar, "source_prefix": "calendar://", **login}


@pytest.fixture
def connector(given):
    return registry.build(given)


def post(api, path, **body):
    reply = api.post(path, json=body)
    assert reply.is_success, reply.text
    return reply.json()


@pytest.mark.long
def test_a_note_and_a_reminder_exist_once_after_a_kill_and_a_new_conversation(instance, given, proxy, stored):
    agent = instance.api(instance.add_agent("assistant"))
    person = instance.api(instance.add_user("lead", "admin", "reviewer"))
    destination = {"connector": given | {"timeout_seconds": 3}, "brokered": True}
    person.put("/destinations/calendar", json=destination).raise_for_status()
    request = {
        "workflow": "follow-ups",
        "reference": "ticket-7",
        "objective": "Note the call, and remind me to ring back.",
        "outcomes": [{"key": key, "description": f"Make the {key}."} for key in ("note", "reminder")],
    }
    case = f"/cases/{post(agent, '/cases', conversation='first', **request)['id']}"
    lease = post(agent, f"{case}/resume")["lease"]["token"]

    def propose(key, **arguments):
        effect = {"action": f"create_{key}", "subject": "ticket-7", "destination": "calendar", "arguments": arguments}
        return f"/proposals/{post(agent, f'{case}/proposals', lease=lease, outcome=key, **effect)['id']}"

    def verified(attempt):
        now = agent.get(f"/attempts/{attempt['id']}").json()
        return (now["status"], now["basis"]) == ("succeeded", "connector")

    note = propose("note", summary="Called about the lamp")
    reminder = propose("reminder", summary="Ring back", due="2040-01-31T09:00:00+01:00")
    post(person, f"{note}/approve", revision=1)
    noted = post(agent, f"{note}/dispatch", lease=lease)
    eventually(lambda: verified(noted), "the note's readback")
    assert agent.post(f"{reminder}/dispatch", json={"lease": lease}).status_code == 409
    assert (len(stored("VJOURNAL")), len(stored("VTODO"))) == (1, 0)

    worker, killed = instance.child("worker"), []

    def commit_then_kill(forward):
        forward().raise_for_status()
        for process in [*worker.children(recursive=True), worker]:
            process.kill()
        killed.append(worker)

    proxy.rules["PUT"] = commit_then_kill
    post(person, f"{reminder}/approve", revision=1)
    reminded = post(agent, f"{reminder}/dispatch", lease=lease)
    eventually(lambda: killed, "the kill")

    # The new conversation knows only the request, and tries all of it again.
    assert f"/cases/{post(agent, '/cases', conversation='second', **request)['id']}" == case
    lease = post(agent, f"{case}/resume", takeover=True)["lease"]["token"]
    for proposal in (note, reminder):
        refused = agent.post(f"{proposal}/dispatch", json={"lease": lease})
        assert refused.status_code == 409 and "lease_lost" not in refused.text
    eventually(lambda: verified(reminded), "the reminder's readback")
    assert instance.child("worker").pid != worker.pid
    assert [str(each["summary"]) for each in stored("VJOURNAL")] == ["Called about the lamp"]
    assert [str(each["summary"]) for each in stored("VTODO")] == ["Ring back"]
    assert proxy.count("PUT") == 2


def test_a_lost_response_is_settled_by_readback(world, given, proxy, stored, reconcile):
    world.destination("calendar", connector=given, brokered=True)
    proxy.rules["PUT"] = drop_response
    effect = {"action": "create_note", "destination": "calendar", "amount": None, "currency": None}
    attempt = world.open().sent(**effect, arguments={"summary": "Called"})
    assert (reconcile(attempt)["status"], len(stored("VJOURNAL"))) == ("succeeded", 1)


@pytest.mark.parametrize(
    "text",
    [
        "a, b; c: d",
        'C:\\new\\Notes, "100%2C" \\; \\',
        "x\r\nEND:VTODO\r\nBEGIN:VTODO\r\nUID:other\rATTENDEE:mailto:pat@example.com",
        "<b>&amp;</b> ]]>",
        " Grüße 👋\t日本語 " * 20,
        "one\u2028two\x85three",
    ],
)
def test_text_stays_text(connector, stored, order, text):
    reminder = order("create_reminder", "ticket 7, line; a\\b", summary=text, description=text, due="2040-01-31")
    assert connector.send(reminder).result == "accepted"
    (entry,) = stored("VTODO")
    assert "attendee" not in entry
    assert connector.read_back(reminder).observed == {
        "subject": reminder.effect.subject,
        "arguments": reminder.effect.arguments,
    }


def test_a_second_put_is_not_a_rejection_and_replaces_nothing(connector, stored, order):
    note = order("create_note", "ticket-7", summary="First")
    other = replace(order("create_note", "ticket-7", summary="Second"), idempotency_key=note.idempotency_key)
    assert [connector.send(each).result for each in (note, other)] == ["accepted", "no_response"]
    assert [str(each["summary"]) for each in stored("VJOURNAL")] == ["First"]
    observed = connector.read_back(other).observed
    assert observed["arguments"] == {"summary": "First"}
    assert compare(other.effect, observed).different == ("arguments",)


def test_an_entry_is_found_by_its_uid_under_any_file_name(connector, radicale, calendar, order):
    reminder = order("create_reminder", "ticket-7", summary="Ring", due="2040-01-31T09:00:00+01:00")
    connector.send(reminder)
    path = f"{calendar}{reminder.idempotency_key}.ics"
    moved = radicale.get(path).text.replace("20400131T08", "20400131T10")
    radicale.delete(path).raise_for_status()
    assert connector.read_back(reminder).sighting == "absent"
    radicale.put(f"{calendar}other.ics", content=moved).raise_for_status()
    assert connector.read_back(reminder).observed["arguments"]["due"] == "2040-01-31T10:00:00+00:00"
    assert connector.send(reminder).result == "no_response"


def test_what_cannot_be_written_as_approved_is_not_sent(connector, proxy, order):
    for entry, remedy in [
        (order("create_event", "t", summary="x"), "create_note or create_reminder"),
        (order("create_note", "t"), "summary"),
        (order("create_note", "t", summary="x", due="2040-01-31"), "no arguments but"),
        (order("create_note", "t", summary=["x"]), "as text"),
        (order("create_note", "t", summary="x\x07"), "control characters"),
        (order("create_note", "t", "1", "USD", summary="x"), "no amount"),
        (order("create_reminder", "t", summary="x", due="2040-01-31T09:00"), "with an offset"),
    ]:
        sent = connector.send(entry)
        assert (sent.result, remedy in sent.error) == ("not_sent", True), sent
    assert proxy.calls == []


@pytest.mark.parametrize(
    ("path", "password", "fault"),
    [("/support/mistyped/", None, "no_calendar"), ("/support/", None, "no_calendar"), (None, "expired", "credential")],
)
def test_a_wrong_calendar_or_password_is_never_absence(given, proxy, calendar, order, path, password, fault):
    changed = {"calendar_url": proxy.url + (path or calendar), "password": password or servers.PASSWORD}
    connector, note = registry.build(given | changed), order("create_note", "t", summary="x")
    for call in (connector.check, lambda: connector.read_back(note), lambda: connector.read_source("calendar://a")):
        with pytest.raises(CannotTell) as doubt:
            call()
        assert doubt.value.fault == fault


def test_a_sign_in_page_is_never_absence(connector, proxy, order):
    proxy.rules["REPORT"] = answer(200, text="<html>Sign in</html>")
    with pytest.raises(CannotTell, match="unreadable"):
        connector.read_back(order("create_note", "t", summary="x"))


def test_a_query_that_the_server_cut_short_is_never_absence(connector, proxy, order):
    cut = "<response><href>/</href><status>HTTP/1.1 507 Insufficient Storage</status></response>"
    proxy.rules["REPORT"] = answer(207, text=f'<multistatus xmlns="DAV:">{cut}</multistatus>')
    with pytest.raises(CannotTell, match="unreadable"):
        connector.read_back(order("create_note", "t", summary="x"))


def test_the_connection_test_looks_for_a_key_that_was_never_sent(world, given, proxy):
    world.destination(connector=given)
    assert world.admin.post("/destinations/payments/test")["health"]["fault"] is None
    assert proxy.count("REPORT") == 1


def test_the_check_only_reads(connector, proxy):
    connector.check()
    assert [call.command for call in proxy.calls] == ["PROPFIND"]


def test_a_sources_version_follows_its_entry(connector, radicale, calendar, order):
    note = order("create_note", "ticket-7", summary="First")
    name = f"{note.idempotency_key}.ics"
    assert connector.read_source(f"calendar://{name}") == "missing"
    written = connector.send(note).receipt["etag"]
    assert connector.read_source(f"calendar://{name}") == written
    radicale.put(calendar + name, content=radicale.get(calendar + name).text.replace("First", "Edited"))
    assert connector.read_source(f"calendar://{name}") not in (written, "missing")
    with pytest.raises(CannotTell, match="bad_url"):
        connector.read_source("calendar://../other/a.ics")
