import pytest

from cases.models import Destination
from core.models import Event
from reconciliation.actions.destinations import DestinationSettings, set_destination
from tests.support.pages import form_values

ADD = "/admin/cases/destination/new/destination/"
EDIT = "/admin/cases/destination/payments/settings/"


@pytest.fixture
def payments(administrator):
    return set_destination(name="payments", settings=DestinationSettings(settle_seconds=90, accepts=[]), by=None)


def stored():
    return Destination.objects.values_list("enabled", "send_seconds", "settle_seconds", "accepts").get()


def test_a_destination_is_added_with_the_safe_defaults(client, administrator):
    reply = client.post(ADD, form_values(client.get(ADD)) | {"name": "payments"}, follow=True)
    assert stored() == (True, 60, None, None)
    assert Event.objects.latest("id").actor == administrator
    assert "Not declared" in reply.text


def test_settings_sent_back_unchanged_stay_as_they_were(client, payments):
    assert client.post(EDIT, form_values(client.get(EDIT))).status_code == 302
    assert stored() == (True, 60, 90, [])


def test_a_quiet_period_of_zero_is_not_the_same_as_none(client, payments):
    for typed, kept in (("0", 0), ("", None)):
        client.post(EDIT, form_values(client.get(EDIT)) | {"settle_seconds_count": typed})
        assert Destination.objects.get().settle_seconds == kept


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"name": "payments"}, "name"),
        ({"name": "a/b"}, "name"),
        ({"send_seconds_count": "0"}, "send_seconds"),
        ({"settle_seconds_count": "31", "settle_seconds_unit": "days"}, "settle_seconds"),
        ({"accepts": "receipt"}, "accepts"),
    ],
)
def test_bad_settings_are_named_and_change_nothing(client, payments, changes, field):
    reply = client.post(ADD, form_values(client.get(ADD)) | {"name": "mail"} | changes)
    assert list(reply.context["form"].errors) == [field]
    assert stored() == (True, 60, 90, [])


def test_a_stale_form_does_not_quietly_enable_a_destination_again(client, payments):
    typed = form_values(client.get(EDIT))
    set_destination(name="payments", settings=DestinationSettings(enabled=False), by=None)
    assert "Changed since you opened this form" in client.post(EDIT, typed).text
    assert not Destination.objects.get().enabled
