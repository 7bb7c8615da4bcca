"""Every change that can destroy records says first how many, and destroys no more than was confirmed."""

import random
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db import transaction

from core.db import clock
from retention.models import Record, RetentionClass
from tests.retention.test_class_pages import RULE, add_class, confirm, desk
from tests.retention.test_erasure import read
from tests.support.pages import form_values

__all__ = ["desk"]

PEOPLE = ["email:pat@example.com", "email:sam@example.com", "email:kim@example.com"]


def tangle(world, chance):
    """Records in three classes, with summaries, holds, a restriction and an erasure that waits for a legal duty."""
    add_class(world, "duty", legal_duty=True)
    add_class(world, "lease", trigger="event", period="P1D", legal_duty=True, action=chance.choice(["erase", "keep"]))
    add_class(world, "due", period="P1D", action="review")
    add_class(world, "ended", period="PT1H", legal_duty=chance.random() < 0.5)
    cases, records = [world.open() for _ in range(3)], []
    for _ in range(24):
        fields = {"retention_class": chance.choice(["duty", "lease", "due"]), "subjects": []}
        if records and chance.random() < 0.4:
            fields |= {"kind": "summary", "parents": [chance.choice(records)["id"]]}
        elif chance.random() < 0.5:
            fields["subjects"] = [chance.choice(PEOPLE)]
        records.append(chance.choice(cases).record(**fields))
    world.privacy.post("/holds", case=cases[0].id, reason="A dispute.")
    world.request("erasure", PEOPLE[0])
    world.request("restriction", PEOPLE[1])
    world.wait(days=3)
    world.run("propagation", "expiry")
    return cases, Record.objects.filter(pk__in=[record["id"] for record in records])


@pytest.mark.parametrize("seed", range(2))
def test_each_preview_counts_what_is_then_destroyed(world, seed):
    cases, records = tangle(world, random.Random(seed))
    due = [each["id"] for each in world.privacy.get("/disposition-reviews")["results"]]
    event = {"retention_class": "lease", "at": world.later(days=-2)}
    changes = [
        ("/retention-classes/duty", RULE),
        ("/retention-classes/duty", RULE | {"period": "P1D", "legal_duty": True}),
        ("/retention-classes/due", RULE | {"period": "P2D"}),
        ("/retention-events", event | {"subject": PEOPLE[0]}),
        ("/retention-events", event | {"case": cases[1].id}),
        ("/disposition-reviews", {"records": due, "decision": "destroy"}),
        ("/disposition-reviews", {"records": due, "decision": "reclassify", "retention_class": "ended"}),
    ]
    served = records.filter(pending_disposal=None, destroyed_at=None).values_list("pk", flat=True)
    gone, served, lost = records.exclude(destroyed_at=None).count(), list(served), 0
    for path, body in changes:
        with transaction.atomic():
            effect = world.privacy.post(f"{path}/preview", **body)
            count, method = effect["destroyed"] + effect["held"], "PUT" if "classes" in path else "POST"
            if count:
                refusal = world.privacy.call(method, path, body | {"destroy": count - 1}).expect(409)
                assert (refusal["code"], refusal["destroy"]) == ("would_destroy", count)
            world.privacy.call(method, path, body | {"destroy": count}).expect(200, 201)
            world.run("expiry", "propagation")
            held = records.filter(pk__in=served, expires_at__lte=clock.now(), destroyed_at=None).count()
            assert (effect["destroyed"], effect["held"]) == (records.exclude(destroyed_at=None).count() - gone, held)
            lost += count
            transaction.set_rollback(True)
    assert lost


def test_a_schedule_that_ends_a_legal_duty_counts_the_erasure_that_waited(world, tmp_path):
    add_class(world, legal_duty=True)
    record = world.open().record(retention_class="contract", subjects=PEOPLE[:1])
    world.request("erasure", PEOPLE[0])
    world.run("propagation")
    (file := tmp_path / "schedule.csv").write_text("Code,Period,Legal duty\ncontract,7 years,no\n")
    with pytest.raises(CommandError, match="destroy 1 record at once"):
        call_command("import_schedule", file)
    call_command("import_schedule", file, destroy=1, stdout=StringIO(), stderr=StringIO())
    world.run("propagation")
    assert Record.objects.get(pk=record["id"]).body is None


