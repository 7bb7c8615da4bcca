"""Every route, with every role, with no login, and with an actor who is not entitled to the case.

A new route must be given its roles in `API`, and a new kind of parameter a value in tests/support/routes.py.
"""

import pytest
from django.db import transaction
from django.test import Client

from casekeep.api import GROUPS
from core.db import prepared
from core.rules.roles import OF_PEOPLE
from tests.support.pages import PageClient
from tests.support.routes import PARAMETER, SECRET, fill, pages

ROLES = ["agent", "reviewer", "privacy", "manager", "admin", "source"]
EVENTS = "SELECT count(*) FROM core_event"
WORKERS, READERS = "agent reviewer", "agent reviewer privacy manager"

API = {
    READERS: """
        GET cases, GET cases/ID, GET cases/ID/events, GET cases/ID/checkpoints, GET cases/ID/checkpoints/ID,
        GET cases/ID/export, GET cases/ID/outcomes, GET cases/ID/brief, GET cases/ID/records, GET events,
        GET proposals/ID, GET attempts/ID, GET records/ID, GET records/ID/impact, GET retention-classes,
        GET handoffs, GET handoffs/ID, GET cases/ID/questions, GET questions/ID
    """,
    WORKERS: """
        POST cases, POST cases/ID/resume, POST cases/ID/heartbeat, POST cases/ID/pause, POST cases/ID/checkpoints,
        POST cases/ID/outcomes, POST cases/ID/outcomes/ID/complete, POST cases/ID/subjects, POST cases/ID/tokens,
        POST cases/ID/close, POST cases/ID/records, POST cases/ID/proposals, POST proposals/ID/dispatch,
        POST attempts/ID/report, POST attempts/ID/verify, POST attempts/ID/observe, POST attempts/ID/check,
        POST records/ID/copies, POST records/ID/pin, POST records/ID/unpin, POST cases/ID/waits, POST waits/ID/end,
        GET threads/checkpoints, POST threads/pieces, POST threads/save, POST threads/copy, POST threads/prune,
        POST memory/put, POST memory/get, POST memory/search, POST memory/namespaces, POST memory/delete,
        POST threads/delete, POST threads/delete-runs, POST cases/ID/questions, POST questions/ID/answer,
        POST cases/ID/tool-calls/find, POST cases/ID/dispatch,
        POST proposals/ID/withdraw
    """,
    "reviewer": """
        POST cases/ID/amend, POST cases/ID/cancel, POST cases/ID/reopen, POST conflicts/ID/decide,
        POST proposals/ID/approve, POST proposals/ID/request-changes, POST proposals/ID/refuse,
        POST proposals/ID/revoke, POST refusals/ID/lift, POST attempts/ID/resolve, POST cases/ID/manual-effects,
        POST handoffs, POST handoffs/ID/accept, POST handoffs/ID/decline, POST handoffs/ID/withdraw,
        POST cases/ID/take-on, POST cases/ID/confirm-move, POST proposals/ID/decline, POST proposals/decide,
        POST inbox/next
    """,
    "admin": """
        GET workflows/ID, PUT workflows/ID, GET destinations/ID, PUT destinations/ID, POST destinations/ID/test,
        GET workflows, GET freezes, POST freezes, POST freezes/ID/lift,
        GET subscriptions, GET subscriptions/ID, PUT subscriptions/ID, DELETE subscriptions/ID
    """,
    "reviewer privacy": "POST records/ID/correct, POST records/ID/supersede, POST records/ID/promote",
    "reviewer privacy manager": "POST cases/ID/comments, GET cases/ID/comments",
    "reviewer privacy manager admin": "GET inbox, POST workflows/ID/simulate",
    "privacy": """
        POST retention-classes/ID/preview, GET disposition-reviews, POST disposition-reviews,
        POST disposition-reviews/preview, PUT privacy-requests/ID/subjects,
        POST records/ID/redact, POST retention-classes, PUT retention-classes/ID, POST retention-events, GET holds,
        POST holds, POST holds/ID/release, GET privacy-requests/ID/drafts, POST privacy-requests/ID/acknowledge,
        POST privacy-requests/ID/purposes, PUT privacy-webhook,
        GET privacy-requests/ID/preview, GET privacy-requests/ID/certificate, POST privacy-requests/ID/verify-identity,
        POST privacy-requests/ID/execute, POST privacy-requests/ID/extend, POST privacy-requests/ID/reject,
        POST privacy-requests/ID/lift, POST privacy-requests/ID/leave-out, POST privacy-requests/ID/decide,
        GET discoveries, POST discoveries/tag,
        POST retention-events/preview,
        GET privacy-requests/ID/blackouts, POST privacy-requests/ID/blackouts,
        POST privacy-requests/ID/blackouts/ID/remove,
        GET privacy-requests/ID/package, GET reads, GET processing-record, POST holders/ID/confirm
    """,
    "admin privacy": "GET holders/ID, PUT holders/ID, PUT holders/ID/pgvector",
    # tests/retention/test_intake.py tries that role on every route.
    "privacy intake": "POST privacy-requests, GET privacy-requests, GET privacy-requests/ID",
    "source": "POST sources",
    f"{READERS} source": "GET sources",
    "manager": "GET metrics",
}
ALLOWED = {route.strip(): roles.split() for roles, routes in API.items() for route in routes.split(",")}

