from datetime import UTC, datetime

import pytest
from django.urls import reverse

from casekeep.dashboard.accountability import read_exports
from core.actions.tokens import issue_token
from retention.models import Read
from tests.support.world import Caller

PAT, SAM, KIM = "email:pat@example.com", "=sam", "customer:kim"


@pytest.fixture
def leak(world):
    """The manager's second token read a note about Pat and one about Sam. Their first read Pat's and Kim's."""
    notes = {name: world.open(subjects=[name]).record()["id"] for name in (PAT, SAM, KIM)}
    Read.objects.all().delete()
    token, secret = issue_token(actor=world.manager.actor, by=None)
    for caller, names in ((world.manager, (PAT, KIM)), (Caller(token.actor, secret), (PAT, SAM))):
        for name in names:
            caller.get(f"/records/{notes[name]}")
    return token


def test_a_tokens_reads_are_told_from_its_holders_others(world, desk, leak, exported, monkeypatch):
    monkeypatch.setattr(read_exports, "READS_PER_BATCH", 1)
    monkeypatch.setattr(read_exports, "ROWS_PER_BATCH", 1)
    assert [each["token"] for each in world.privacy.get(f"/reads?token={leak.pk}")["results"]] == [str(leak.pk)] * 2
    rows = exported("export-reads", token=leak.pk)
    assert [(row["Reader"], row["Token"], row["People"]) for row in rows] == [
        ("manager", f"Ending {leak.hint}", name) for name in (f"'{SAM}", PAT)
    ]
    people = exported("export-people-affected", actor="manager")
    assert [(row["Person"], row["Records"]) for row in people] == [(PAT, "1"), (f"'{SAM}", "1"), (KIM, "1")]
    page = desk.get(reverse("people-affected"), {"token": leak.pk}).text
    assert PAT in page and KIM not in page and "also made 2 reads" in page


@pytest.mark.parametrize("route", ["export-reads", "export-people-affected"])
def test_an_export_is_streamed_and_is_a_logged_read_that_it_does_not_list(world, desk, leak, route):
    reply = desk.get(reverse(route))
    assert reply.streaming and b"privacy" not in reply.getvalue()
    [read] = Read.objects.filter(actor=world.privacy.actor)
    assert len(read.records) == 3


def test_people_with_no_readable_identifier_are_still_counted(world, leak, exported):
    untagged = world.open()
    for note in (untagged.record(), untagged.record(subjects=["customer:lee"])):
        world.manager.get(f"/records/{note['id']}")
    world.request("erasure", PAT)
    world.request("restriction", KIM)
    world.run("propagation")
    people = exported("export-people-affected", actor="manager")
    assert [row["Note"] for row in people] == [
        read_exports.UNTAGGED,
        "Erased",
        "",
        "Restricted",
        "No readable record gives the identifier",
    ]
    assert "pat@" not in str([people, exported("export-reads")])


def test_someone_tagged_on_one_record_is_named_from_its_text(world, exported):
    note = world.open().record("Write to Lee@Example.com, not to kim@example.com.", subjects=["lee@example.com"])
    world.run("discovery")
    world.manager.get(f"/records/{note['id']}")
    assert [row["Person"] for row in exported("export-people-affected", actor="manager")] == ["email:lee@example.com"]


def test_dates_take_in_the_hour_in_which_a_repeat_would_not_have_been_logged(world, leak, exported):
    times = [(9, 22, 59), (9, 23, 1), (10, 23, 59), (11, 0, 0)]
    for read, at in zip(Read.objects.order_by("id"), times, strict=True):
        Read.objects.filter(pk=read.pk).update(at=datetime(2020, 3, *at, tzinfo=UTC))
    rows = exported("export-reads", since="2020-03-10", until="2020-03-10")
    assert [row["Time (UTC)"] for row in rows] == ["2020-03-10 23:59:00", "2020-03-09 23:01:00"]
    assert len(world.privacy.get("/reads?since=2020-03-10T00:00:00Z&until=2020-03-11T00:00:00Z")["results"]) == 2


@pytest.mark.parametrize(
    "query", [{"since": "2020-03-10", "until": "2020-03-09"}, {"until": "9999-12-31"}, {"token": "x"}, {"actor": "x"}]
)
def test_a_bad_filter_is_never_taken_for_no_reads(desk, query):
    assert desk.get(reverse("export-reads"), query).status_code == 400
    assert desk.get(reverse("people-affected"), query).context["form"].errors
