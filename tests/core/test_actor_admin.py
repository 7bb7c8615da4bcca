import re
from datetime import timedelta

import pytest
from django.contrib import admin
from django.contrib.sessions.models import Session
from django.db import connection
from django.test.utils import CaptureQueriesContext

from cases.models import Workflow
from core.actions.actors import Access, add_agent, change_access
from core.actions.tokens import authenticate, issue_token
from core.errors import Unauthenticated
from core.models import Actor, Event, Token
from tests.support.pages import PASSWORD, form_values, person

ACTORS = "/admin/core/actor/"


@pytest.fixture
def agent(db):
    return add_agent(name="agent", access=Access(), by=None)


def last_event():
    event = Event.objects.latest("id")
    return event.type, event.actor


def test_a_person_is_added_through_the_action(client, administrator):
    Workflow.objects.bulk_create(Workflow(name=name) for name in ("refunds", "returns"))
    typed = {"name": "new", "password": PASSWORD, "roles": ["reviewer"], "workflows": "refunds\r\nreturns"}
    client.post(f"{ACTORS}new/person/", typed)
    added = Actor.objects.get(name="new")
    assert (added.roles, added.workflows) == (["reviewer"], ["refunds", "returns"])
    assert added.check_password(PASSWORD)
    assert last_event() == ("actor.added", administrator)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *[("name", "ADMINISTRATOR"), ("name", "a\x00"), ("password", "short"), ("password", "Night-Reviewer")],
        *[("workflows", "w" * 201), ("workflows", "refnds"), ("roles", "agent"), ("roles", [])],
        ("email", "Taken@example.com"),
    ],
)
def test_bad_input_is_named_and_the_rest_is_kept(client, administrator, field, value):
    Actor.objects.update(email="taken@example.com")
    typed = {"name": "night-reviewer", "password": PASSWORD, "roles": ["reviewer"], "groups": "kept"}
    reply = client.post(f"{ACTORS}new/person/", typed | {field: value})
    assert list(reply.context["form"].errors) == [field]
    assert "kept</textarea>" in reply.text
    assert PASSWORD not in reply.text
    assert Actor.objects.count() == 1


def test_an_agent_can_be_given_an_operator_but_never_a_staff_role(client, administrator, agent):
    address = f"{ACTORS}{agent.pk}/access/"
    shown = form_values(client.get(address))
    assert "roles" in client.post(address, shown | {"roles": ["reviewer"]}).context["form"].errors
    client.post(address, shown | {"roles": ["source"], "operator": administrator.pk, "provider": "in-house"})
    agent.refresh_from_db()
    assert (agent.roles, agent.operator, agent.provider) == (["agent", "source"], administrator, "in-house")


def test_a_stale_form_does_not_quietly_give_back_a_role(client, administrator):
    someone = person("someone", "privacy")
    address = f"{ACTORS}{someone.pk}/access/"
    typed = form_values(client.get(address)) | {"groups": "finance"}
    change_access(actor=someone, access=Access(roles=["manager"]), by=None)
    reply = client.post(address, typed)
    assert "Changed since you opened this form" in reply.text
    assert Actor.objects.get(name="someone").roles == ["manager"]
    client.post(address, form_values(reply) | {"roles": ["manager"]})
    assert Actor.objects.get(name="someone").groups == ["finance"]


def test_the_last_administrator_cannot_lock_themselves_out(client, administrator):
    for operation in ("access", "deactivate"):
        address = f"{ACTORS}{administrator.pk}/{operation}/"
        assert "only administrator" in client.post(address, form_values(client.get(address)) | {"roles": []}).text
    assert client.get(ACTORS).status_code == 200
    person("second", "admin")
    client.post(f"{ACTORS}{administrator.pk}/deactivate/")
    assert client.get(ACTORS).status_code == 302


