"""Throttling, reset through a real SMTP server, and deactivation."""

import os
import re
import subprocess
import sys
from io import StringIO

import pytest
from django.core.management import call_command
from django.test import Client

from cases.actions.leases import mark_lapsed
from core.actions.actors import Access, add_person, set_active
from core.actions.tokens import issue_token
from core.models import Event
from tests.support.pages import PASSWORD, person

LOGIN, RESET = "/accounts/login/", "/accounts/password/reset/"
NEW = dict.fromkeys(["password1", "password2"], "another long password")


def attempt(name, password=PASSWORD, **headers):
    return Client(headers=headers).post(LOGIN, {"username": name, "password": password})


@pytest.fixture
def mailbox(mail):
    return mail.letters


@pytest.fixture
def forgetful(db):
    return add_person(name="forgetful", access=Access(email="me@example.com"), password=PASSWORD, by=None)


def mailed_link(mailbox):
    Client().post(RESET, {"email": "Me@example.com"})
    return re.search(r"http\S+", mailbox[-1].get_content())[0]


def test_a_mailed_link_sets_a_password_once(forgetful, mailbox, client, settings):
    settings.PUBLIC_URL = "https://casekeep.example.com"
    link = mailed_link(mailbox)
    assert mailbox[0]["To"] == "me@example.com" and link.startswith(settings.PUBLIC_URL)
    form = client.get(link)["Location"]
    assert link.partition("?key=")[2] not in form
    assert "too short" in client.post(form, dict.fromkeys(NEW, "short")).text
    assert "Sign in with the new one" in client.post(form, NEW, follow=True).text
    assert (attempt("forgetful").status_code, attempt("forgetful", NEW["password1"]).status_code) == (200, 302)
    assert "has been used" in Client().get(link).text
    assert Event.objects.filter(type="actor.password_set", about=forgetful.pk).count() == 1


def test_only_someone_with_a_password_is_mailed_and_the_page_does_not_tell(forgetful, mailbox, client):
    add_person(name="company", access=Access(email="company@example.com"), by=None)
    replies = [client.post(RESET, {"email": f"{name}@example.com"}) for name in ("me", "company", "nobody")]
    assert {reply["Location"] for reply in replies} == {f"{RESET}sent/"}
    assert [message["To"] for message in mailbox] == ["me@example.com"]
    assert [client.post(RESET, {"email": "me@example.com"}).status_code for _ in range(3)] == [302, 302, 429]


def test_with_no_mail_server_the_page_says_whom_to_ask(db, client):
    assert "Ask an administrator" in client.post(RESET, {"email": "me@example.com"}).text


def test_nobody_signs_up_and_the_admin_has_no_door_of_its_own(db, client):
    assert {client.get(path).status_code for path in ("/accounts/signup/", "/admin/login/")} == {404}
    assert client.get("/admin/")["Location"] == f"{LOGIN}?next=/admin/"


def test_wrong_passwords_block_a_name_however_it_is_spelled(db):
    person("victim", "admin"), person("other", "admin")
    for port, name in enumerate(["victim", "VICTIM", " Victim", "v\u0131ctim", "victim"], start=1):
        assert "do not match" in attempt(name, "a wrong guess", Host=f"localhost:{port}").text
    assert "too many wrong tries" in attempt("victim").text
    assert attempt("other").status_code == 302
    call_command("dump_text", stdout=(out := StringIO()))
    assert "127.0.0.1" not in out.getvalue()


def test_another_process_sees_the_same_count(database_url):
    person("victim", "admin")
    for _ in range(5):
        attempt("victim", "a wrong guess")
    script = f"""
import django; django.setup()
from django.test import Client
print(Client(headers={{"Host": "localhost"}}).post({LOGIN!r}, {{"username": "victim", "password": "x"}}).text)
"""
    environment = os.environ | {"DATABASE_URL": database_url, "DJANGO_SETTINGS_MODULE": "casekeep.settings"}
    assert b"too many wrong tries" in subprocess.check_output([sys.executable, "-c", script], env=environment)


def test_reactivating_revives_no_session_token_lease_or_reset_link(world, client, mailbox):
    leaver = world.add_person(password=PASSWORD, email="me@example.com")
    client.force_login(leaver.actor)
    case, link = world.open(by=leaver), mailed_link(mailbox)
    assert (client.get("/cases/").status_code, Client().get(link).status_code) == (200, 302)

    for active in (False, True):
        back = set_active(actor=leaver.actor, active=active, by=None)

    assert client.get("/cases/")["Location"].startswith(LOGIN)
    assert "has expired" in Client().get(link).text
    leaver.get("/cases", 401)
    leaver.token = issue_token(actor=back, by=None)[1]
    assert leaver.call("POST", f"{case.path}/heartbeat", {"lease": case.lease}).blockers == {"lease_lost"}
    assert mark_lapsed() == 1
    case.resume()
    leaver.post(f"{case.path}/heartbeat", lease=case.lease)
    assert attempt(back.name).status_code == 302
