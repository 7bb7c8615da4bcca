"""No test here calls a connector: its settings are only stored."""

import base64
from copy import deepcopy

import jsonschema
import pytest
import yaml

from casekeep.integrations.policyfile.format import json_schema
from reconciliation.models import Connection, Receiver
from reconciliation.queries.callbacks import secrets_of
from reconciliation.queries.connections import stored_settings

SIGNING = "whsec_" + base64.b64encode(b"canary" * 5).decode()
HTTP = {
    "type": "http",
    "token": "canary-token",
    "headers": {"X-Key": "canary-header"},
    "send": {
        "url": "https://shop.example/hooks/canary0123456789abcdefgh/{subject}?api_key=canary-query",
        "headers": {"X-Other": "canary-send", "Idempotency-Key": "{idempotency_key}"},
        "body": {
            "auth": {"user": "canary-user", "pin": 987654},
            "again": "as canary-token",
            "login": "Bearer canary-other",
            "notify_url": "https://me:canary-password@other.example/done",
            "key": "{idempotency_key}",
            "country": "NO",
        },
    },
    "readback": {"url": "https://read.example/refunds/{idempotency_key}"},
}
CALDAV = {"type": "caldav", "calendar_url": "https://dav.example/a/", "username": "me", "password": "canary-dav"}


@pytest.fixture
def exported(commands, world):
    world.destination("shop", connector=HTTP, callbacks={"scheme": "standard", "secrets": [SIGNING]})
    world.destination("stripe", connector={"type": "stripe", "api_key": "sk_test_canary"})
    world.destination("calendar", connector=CALDAV)
    return yaml.safe_load(commands.export())


def stored(name="shop"):
    return stored_settings(Connection.objects.get(destination=name))


def test_no_secret_is_exported_and_applying_the_export_keeps_them_all(commands, exported):
    text = commands.export()
    assert not [secret for secret in ("canary", "987654", SIGNING) if secret in text]
    assert exported["destinations"]["shop"]["connector"]["send"]["body"]["key"] == "{idempotency_key}"
    jsonschema.validate(exported, json_schema())
    assert commands.apply(text) == "No changes.\n"

    exported["destinations"]["shop"]["connector"]["timeout_seconds"] = 5
    assert (
        commands.apply(yaml.dump(exported))
        == "Destination shop\n  ~ connector.timeout_seconds: 10.0 -> 5.0\nApplied.\n"
    )
    assert stored() == HTTP | {"timeout_seconds": 5}


def test_a_credential_that_is_left_out_is_kept_and_null_removes_it(commands, exported):
    shop = exported["destinations"]["shop"]
    del shop["connector"]["token"], shop["connector"]["headers"], shop["callbacks"]["secrets"]
    del exported["destinations"]["stripe"]["connector"]["api_key"], exported["destinations"]["calendar"]["connector"]
    jsonschema.validate(exported, json_schema())
    assert commands.apply(yaml.dump(exported)) == "No changes.\n"
    shop["connector"]["token"] = None
    assert "~ connector.token: '**********' -> null" in commands.apply(yaml.dump(exported))
    assert stored()["token"] is None


@pytest.mark.parametrize(
    "url", ["https://new.example/", "http://shop.example/", "https://shop.example:444/", "https://read.example/"]
)
def test_a_stored_credential_never_follows_a_call_to_another_host(commands, exported, url):
    exported["destinations"]["shop"]["connector"]["send"] = {"url": url}
    assert "its address has changed. Write ${POLICY_SECRET_NAME}" in commands.refusal(yaml.dump(exported))
    assert stored() == HTTP


def test_a_host_in_a_body_or_a_default_is_new_too(commands, exported, world):
    moved = deepcopy(exported)
    moved["destinations"]["shop"]["connector"]["source"] = {"prefix": "x", "url": "https://other.example/{id}"}
    assert "its address has changed" in commands.refusal(yaml.dump(moved))

    assert world.destination("stripe", connector=world.admin.get("/destinations/stripe")["connector"])
    world.destination(
        "stripe", connector={"type": "stripe", "api_key": "sk_test_a", "api_url": "https://proxy.example"}
    )
    assert "connector.api_key: No stored credential" in commands.refusal(yaml.dump(exported))
    world.admin.put("/destinations/stripe", 400, connector=exported["destinations"]["stripe"]["connector"])


def test_a_mask_is_never_stored_as_a_credential(commands, exported):
    send = exported["destinations"]["shop"]["connector"]["send"]
    send["url"] = send["url"].replace("hooks", "v2")
    assert "connector.send.url: No stored credential" in commands.refusal(yaml.dump(exported))
    copy = {"destinations": {"copy": exported["destinations"]["calendar"]}}
    assert "connector.password: No stored credential" in commands.refusal(yaml.dump(copy))


def test_new_credentials_come_from_the_environment_and_are_not_printed(commands, exported, monkeypatch):
    shop = exported["destinations"]["shop"]
    shop["connector"]["token"] = "${POLICY_SECRET_A}"
    shop["connector"]["readback"]["url"] += "?token=${POLICY_SECRET_A}"
    shop["callbacks"]["secrets"].append("${POLICY_SECRET_B}")
    assert "Set the environment variable POLICY_SECRET_A" in commands.refusal(yaml.dump(exported))
    monkeypatch.setenv("POLICY_SECRET_A", "new&canary")
    monkeypatch.setenv("POLICY_SECRET_B", second := SIGNING.replace("Y", "Z"))
    printed = commands.apply(yaml.dump(exported))
    assert "~ connector.token: a new credential" in printed
    assert "canary" not in printed
    assert "whsec" not in printed
    assert stored()["token"] == "new&canary"
    assert stored()["readback"]["url"].endswith("?token=new%26canary")
    assert list(secrets_of(Receiver.objects.get())) == [SIGNING, second]


def test_the_environment_fills_only_credentials_and_only_from_its_own_variables(commands, exported, monkeypatch):
    monkeypatch.setenv("POLICY_SECRET_A", "canary-new")
    calendar = exported["destinations"]["calendar"]["connector"]
    calendar["username"] = "${POLICY_SECRET_A}"
    assert "username: This field is shown and exported" in commands.refusal(yaml.dump(exported))
    calendar.update(username="me", password="${HOME}")
    assert "start with POLICY_SECRET_" in commands.refusal(yaml.dump(exported))


def test_an_error_does_not_quote_a_secret(commands):
    start = "destinations:\n  d:\n    connector:\n      type: stripe\n      api_key: "
    for typed in ("canary", '"canary', "canary: x", "*canary", "!canary", "[canary]"):
        assert "canary" not in commands.refusal(start + typed)


def test_settings_that_cannot_be_read_are_left_alone(commands, exported):
    Connection.objects.filter(destination="shop").update(sealed=b"lost")
    Receiver.objects.update(sealed=b"lost")
    text = commands.export()
    assert text.startswith("# Left out, because it cannot be read: destinations.shop.connector\n")
    assert commands.apply(text) == "No changes.\n"