# A valid value for each field that a request can require, so that it is access that gets tested.
FIELDS = {
    **dict.fromkeys(
        ["lease", "reason", "state", "key", "description", "disposition", "decision", "text", "holder"], "x"
    ),
    **dict.fromkeys(["objective", "outcome", "action", "subject", "destination", "uri", "version", "evidence"], "x"),
    "retention_class": "company",
    "workflow": "refunds",
    **dict.fromkeys(["thread", "target", "tool_server"], "x"),
    "runs": ["x"],
    "namespace": ["x"],
    "value": {},
    "discoveries": [1],
    "words": ["xx"],
    "revision": 1,
    "result": "accepted",
    "found": True,
    "status": "succeeded",
    "subjects": ["x"],
    **dict.fromkeys(["expires_at", "until"], "2999-01-01T00:00:00Z"),
    "kind": "note",
    "lifetime": "workflow",
    "content": 1,
}
CASE_PARAMETERS = {"case_id", "proposal_id", "attempt_id", "conflict_id", "refusal_id", "record_id", "handoff_id"}
CASE_PARAMETERS |= {"audit_id", "source_id", "wait_id", "check_id", "question_id"}


@pytest.fixture
def stranger(world):
    return world.add_person(roles=OF_PEOPLE, workflows=["other"])


def undone(request, *arguments, **options):
    """The reply to a request whose work is rolled back, and whether it journalled anything."""
    with transaction.atomic():
        before = prepared.rows(EVENTS)
        reply = request(*arguments, **options)
        wrote = prepared.rows(EVENTS) > before
        transaction.set_rollback(True)
    return reply, wrote


def about_the_case(route):
    return not CASE_PARAMETERS.isdisjoint(PARAMETER.findall(route))


def test_every_api_route_admits_its_roles_and_no_others(world, things, stranger):
    endpoints = [endpoint for group in GROUPS for endpoint in group.endpoints]
    named = {f"{endpoint.method} {PARAMETER.sub('ID', endpoint.path)}": endpoint for endpoint in endpoints}
    assert named.keys() == ALLOWED.keys()
    callers = {role: getattr(world, role) for role in ROLES}
    for name, endpoint in named.items():
        path, takes = fill(endpoint.path, things), getattr(endpoint.needs.get("body"), "model_fields", {})
        body = {field: FIELDS.get(field) for field in takes if takes[field].is_required()}
        # With no effect, a simulation replays history, which needs more than the admin role.
        body |= {"effect": {"action": "x"}} if name.endswith("simulate") else {}
        assert Client().generic(endpoint.method, f"/api/v1{path}").status_code == 401, name
        for role, caller in callers.items():
            reply, wrote = undone(caller.call, endpoint.method, path, body)
            if role in ALLOWED[name]:
                assert reply.code < 500 and "needs the" not in reply.get("detail", ""), (name, role, reply)
            else:
                assert (reply.code, wrote) == (403, False), (name, role)
        reply, _ = undone(stranger.call, endpoint.method, path, body)
        assert SECRET not in str(reply), name
        if about_the_case(endpoint.path):
            assert reply.code == 404 or reply.get("verdict") == "refuse", (name, reply)


def test_every_page_needs_a_login_and_shows_content_only_to_its_readers(world, things, stranger):
    browsers, nobody = {}, Client()
    for role in [*ROLES[1:], "stranger"]:
        browsers[role] = PageClient()
        browsers[role].force_login((stranger if role == "stranger" else getattr(world, role)).actor)
    for route in pages():
        path = fill(route, things)
        for method in ("get", "post"):
            assert "login" in getattr(nobody, method)(path).get("Location", ""), route
            for role, browser in browsers.items():
                reply, wrote = undone(getattr(browser, method), path)
                assert reply.status_code < 500, (route, role)
                if role in ("admin", "source", "stranger"):
                    assert SECRET.encode() not in reply.getvalue(), (route, role)
                    assert not about_the_case(route) or reply.status_code in (403, 404, 405), (route, role)
                writers = ("reviewer", "manager") if route.startswith("team/") else ("reviewer",)
                writers = ("privacy", "admin") if route == "journal/verify/" else writers
                writers = ("privacy",) if route.endswith("/acknowledge/") else writers
                assert not wrote or (method == "post" and role in writers), (route, role)
