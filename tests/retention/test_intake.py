"""The intake role opens requests, and learns nothing about anyone."""

import re

import pytest
from django.db import transaction
from django.urls import reverse

from casekeep.api import GROUPS
from retention.models import Lookup, PrivacyRequest, Record, Subject
from tests.support.counting import queries_for
from tests.support.routes import SECRET, fill, pages

PAT, STRANGER = "email:pat@example.com", "email:nobody@example.com"
FIELDS = {"id", "kind", "status", "received_at", "due_at"}
OPEN_TO_INTAKE = {"POST privacy-requests", "GET privacy-requests", "GET privacy-requests/<uuid:request_id>"}


@pytest.fixture
def intake(world):
    return world.add_person("front-desk", roles=["intake"])


def carry_out(world, request_id):
    path = f"/privacy-requests/{request_id}"
    world.privacy.post(f"{path}/verify-identity", method="Signed in.")
    world.privacy.post(f"{path}/execute")
    world.run("propagation")
    return world.privacy.get(path)["status"]


def ask_mcp(client, caller, method, **params):
    headers = {"Authorization": f"Bearer {caller.token}", "Accept": "application/json, text/event-stream"}
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return client.post("/mcp", message, "application/json", headers=headers).json()["result"]


@pytest.mark.parametrize("as_program", [False, True])
def test_every_other_api_route_refuses_intake_alike_whether_or_not_the_thing_exists(world, things, intake, as_program):
    caller = world.add_agent(roles=["intake"]) if as_program else intake
    own = caller.post("/privacy-requests", 201, kind="access", subject=SECRET, reference=SECRET, note=SECRET)
    missing = {name: "0" * 8 + "-0000" * 3 + "-" + "0" * 12 for name in things if name.endswith("_id")}
    missing = things | {name: value for name, value in missing.items() if len(str(things[name])) == len(value)}
    for endpoint in (endpoint for group in GROUPS for endpoint in group.endpoints):
        name = f"{endpoint.method} {endpoint.path}"
        theirs, absent, mine = (
            caller.call(endpoint.method, fill(endpoint.path, each), {})
            for each in (things, missing, things | {"request_id": own["id"]})
        )
        assert (theirs.code, theirs) == (absent.code, absent), name
        assert name in OPEN_TO_INTAKE or {theirs.code, mine.code} == {403}, name
        assert SECRET not in f"{theirs} {mine}", name
    assert caller.get("/privacy-requests")["results"] == [own] and own.keys() == FIELDS
    for filter in (f"subject={SECRET}", f"reference={SECRET}", "status=partial"):
        caller.get(f"/privacy-requests?{filter}", 403)


def test_intake_has_two_pages_and_no_mcp_tool(world, things, intake, client):
    intake.post("/privacy-requests", kind="access", subject=SECRET, reference=SECRET, note=SECRET)
    client.force_login(intake.actor)
    shown = set()
    for route in pages():
        for send in (client.get, client.post):
            with transaction.atomic():
                reply = send(fill(route, things), follow=True)
                transaction.set_rollback(True)
            assert SECRET.encode() not in reply.getvalue(), route
            if reply.status_code not in (403, 405):
                shown.add(reply.request["PATH_INFO"])
    assert shown == {reverse("intake"), reverse("new-intake")}
    assert ask_mcp(client, intake, "tools/list")["tools"] == []
    for tool in ask_mcp(client, world.agent, "tools/list")["tools"]:
        answer = ask_mcp(client, intake, "tools/call", name=tool["name"], arguments={"case_id": things["case_id"]})
        assert answer["isError"] and SECRET not in str(answer), tool["name"]


@pytest.mark.parametrize("history", ["known", "held", "restricted", "erased", "asked before"])
def test_a_known_person_and_a_stranger_look_the_same_at_every_step(world, intake, client, history):
    world.open(subjects=[PAT]).record()
    if history == "held":
        world.privacy.post("/holds", reason="A claim.", subject=PAT)
    elif history == "asked before":
        world.privacy.post("/privacy-requests", kind="erasure", subject=PAT, reference="ticket-1")
    elif history != "known":
        world.request({"restricted": "restriction", "erased": "erasure"}[history], PAT)
        world.run("propagation")
    client.force_login(intake.actor)
    body = {"kind": "erasure", "reference": "ticket-1", "received_at": world.later(days=-1)}

    def observed(subject):
        """The reply to the request or its repeat, and all else that shows it, without what is random."""
        sent = intake.post("/privacy-requests", 201, subject, subject=subject, **body)
        page = client.get(reverse("intake"), {"number": sent["id"][:8]}).text
        read = intake.get(f"/privacy-requests/{sent['id']}")
        seen = [dict(sent), sorted(sent.response.headers), dict(read), re.search("(?s)<tbody>.*</tbody>", page)[0]]
        return sent["id"], str(seen).replace(sent["id"], "").replace(sent["id"][:8], "")

    (known, first), (unknown, second) = observed(PAT), observed(STRANGER)
    assert first == second and "'open'" in first
    assert [carry_out(world, each) for each in (known, unknown)] == ["partial" if history == "held" else "done", "done"]
    (again, first), (_, second) = observed(PAT), observed(STRANGER)
    assert again == known and first == second and "'finished'" in first
    assert "intake" in world.privacy.get(f"/privacy-requests/{unknown}/certificate")["hashes_kept"]


