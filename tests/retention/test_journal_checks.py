import pgtrigger
import pytest
from django.urls import reverse

from core import journal
from core.models import Event, Stream
from retention.actions import journal_checks
from retention.models import JournalCheck, Record
from retention.queries import integrity

PAGE = "/journal/verify/"


@pytest.fixture(autouse=True)
def small_batches(world, client, monkeypatch):
    monkeypatch.setattr(journal_checks, "BATCH", 2)
    client.force_login(world.admin.actor)


def test_a_job_checks_in_batches_while_work_goes_on(world, client):
    case = world.open()
    client.post(PAGE)
    assert JournalCheck.objects.get().events == 0
    journal_checks.check_batch()
    assert f"2 of about {Event.objects.count()} events" in client.get(PAGE).text
    assert journal_checks.start_check(by=world.admin.actor) == JournalCheck.objects.get()
    case.checkpoint()
    world.run("expiry")
    check = JournalCheck.objects.get()
    assert (check.events, check.streams, check.faults) == (Event.objects.count() - 1, Stream.objects.count(), [])
    page = client.get(PAGE).text
    assert "The journal verified" in page and "every 2s" not in page


@pytest.mark.parametrize(
    "tamper",
    [
        lambda id: Event.objects.filter(stream=id, number=3).update(actor=None),
        lambda id: Event.objects.filter(stream=id, number=2).update(data={"n": 2**60}),
        lambda id: Event.objects.filter(stream=id, number=2).delete(),
        lambda id: Event.objects.filter(stream=id).latest("number").delete(),
        lambda id: Event.objects.filter(stream=id).delete(),
        lambda id: Stream.objects.filter(id=id).delete(),
        lambda id: Record.objects.filter(folder=id, kind="task").update(body=b"{}"),
    ],
)
def test_it_finds_what_the_command_finds(world, client, tamper):
    case, _ = world.open(), world.open()
    with pgtrigger.ignore("core.Event:append_only"):
        tamper(case.id)
    client.post(PAGE)
    world.run("expiry")
    [fault] = JournalCheck.objects.get().faults
    assert case.id in fault and [fault] == [*journal.faults(), *integrity.faults()]
    assert "does not verify" in client.get(PAGE).text


def test_it_is_not_for_someone_limited_to_some_workflows(world, client):
    client.force_login(world.add_person(roles=["admin"], workflows=["refunds"]).actor)
    assert client.post(reverse("journal-checks")).status_code == 403
