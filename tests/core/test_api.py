from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from cases.models import Case
from core.models import Token
from tests.support.world import Caller

CASE = {"workflow": "w", "objective": "o"}


@pytest.mark.parametrize(
    ("raw", "status", "field"),
    [
        ("{", 400, "body"),
        ("[]", 400, "body"),
        (b"\xff\xfe", 400, "body"),
        ('{"workflow":"w","objective":NaN}', 400, "objective"),
        ('{"workflow":"w","objective":"\\ud800"}', 400, "objective"),
        ('{"workflow":"w\\u0000","objective":"o"}', 400, "workflow"),
        ('{"workflow":"w","objective":"o","colour":1}', 400, "colour"),
        ('{"workflow":"w","objective":"o","deadline":"2030-01-01T00:00:00"}', 400, "deadline"),
        ('{"workflow":"w","objective":"o","deadline":"9999-12-31T23:59:59-23:00"}', 400, "deadline"),
        ('{"objective":' + "9" * 5000 + "}", 400, "body"),
        ('{"objective":1e99999999999999999999}', 400, "body"),
        ('{"subjects":' + "[" * 64 + "]" * 64 + "}", 400, "subjects"),
        ("[" * 200_000, 400, "body"),
        (" " * (2**20 + 1), 413, None),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_malformed_input_is_refused_by_field_and_writes_nothing(world, raw, status, field):
    reply = world.agent.call("POST", "/cases", raw=raw).expect(status)
    assert reply.response["Content-Type"] == "application/problem+json"
    assert list(reply.get("errors", [None])) == [field]
    assert not Case.objects.exists()


@pytest.mark.parametrize("query", ["cursor=x", "limit=0", "status=lost", "colour=red", "workflow=%00"])
def test_a_bad_query_is_refused_by_field(world, query):
    assert list(world.agent.get(f"/cases?{query}", 400)["errors"]) == [query.partition("=")[0]]


@pytest.mark.parametrize("query", ["q=%00", "q='%26|!:*", "reference=%00", "q=%ED%A0%80"])
def test_search_text_stays_text(world, query):
    world.open()
    assert world.agent.get(f"/cases?{query}")["results"] == []


def test_unknown_routes_and_methods_are_problems_too(world):
    assert world.agent.get("/cases/", 404)["code"] == "not_found"
    assert world.agent.call("DELETE", "/cases").expect(405).response["Cache-Control"] == "no-store"


def test_a_repeated_request_does_its_work_once(world):
    first = world.agent.post("/cases", 201, "k1", **CASE)
    assert world.agent.post("/cases", 201, '"k1"', **CASE) == first
    assert world.agent.post("/cases", 422, "k1", **CASE, reference="r")["code"] == "idempotency_mismatch"
    assert world.substitute.post("/cases", 201, "k1", **CASE)["id"] != first["id"]
    leases = [world.agent.post(f"/cases/{first['id']}/resume", 200, "k2")["lease"]["token"] for _ in range(2)]
    assert leases[0] == leases[1]


def test_a_refused_request_does_not_use_up_its_key(world):
    case = world.open()
    proposal = case.propose()
    case.dispatch(proposal, 409, key="k")
    assert case.events()[-1] == "dispatch.blocked"
    world.approve(proposal)
    assert case.dispatch(proposal, key="k")["may_send"]


def test_lookups_still_work_under_a_retired_key(world, settings):
    case = world.open(reference="T-1")
    case.sent("no_response")
    settings.SECRET_KEY_FALLBACKS, settings.SECRET_KEY = [settings.SECRET_KEY], "new" * 20
    assert world.open(reference="T-1").id == case.id
    other = world.open()
    assert other.dispatch(other.approved(), 409).blockers == {"effect_unknown"}


def test_the_commands_add_actors_whose_tokens_are_kept_only_as_hashes(db):
    out = StringIO()
    call_command("add_user", "operator", "--role", "reviewer", "admin", stdout=StringIO())
    call_command("add_agent", "bot", "--operator", "operator", "--role", "source", stdout=StringIO())
    call_command("add_token", "bot", stdout=out)
    secret = out.getvalue().removesuffix("\n")
    assert Caller(None, secret).post("/cases", **CASE)["owner"] == "operator"
    assert secret not in str(list(Token.objects.values()))
    assert Caller(None, secret + "x").get("/cases", 401).response["WWW-Authenticate"] == "Bearer"
    for wrong in (["add_user", "OPERATOR", "--role", "admin"], ["add_agent", "b", "--role", "reviewer"]):
        with pytest.raises(CommandError):
            call_command(*wrong)


def test_the_openapi_document_is_valid(client):
    call_command("spectacular", "--validate", "--fail-on-warn", stdout=StringIO())
    assert "/api/v1/proposals/{proposal_id}/dispatch" in client.get("/api/v1/schema").json()["paths"]
