import base64
import re
import time
from io import StringIO

import pytest
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from django.core.management import call_command
from django.test import Client

from core.models import Event
from tests.support.pages import PASSWORD, person

CODE, SECURITY = "/accounts/login/code/", "/accounts/security/"


def code_for(key):
    return TOTP(base64.b32decode(key), 6, SHA1(), 30).generate(time.time()).decode()


def after_password():
    client = Client()
    client.post("/accounts/login/", {"username": "careful", "password": PASSWORD})
    return client


def turn_on(client):
    """The app's key, and the recovery codes."""
    confirm = client.get(f"{SECURITY}on/")["Location"]
    key = re.search(r'id="key">(\w+)', client.post(confirm, {"password": PASSWORD}, follow=True).text)[1]
    shown = client.post(f"{SECURITY}on/", {"code": code_for(key)}, follow=True).text
    return key, re.search(r'id="codes">([^<]+)', shown)[1].split()


def admitted(code):
    client = after_password()
    assert client.get("/admin/").status_code == 302
    client.post(CODE, {"code": code})
    return client.get("/admin/").status_code == 200


@pytest.fixture
def careful(db):
    return person("careful", "admin")


def test_each_code_works_once_and_none_is_stored_readably(careful):
    key, recovery = turn_on(client := after_password())
    assert len(recovery) == 10 and recovery[0] not in client.get(f"{SECURITY}codes/").text
    code = code_for(key)
    assert [admitted(each) for each in ("wrong", code, code, recovery[0], recovery[0])] == [0, 1, 0, 1, 0]
    call_command("dump_text", stdout=(out := StringIO()))
    assert key not in out.getvalue() + str(dict(client.session))

    client.post(f"{SECURITY}codes/new/")
    assert not admitted(recovery[1])
    client.post(f"{SECURITY}off/")
    assert after_password().get("/admin/").status_code == 200
    events = Event.objects.filter(actor=careful).order_by("number").values_list("type", flat=True)
    assert list(events) == ["actor.second_factor_added", "actor.recovery_codes_replaced", "actor.second_factor_removed"]


def test_guessing_codes_is_throttled(careful):
    key, _ = turn_on(after_password())
    assert not any(admitted(guess) for guess in ["wrong"] * 5)
    assert "too many wrong tries" in after_password().post(CODE, {"code": code_for(key)}).text


def test_an_administrator_or_the_command_line_resets_it(careful, administrator, client):
    turn_on(after_password())
    client.post(f"/admin/core/actor/{careful.pk}/second-factor/")
    assert Event.objects.get(type="actor.second_factor_reset").actor == administrator
    turn_on(after_password())
    call_command("reset_second_factor", "careful", stdout=StringIO())
    assert after_password().get("/admin/").status_code == 200


def test_where_it_is_required_nothing_opens_without_it_and_it_stays_on(careful, settings, world):
    settings.REQUIRE_TOTP = True
    client = after_password()
    assert {client.get(path)["Location"] for path in ("/admin/", "/cases/")} == {SECURITY}
    world.agent.get("/cases")
    key, _ = turn_on(client)
    assert client.get("/admin/").status_code == 200
    assert "cannot deactivate" in client.post(f"{SECURITY}off/").text
    assert admitted(code_for(key))
