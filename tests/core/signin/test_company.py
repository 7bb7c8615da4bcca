"""Against a real OpenID Connect provider on loopback."""

import socket
from io import StringIO

import httpx
import pytest
from django.contrib.sessions.models import Session
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.test import Client
from oidc_provider_mock import run_server_in_thread

from casekeep.config.identity_provider import providers
from core.actions.actors import Access, add_agent, add_person, set_active
from core.models import Actor, Event
from core.rules.claims import identity_of, parse_roles
from tests.support.pages import PASSWORD

START = "/accounts/oidc/company/"
VERIFIED = {"email": "someone@example.com", "email_verified": True}


def environment(issuer, **more):
    given = {"ISSUER": issuer, "CLIENT_ID": "casekeep", "CLIENT_SECRET": "made-up"}
    given |= {"ROLES": "support=reviewer; it=admin,manager"} | more
    return {f"CASEKEEP_OIDC_{name}": value for name, value in given.items()}


@pytest.fixture(scope="module")
def issuer():
    with pytest.MonkeyPatch.context() as patch, run_server_in_thread() as server:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        yield f"http://localhost:{server.server_port}"


@pytest.fixture
def arrive(issuer, settings, db):
    """Signs in at the provider with these claims. Gives Casekeep's answer, which has its `client`."""
    settings.SOCIALACCOUNT_PROVIDERS = providers(environment(issuer))

    def arrive(subject="subject-1", *, answer=None, returning=None, **claims):
        claims = {"preferred_username": "someone", "groups": ["support"]} | claims
        httpx.put(f"{issuer}/users/{subject}", json=claims).raise_for_status()
        client = Client(headers={"Host": "localhost"})
        there = client.get(START, {"next": "/cases/"})["Location"]
        assert "code_challenge=" in there
        back = httpx.post(there, data=answer or {"sub": subject}).headers["Location"]
        return (returning or client).get(back)

    return arrive


def signed_in(reply):
    return Actor.objects.filter(pk=reply.client.session.get("_auth_user_id")).first()


def test_groups_set_the_roles_afresh_at_each_sign_in(arrive):
    first = arrive(groups=["support", "canteen"])
    person = signed_in(first)
    assert (first["Location"], person.name, person.roles) == ("/cases/", "someone", ["reviewer"])
    assert first.client.get("/cases/").status_code == 200
    assert first.client.session.get_expiry_age() <= 12 * 3600
    assert signed_in(arrive(groups=["it"], preferred_username="renamed")) == person
    arrive(groups=["it"])
    assert first.client.get("/admin/core/actor/").status_code == 200

    assert "in no group" in (last := arrive(groups=["canteen"])).text
    assert not signed_in(last)
    assert first.client.get("/admin/core/actor/").status_code == 403
    changes = Event.objects.filter(about=person.pk, type="actor.changed").order_by("number")
    assert [event.data["roles"] for event in changes] == [["admin", "manager"], []]


def test_a_stranger_with_no_listed_group_gets_no_account(arrive):
    assert arrive(groups=[]).status_code == 403
    assert not Actor.objects.exists()


def test_a_name_or_an_unverified_address_opens_no_existing_account(arrive):
    local = add_person(name="Someone", access=Access(email=VERIFIED["email"]), password=PASSWORD, by=None)
    add_agent(name="agent", access=Access(email="agent@example.com"), by=None)
    assert "has your name" in arrive(email=VERIFIED["email"], email_verified=False).text
    assert signed_in(arrive(email=VERIFIED["email"], preferred_username="other")).name == "other"
    newcomer = signed_in(arrive("subject-2", preferred_username="agent", **VERIFIED | {"email": "agent@example.com"}))
    assert (newcomer.name, newcomer.is_agent) == ("agent@example.com", False)
    local.refresh_from_db()
    assert (local.roles, local.check_password(PASSWORD)) == ([], True)


def test_a_verified_address_opens_its_account_for_one_subject_and_ends_its_password(arrive):
    access = Access(email="SomeOne@example.com", workflows=["refunds"])
    local = add_person(name="local", access=access, password=PASSWORD, by=None)
    person = signed_in(arrive(**VERIFIED))
    assert (person, person.workflows, person.has_usable_password()) == (local, ["refunds"], False)
    assert signed_in(arrive("subject-2", **VERIFIED)) not in (None, local)


def test_the_provider_does_not_bring_back_someone_deactivated(arrive):
    set_active(actor=signed_in(arrive()), active=False, by=None)
    assert "deactivated" in (reply := arrive()).text
    assert not signed_in(reply)


def test_no_token_and_no_other_claim_is_kept(arrive):
    arrive("canary-subject", name="canary name", department="canary", groups=["support", "canary"], **VERIFIED)
    call_command("dump_text", stdout=(out := StringIO()))
    kept = out.getvalue() + str([session.get_decoded() for session in Session.objects.all()])
    assert VERIFIED["email"] in kept
    assert "canary" not in kept and "eyJhbGci" not in kept and "id_token" not in kept
    assert "\nsocialaccount_socialtoken\t" not in kept


def test_a_refusal_or_an_answer_meant_for_another_browser_signs_nobody_in(arrive):
    for reply in (arrive(answer={"action": "deny"}), arrive(returning=Client())):
        assert (reply.status_code, signed_in(reply)) == (401, None)


def test_a_provider_that_is_down_is_said_to_be(db, client, settings):
    assert client.get(START).status_code == 404
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        settings.SOCIALACCOUNT_PROVIDERS = providers(environment(f"http://127.0.0.1:{deaf.getsockname()[1]}"))
        assert "not answering" in client.get(START).text


@pytest.mark.parametrize("wrong", [{"ROLES": "it=agent"}, {"CLIENT_ID": ""}, {"ISSUER": "http://id.example.com"}])
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(ImproperlyConfigured, match=f"CASEKEEP_OIDC_{next(iter(wrong))}"):
        providers(environment("https://id.example.com", **wrong))


def test_groups_are_found_however_the_provider_sends_them():
    roles, token = parse_roles("CN=Desk,OU=Staff=privacy"), {"iss": "a", "sub": "1"}
    group = "CN=Desk,OU=Staff"
    for claim, claims in {"a.b": {"a": {"b": [group, {}]}}, "x.com/g": {"x.com/g": group}}.items():
        assert identity_of(token | claims, {}, groups_claim=claim, roles=roles).roles == ["privacy"]
    assert len({identity_of(token | {"iss": iss}, {}, groups_claim="g", roles={}).key for iss in "ab"}) == 2
    with pytest.raises(ValueError, match="someone else"):
        identity_of(token, {"sub": "2"}, groups_claim="g", roles=roles)


def test_the_button_leads_through_the_provider_and_back_in_a_browser(issuer, settings, live_server, page):
    settings.SOCIALACCOUNT_PROVIDERS = providers(environment(issuer))
    httpx.put(f"{issuer}/users/subject-9", json={"preferred_username": "someone", "groups": ["it"]})
    # The provider's own page links a style sheet on the internet.
    page.route(lambda url: not url.startswith((issuer, live_server.url)), lambda route: route.abort())
    page.goto(f"{live_server.url}/admin/")
    page.get_by_role("link", name="Continue with your company account").click()
    page.locator("input[name=sub]").first.fill("subject-9")
    page.keyboard.press("Enter")
    page.get_by_role("heading", name="Administration").wait_for()
    assert page.url == f"{live_server.url}/admin/"