def test_an_administrator_who_sets_their_own_password_stays_signed_in(client, administrator):
    reply = client.post(f"{ACTORS}{administrator.pk}/password/", {"password": "another long password"}, follow=True)
    assert "The password is set" in reply.text


def test_a_token_is_shown_once_and_kept_nowhere(client, administrator, agent, caplog):
    caplog.set_level("DEBUG")
    reply = client.post("/admin/core/token/new/issue/", {"actor": agent.pk, "lasts_count": 30, "lasts_unit": "days"})
    secret = re.search(r"ck_\w+", reply.text)[0]
    token = Token.objects.get()
    assert authenticate(secret) == agent
    assert round((token.expires_at - token.created_at) / timedelta(days=1)) == 30
    assert reply["Cache-Control"] == "no-store"
    assert "messages" not in reply.cookies
    elsewhere = [caplog.text, reply.headers, reply.cookies, *(each.get_decoded() for each in Session.objects.all())]
    assert secret not in str(elsewhere)
    later = client.get(f"/admin/core/token/{token.pk}/").text
    assert secret not in later
    assert token.digest not in later


def test_a_token_is_revoked_only_after_its_effect_is_shown(client, administrator, agent):
    token, secret = issue_token(actor=agent, by=None)
    address = f"/admin/core/token/{token.pk}/revoke/"
    assert "cannot be undone" in client.get(address).text
    assert authenticate(secret) == agent
    client.post(address)
    with pytest.raises(Unauthenticated):
        authenticate(secret)
    assert last_event() == ("token.revoked", administrator)


def test_no_section_saves_or_deletes_a_row_directly(client, administrator, agent):
    # "add/" is read as a row's page, which takes no POST.
    for stock, status in {"add/": 405, f"{agent.pk}/change/": 404, f"{agent.pk}/delete/": 404}.items():
        assert client.get(ACTORS + stock).status_code == 404
        assert client.post(ACTORS + stock, {"post": "yes"}).status_code == status
    client.post(ACTORS, {"action": "delete_selected", "_selected_action": agent.pk, "post": "yes"})
    assert Actor.objects.filter(pk=agent.pk).exists()


@pytest.mark.parametrize("role", ["reviewer", "privacy", "manager", "admin", "source"])
def test_each_section_opens_only_to_the_roles_that_it_names(db, client, role):
    client.force_login(person("someone", role))
    for section in admin.site._registry.values():
        for address in (section.list_url(), *(section.url(each.slug) for each in section.creators)):
            assert client.get(address).status_code == (200 if role in section.roles else 403), address


@pytest.mark.parametrize("rest", ["?password__startswith=m", "?q=%00", "?p=99", "?o=x", "?kind=x", "%00/", "x/"])
def test_an_odd_address_is_no_server_error(client, administrator, rest):
    assert client.get(ACTORS + rest).status_code < 500


def test_lists_cannot_be_filtered_by_a_hidden_column(client, administrator):
    assert client.get("/admin/core/token/?digest__startswith=a").status_code == 400


def test_markup_in_a_name_stays_text(client, administrator):
    agent = add_agent(name="<i>agent", access=Access(workflows=["<i>w"], provider="<i>p"), by=administrator)
    token, _ = issue_token(actor=agent, by=administrator)
    for address in (ACTORS, f"{ACTORS}{agent.pk}/", f"/admin/core/token/{token.pk}/", "/admin/core/event/"):
        text = client.get(address).text
        assert "&lt;i&gt;agent" in text
        assert "<i>" not in text


@pytest.mark.parametrize("section", ["actor", "token", "event"])
def test_a_longer_list_takes_no_more_queries(client, administrator, section):
    def queries_after_adding(names):
        for name in names:
            issue_token(actor=add_agent(name=name, access=Access(operator=administrator), by=administrator), by=None)
        with CaptureQueriesContext(connection) as queries:
            client.get(f"/admin/core/{section}/")
        return len(queries)

    assert queries_after_adding("a") == queries_after_adding("bcdef")
