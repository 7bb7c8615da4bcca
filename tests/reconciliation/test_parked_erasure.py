"""A parked callback belongs to no case, and is still erased with the person whom it names."""

from io import StringIO

import pytest
from django.core.management import call_command

from reconciliation.models import Callback
from tests.support.callbacks import SECRET, deliver, event


@pytest.fixture(autouse=True)
def receiver(world):
    world.destination(callbacks={"scheme": "standard", "secrets": [SECRET]})


def stored():
    call_command("dump_text", stdout=(dump := StringIO()))
    return dump.getvalue()


@pytest.mark.parametrize(
    ("subject", "theirs", "another"),
    [
        ("email:pat@example.com", "Pat@Example.com", "pat@example.org"),
        ("phone:+12025550143", "+1 (202) 555-0143", "+1 (202) 555-0144"),
        ("crm:003Qx0aBcDe", "003Qx0aBcDe", "003Qx0aBcDf"),
    ],
)
def test_it_is_erased_and_its_repeat_does_not_bring_it_back(world, subject, theirs, another):
    message = event(correlation_id="r-1", arguments={"to": theirs})
    deliver(message, id="first")
    deliver(event(correlation_id="r-2", arguments={"to": another}))
    request = world.request("erasure", subject)
    world.run("propagation", "reconciliation")
    deliver(message, id="first")
    assert world.privacy.get(request)["status"] == "done"
    assert (theirs in (text := stored()), another in text) == (False, True)
    assert Callback.objects.exclude(correlation="").count() == 1


def test_it_is_not_copied_into_a_case_while_its_erasure_waits(world):
    case = world.open()
    attempt = case.sent()
    deliver(event(correlation_id="r-1", arguments={"to": "pat@example.com"}))
    world.request("erasure", "email:pat@example.com")
    case.report(attempt, "accepted", correlation_id="r-1")
    world.run("reconciliation", "propagation")
    assert (case.outcome()["attempt"]["status"], "pat@example.com" in stored()) == ("acknowledged", False)
