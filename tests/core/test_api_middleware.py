"""Requests with a token skip the middleware for browsers, and lose nothing by it."""

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from core.api import endpoint

SHORTCUT = "core.api.middleware.serve_endpoints"
CALLS = [
    ("GET", "/api/v1/cases"),
    ("POST", "/api/v1/cases"),
    ("DELETE", "/api/v1/cases"),
    ("OPTIONS", "/api/v1/cases"),
    ("POST", "/api/v1/callbacks/nowhere"),
    ("POST", "/api/v1/nothing"),
    ("GET", "/api/v1/docs"),
    ("GET", "/mcp"),
]


def answers(token):
    client = Client(enforce_csrf_checks=True, raise_request_exception=False, headers={"X-Request-ID": "a" * 32})
    replies = [
        client.generic(method, path, headers=headers)
        for method, path in CALLS
        for headers in ({}, {"Authorization": f"Bearer {token}"})
    ]
    return [(reply.status_code, dict(reply.headers), reply.content) for reply in replies]


@pytest.mark.parametrize("is_broken", [False, True])
def test_replies_and_their_headers_are_those_of_the_whole_stack(world, settings, monkeypatch, is_broken):
    if is_broken:
        monkeypatch.setattr(endpoint.Endpoint, "answer", lambda *_: 1 / 0)
    short = answers(world.agent.token)
    settings.MIDDLEWARE = [name for name in settings.MIDDLEWARE if name != SHORTCUT]
    assert short == answers(world.agent.token)
    assert {status for status, _, _ in short} >= {401, 404, 405, 500 if is_broken else 400}
    for _, headers, _ in short:
        assert (headers["X-Frame-Options"], headers["X-Content-Type-Options"]) == ("DENY", "nosniff")
        assert headers["Cache-Control"] == "no-store"
        assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]


def test_a_session_cookie_is_not_read_and_signs_nobody_in(client, administrator, settings):
    settings.REQUIRE_TOTP = True
    with CaptureQueriesContext(connection) as queries:
        assert client.get("/api/v1/cases").status_code == 401
    assert len(queries) == 0


@pytest.mark.django_db
@pytest.mark.parametrize("path", ["/api/v1", "/api/v1/cases/", "/mcp/"])
def test_an_address_that_is_a_slash_away_is_answered_in_json(client, path):
    reply = client.post(path)
    assert (reply.status_code, "no trailing slash" in reply.json()["detail"]) == (404, True)