@pytest.fixture
def draft(world):
    """A record of a case that closed two days ago, which is destroyed when it is replaced, and its summary."""
    add_class(world, "draft", trigger="superseded", period="P0D")
    add_class(world, "brief", trigger="case_closed", period="P1D")
    case = world.open()
    record = case.record("First.", retention_class="draft")
    summary = case.record(kind="summary", parents=[record["id"]])
    world.agent.post(f"{case.path}/close", disposition="Done.")
    world.wait(days=2)
    return record, summary


@pytest.mark.parametrize(
    ("verb", "body"), [("promote", {"retention_class": "brief"}), ("correct", {"content": "Second."})]
)
def test_promoting_and_correcting_destroy_nothing_unless_told_how_many(world, draft, verb, body):
    path = f"/records/{draft[0]['id']}"
    assert world.reviewer.get(f"{path}/impact")["destroyed"] == 2
    assert '"destroy": 2' in world.reviewer.post(f"{path}/{verb}", 409, reason="Why.", **body)["detail"]
    read(world, draft[1])
    world.reviewer.post(f"{path}/{verb}", reason="Why.", destroy=2, **body)
    read(world, draft[1], 410)


def test_the_promotion_page_shows_what_would_be_destroyed_before_it_acts(world, desk, draft):
    url, values = f"/cases/records/{draft[0]['id']}/promote/", {"retention_class": "brief", "reason": "Keep."}
    shown = desk.post(url, form_values(desk.get(url)) | values)
    assert "Promote, and destroy 2 records" in shown.text
    read(world, draft[0])
    assert "will destroy 2 records" in desk.post(url, form_values(shown) | {"confirm": ""}, follow=True).text


@pytest.mark.parametrize("place", ["/cases/records", "/admin/retention/record"])
def test_a_correction_is_stopped_if_it_would_destroy_more_than_its_page_showed(world, desk, draft, place):
    url = f"{place}/{draft[0]['id']}/correct/"
    shown = desk.get(url)
    assert "2 records would be destroyed at once" in shown.text
    values = {name: "Second." if text == "First." else text for name, text in form_values(shown).items()}
    late = world.open().record(kind="summary", parents=[draft[0]["id"]])
    again = desk.post(url, values | {"reason": "Wrong."})
    assert "3 records would be destroyed at once" in again.text and "nothing was done" in again.text
    read(world, late)
    assert "will destroy 3 records" in desk.post(url, form_values(again), follow=True).text


def test_a_class_change_is_stopped_by_more_records_and_by_a_colleagues_change(world, desk):
    url, case = f"/retention/classes/{add_class(world)['id']}/change/", world.open()
    opened = form_values(desk.get(url)) | {"period": "0 days"}
    shown = desk.post(url, opened)
    record = case.record(retention_class="contract")
    assert "nothing was done" in desk.post(url, form_values(shown) | {"confirm": ""}).text
    world.privacy.put("/retention-classes/contract", **RULE, purposes=["tax"])
    assert "nothing was done" in confirm(desk, url, **opened)[1].text
    read(world, record)
    assert RetentionClass.objects.get(code="contract").purposes == ["tax"]


def test_an_event_that_matches_nothing_says_so(world, desk):
    url = f"/retention/classes/{add_class(world, trigger='event')['id']}/event/"
    world.open(subjects=PEOPLE[:1]).record(retention_class="contract")
    replies = [world.privacy.post("/retention-events", retention_class="contract", subject=each) for each in PEOPLE[:2]]
    assert [(each["effect"]["records"], bool(each["warning"])) for each in replies] == [(1, False), (0, True)]
    assert all("matches nothing" in page.text for page in confirm(desk, url, subject=PEOPLE[1]))


def test_a_filtered_review_does_not_say_that_nothing_is_due_while_some_is(world, desk):
    add_class(world, action="review", period="P0D")
    world.open().record(retention_class="contract")
    page = desk.get("/retention/review/?class=company").text
    assert "Nothing is due" not in page and "1 record due for review" in page
    assert '<option value="company" selected>company (0)' in page
