from datetime import timedelta
from typing import Literal

import pytest
from pydantic import SecretStr

from cases.models import Destination
from core import secrets
from reconciliation.actions.destinations import DestinationSettings, set_destination
from reconciliation.connectors.base import Connector, Settings
from reconciliation.models import Connection
from reconciliation.queries.connections import connector_of
from tests.support.pages import form_values

PAGE = "/admin/cases/destination/payments/"
FORM = f"{PAGE}connector/"
HOST = "https://pay.invalid"
EVERYTHING = {
    "type": "http",
    "token": "secret-token",
    "timeout_seconds": 2.5,
    "headers": {"X-Key": "secret-header"},
    "send": {
        "url": f"{HOST}/refunds",
        "method": "PUT",
        "headers": {"X-Send": "secret-send"},
        "body": {"refund": {"amount": "{amount}", "count": 1, "rate": 0.5}, "live": False, "code": "7", "note": None},
        "correlation_field": "",
    },
    "readback": {
        "url": f"{HOST}/search",
        "method": "POST",
        "body": {"keys": ["{idempotency_key}"], "a.b": {}},
        "fields": {"amount": "sum.value", "arguments": ""},
        "minor_units": True,
        "status": {"field": "state", "succeeded": ["paid", "done"], "pending": []},
        "search": {"items": "", "cursor_parameter": "after"},
    },
    "source": {"prefix": "crm://orders/", "url": f"{HOST}/orders/{{id}}", "version_field": ""},
}


class OwnSettings(Settings):
    base_url: str
    password: SecretStr
    region: Literal["eu", "us"] = "eu"
    pages: int | None = None
    strict: bool = True
    patience: timedelta = timedelta(seconds=5)


class OwnConnector(Connector[OwnSettings]):
    label = "Our ledger"
    settings_model = OwnSettings


def connect(connector=EVERYTHING, **settings):
    set_destination(name="payments", settings=DestinationSettings(connector=connector, **settings), by=None)


def saved():
    return connector_of(Connection.objects.get()).settings


def send(client, changes=None, url=FORM):
    named = {f"connector-{name}": value for name, value in (changes or {}).items()}
    return client.post(url, form_values(client.get(url)) | named)


@pytest.fixture(autouse=True)
def payments(administrator):
    connect()


def test_an_untouched_form_keeps_every_setting_and_what_they_proved(client):
    Connection.objects.update(proven=True)
    before = saved()
    assert send(client).status_code == 302
    assert saved() == before
    assert Connection.objects.get().proven


def test_no_page_shows_a_credential_even_one_just_typed(client):
    refused = send(client, {"token": "secret-new", "headers-0-value": "secret-new", "send-url": ""})
    assert "connector-send-url" in refused.context["form"].errors
    assert refused.text.count("What you typed is kept") == 2
    for reply in (refused, client.get(FORM), client.get(PAGE), client.get("/status/")):
        assert "secret-" not in reply.text


def test_a_typed_credential_outlasts_an_error_elsewhere_in_the_form(client):
    refused = send(client, {"token": "secret-new", "headers-0-value": "secret-too", "send-url": ""})
    refused = client.post(FORM, form_values(refused))
    assert client.post(FORM, form_values(refused) | {"connector-send-url": f"{HOST}/refunds"}).status_code == 302
    stored = secrets.decrypt(Connection.objects.get().sealed)
    assert (stored["token"], stored["headers"]) == ("secret-new", {"X-Key": "secret-too"})
    assert stored["send"]["headers"] == {"X-Send": "secret-send"}


def test_a_limit_is_given_with_its_unit(client):
    url = f"{PAGE}settings/"
    typed = {"send_seconds_count": 2, "send_seconds_unit": "days", "settle_seconds_count": 99_999}
    errors = client.post(url, form_values(client.get(url)) | typed).context["form"].errors
    assert errors == {"send_seconds": ["Give at most 1 day."], "settle_seconds": ["Give at most 30 days."]}


def test_a_credential_is_replaced_or_removed_alone(client):
    send(client, {"headers-0-value": "another", "token-remove": "on"})
    stored = secrets.decrypt(Connection.objects.get().sealed)
    assert (stored["headers"], stored["send"]["headers"]) == ({"X-Key": "another"}, {"X-Send": "secret-send"})
    assert saved().token is None


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"send-url": "https://other.invalid/"}, "Enter this credential again"),
        ({"send-url": ""}, "This field is required"),
        ({"send-url": f"{HOST}/{{nothing}}"}, "is not a placeholder"),
        ({"send-method": "TRACE"}, "Input should be"),
        ({"headers-0-name": "X-Renamed"}, "Enter a value"),
        ({"headers-0-name": "a b", "headers-0-value": "c"}, "Headers a b"),
        ({"send-body-1-name": "refund.amount.x"}, "both a value and fields"),
        ({"send-body-0-kind": "literal", "send-body-0-value": "NaN"}, "Give a number"),
        ({"send": "", "readback": "", "source": ""}, "at least one of"),
        ({"timeout_seconds": "0"}, "greater than 0"),
    ],
)
def test_a_mistake_is_explained_and_saves_nothing(client, changes, words):
    before = saved()
    assert words in send(client, changes).text
    assert saved() == before


def test_a_form_opened_before_another_change_does_not_undo_it(client):
    opened = form_values(client.get(FORM))
    connect(EVERYTHING | {"timeout_seconds": 9})
    assert "This changed after you opened it" in client.post(FORM, opened).text
    assert saved().timeout_seconds == 9


def test_a_teams_own_class_gets_a_form_that_keeps_what_it_cannot_show(client, settings):
    settings.CONNECTORS = settings.CONNECTORS | {"own": f"{__name__}.OwnConnector"}
    own = f"{FORM}?type=own"
    assert "Saving replaces the HTTP connector" in client.get(own).text
    assert "connector-password" in send(client, {"base_url": HOST}, own).context["form"].errors
    send(client, {"base_url": HOST, "password": "made-up", "region": "us", "strict": ""}, own)
    assert saved() == OwnSettings(base_url=HOST, password="made-up", region="us", strict=False)

    connect({"type": "own", "base_url": HOST, "password": "made-up", "patience": "PT1M"})
    send(client, {"pages": "3"})
    assert saved() == OwnSettings(base_url=HOST, password="made-up", pages=3, patience=60)


def test_every_built_in_connector_has_a_control_for_each_setting(client, settings):
    for kind in settings.CONNECTORS:
        reply = client.get(FORM, {"type": kind})
        assert reply.status_code == 200
        assert "This is set through the API" not in reply.text


def test_the_settings_form_leaves_the_connector_and_brokering_alone(client):
    connect(brokered=True, synthetic=True, overdue_seconds=77)
    before = saved()
    assert send(client, url=f"{PAGE}settings/").status_code == 302
    assert Destination.objects.values_list("brokered", "synthetic", "overdue_seconds").get() == (True, True, 77)
    assert saved() == before


def test_a_connector_is_removed_only_once_nothing_is_sent_through_it(client):
    connect(brokered=True)
    assert "Turn off “Sent by Casekeep”" in client.post(f"{PAGE}disconnect/").text
    connect(brokered=False)
    client.post(f"{PAGE}disconnect/")
    assert not Connection.objects.exists()


def test_the_administrator_is_told_why_a_connector_cannot_tell(client):
    Connection.objects.update(fault="credential", fault_status=401)
    for url in ("/", "/admin/", "/admin/cases/destination/", PAGE, "/status/"):
        assert "refused the credential" in client.get(url, follow=True).text
