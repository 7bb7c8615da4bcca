"""Every page route that takes a POST, found from the URL configuration.

A new form is filled in with the first answers that it offers. If it needs more, give it a scene in form_scenes.py.
"""

import dataclasses
from contextlib import contextmanager

import pytest
from django.apps import apps
from django.db import connection, transaction
from django.test import Client
from django.urls import URLResolver, get_resolver

from core.models import Event, UsedFormToken
from core.rules.roles import OF_PEOPLE
from core.web.binding.tokens import FIELD, FormToken
from tests.casekeep.form_scenes import SCENES, Scene
from tests.support.forms import forms_in
from tests.support.routes import fill

EXEMPT = {
    "accounts/": "Signing in decides nothing about shared state, and each step is bound to its own session.",
    "api/v1": "It has no forms. Programs send a revision and an Idempotency-Key.",
    "mcp": "It is the API by another route.",
    "healthz": "It only reads.",
    "readyz": "It only reads.",
    "metricsz": "It only reads.",
}
# They only add something, or look again, so no state that they show could make them wrong.
STATELESS = {
    *("core_actor_person", "core_actor_add-agent", "core_token_issue", "cases_workflow_workflow"),
    *("cases_destination_destination", "add-retention-class", "new-privacy-request", "draw-sample", "offer-shift"),
    *("import-transcripts", "check-now", "observe", "open-case", "add-comment", "read-mentions"),
    *("add-absence", "end-absence", "add-service-level", "add-working-hours", "new-intake"),
    "subscriptions_subscription_subscription",
}
MAX_STEPS = 3


def routes(patterns=None, prefix=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(pattern.pattern)
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, route)
        elif not route.startswith(tuple(EXEMPT)):
            yield route, pattern


def takes_form(pattern):
    # The upload's own view only checks the size of the request, and hands it on to a form page.
    return getattr(pattern.callback, "takes_form", False) or pattern.name == "import-transcripts"


@pytest.fixture
def me(world):
    return world.add_person("everyone", roles=OF_PEOPLE)


@pytest.fixture
def browser_of_mine(me):
    client = Client()
    client.force_login(me.actor)
    return client


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def rows():
    """How many each table has, but for the log of reads."""
    tables = sorted({model._meta.db_table for model in apps.get_models() if model.__name__ != "Read"})
    with connection.cursor() as cursor:
        cursor.execute("SELECT " + ", ".join(f'(SELECT count(*) FROM "{table}")' for table in tables))
        return dict(zip(tables, cursor.fetchone(), strict=True))


def send(client, path, values, **options):
    if "file" in values:
        values["file"].seek(0)
    return client.post(path, values, **options)


def with_another_state(reply, signed):
    request = reply.wsgi_request
    request.POST = {FIELD: signed}
    token = FormToken.sent_with(request)
    return token.state, dataclasses.replace(token, state=token.state | {"Gone since": 1}).signed_for(request)


def check_form(client, path, name, scene):
    """Go through any preview to the step that acts, trying each step first as if it had shown something else."""
    reply = client.get(scene.host or path)
    for _ in range(MAX_STEPS):
        form = next((each for each in forms_in(reply) if each.action == path), None)
        assert form, f"no form on the page ({reply.status_code})"
        assert FIELD in form.values, "the form has no token"
        values = form.values | dict(form.buttons[-1:]) | scene.typed
        state, stale = with_another_state(reply, values[FIELD][0])
        events = Event.objects.count()
        stopped = send(client, path, values | {FIELD: stale}, follow=True)
        assert (Event.objects.count(), UsedFormToken.objects.count()) == (events, 0), "a stale form was carried out"
        reply = send(client, path, values)
        if UsedFormToken.objects.exists():
            break
    else:
        errors = reply.context and reply.context.get("form") and reply.context["form"].errors
        pytest.fail(f"it could not be carried out ({reply.status_code}): {dict(errors or {})}")
    assert ("Gone since" if state else "nothing was done") in stopped.text, "a stale form does not say what changed"
    assert state or name in STATELESS, "it is bound to no state"
    before, again = rows(), send(client, path, values)
    assert rows() == before, "it worked twice"
    assert again.status_code < 400 and reply.get("Location") in (None, again.get("Location")), "its result was lost"


def test_every_form_is_bound_and_works_once(world, things, stub, me, browser_of_mine):
    faults = {}
    for route, pattern in routes():
        if takes_form(pattern):
            with undone(), pytest.MonkeyPatch.context() as patch:
                scene = Scene(world, stub, patch, me, browser_of_mine, dict(things))
                try:
                    for prepare in SCENES.get(pattern.name, []):
                        prepare(scene)
                    check_form(browser_of_mine, fill(route, scene.things), pattern.name, scene)
                except (Exception, pytest.fail.Exception) as fault:
                    faults[pattern.name] = f"{type(fault).__name__}: {fault}".splitlines()[0]
    assert not faults, "\n".join(f"{name}: {fault}" for name, fault in faults.items())


def test_every_other_route_refuses_a_post_or_says_why_it_is_harmless(things, browser_of_mine):
    harmless, before = set(), Event.objects.count()
    for route, pattern in routes():
        if not takes_form(pattern):
            status = browser_of_mine.post(fill(route, things | {"pk": "x"})).status_code
            if getattr(pattern.callback, "harmless_post", ""):
                harmless.add(pattern.name)
            else:
                assert status == 405, route
    assert harmless == {"keep-lease", "privacy-request", "privacy-requests", "simulate-effect"}
    assert Event.objects.count() == before