def test_a_request_that_staff_open_again_or_extend_looks_no_different(world, intake):
    world.open(subjects=["crm:Ab"])
    opened = intake.post("/privacy-requests", kind="access", subject="crm:ab")
    path = f"/privacy-requests/{opened['id']}"
    world.privacy.post(f"{path}/extend", reason="Many records.")
    assert intake.get(path) == opened
    assert carry_out(world, opened["id"]) == "partial"
    [similar] = world.privacy.get(f"{path}/preview")["similar"]
    assert world.privacy.post(f"{path}/decide", same_person=[similar["id"]])["status"] == "open"
    assert intake.get(path) == opened | {"status": "finished"}


def test_opening_a_request_changes_nothing_until_staff_have_verified_it(world, intake):
    case = world.open(subjects=[PAT])
    note = case.record()
    for kind in ("erasure", "restriction", "objection"):
        opened = intake.post("/privacy-requests", kind=kind, subject=PAT)
        assert world.privacy.post(f"/privacy-requests/{opened['id']}/execute", 409).blockers == {"identity_unverified"}
    world.run("propagation", "expiry")
    world.agent.get(f"/records/{note['id']}")
    case.record()
    assert not Subject.objects.exclude(restricted_at=None) and not Record.objects.exclude(destroyed_at=None)


def test_a_support_desk_opens_a_request_on_its_page(world, intake, client):
    client.force_login(intake.actor)
    typed = {"kind": "objection", "subject": PAT, "regime": "gdpr", "reference": "Ticket 9", "purposes": "marketing"}
    text = client.post(reverse("new-intake"), typed, follow=True).text
    [asked] = world.privacy.get("/privacy-requests?reference=ticket%209")["results"]
    assert (asked["subject"], asked["purposes"]) == (PAT, ["marketing"])
    assert f"Request {asked['id'][:8]}" in text and PAT not in text and "Ticket 9" not in text
    before = queries_for(client, reverse("intake"))
    client.post(reverse("new-intake"), typed, follow=True)
    assert queries_for(client, reverse("intake")) == before
    assert "such as 3f9a12c0" in client.get(reverse("intake"), {"number": "pat"}).text


def test_a_finished_erasure_is_found_by_identifier_and_number_but_its_reference_is_gone(world, client):
    client.force_login(world.privacy.actor)
    opened = world.privacy.post("/privacy-requests", kind="erasure", subject=PAT, subjects=["crm:7"], reference="T-1")
    world.privacy.post("/privacy-requests", kind="access", subject=STRANGER, reference="T-2")

    def found(text):
        return [str(each.id) for each in client.post(reverse("privacy-requests"), {"q": text}).context["rows"]]

    assert found(" t-1 ") == [opened["id"]]
    carry_out(world, opened["id"])
    assert found("T-1") == [] and not Lookup.objects.filter(folder=opened["id"])
    assert found("PAT@example.com") == found("crm:7") == found(opened["id"][:8]) == [opened["id"]]
    assert [each["id"] for each in world.privacy.get("/privacy-requests?subject=crm:7")["results"]] == [opened["id"]]
    assert PrivacyRequest.objects.count() == 2


def test_finished_requests_are_filtered_by_kind_and_day_in_a_constant_number_of_queries(world, client):
    client.force_login(world.privacy.actor)
    path = f"{reverse('privacy-requests')}?tab=finished"
    world.request("access", PAT)
    before = queries_for(client, path)
    world.request("rectification", STRANGER)
    assert queries_for(client, path) == before
    for query, count in {"kind=access": 1, "since=2000-01-01": 2, "until=2000-01-01": 0, "since=soon": 0}.items():
        assert len(client.get(f"{path}&{query}").context["rows"]) == count, query
