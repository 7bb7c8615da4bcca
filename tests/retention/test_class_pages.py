import pytest

from core.web.binding.tokens import FIELD
from retention.models import Record, RetentionClass
from tests.retention.test_erasure import is_kept, read
from tests.support.pages import form_values

RULE = {"name": "Contracts", "period": "P7Y", "trigger": "created", "action": "erase", "reason": "Claims."}


def add_class(world, code="contract", **terms):
    return world.privacy.post("/retention-classes", code=code, **RULE | terms)


def confirm(client, url, **values):
    """The page that shows the effect, and the reply to confirming it."""
    shown = client.post(url, values)
    return shown, client.post(url, values | {FIELD: form_values(shown)[FIELD], "confirm": ""}, follow=True)


@pytest.fixture
def desk(world, client):
    client.force_login(world.privacy.actor)
    return client


@pytest.mark.parametrize("trigger", ["created", "case_closed", "superseded", "event"])
def test_a_preview_counts_what_the_change_then_destroys(world, trigger):
    add_class(world, trigger=trigger)
    case, held, other = world.open(subjects=["someone"]), world.open(), world.open()
    notes = [each.record(retention_class="contract") for each in (case, case, held)]
    summary = other.record(kind="summary", parents=[note["id"] for note in notes[:2]])
    records = [*notes, summary, other.record(kind="cache", parents=[summary["id"]]), other.record()]
    world.privacy.post("/holds", case=held.id, reason="A dispute.")
    if trigger == "event":
        world.privacy.post("/retention-events", retention_class="contract", subject="someone")
        world.privacy.post("/retention-events", retention_class="contract", case=held.id)
    for note in notes if trigger == "superseded" else []:
        world.privacy.post(f"/records/{note['id']}/supersede", content="Newer.", reason="It moved on.")
    for each in (case, held) if trigger == "case_closed" else []:
        world.agent.post(f"{each.path}/close", disposition="Done.")
    world.wait(days=2)

    preview = "/retention-classes/contract/preview"
    assert world.privacy.post(preview, **RULE | {"trigger": trigger})["moved"] == 0
    assert world.privacy.post(preview, **RULE | {"period": None})["destroyed"] == 0
    shorter = RULE | {"trigger": trigger, "period": "P1D"}
    effect = world.privacy.post(preview, **shorter)
    assert [effect[name] for name in ("moved", "destroyed", "followers", "held")] == [3, 4, 2, 1]
    read(world, summary)
    world.privacy.put("/retention-classes/contract", **shorter)
    world.run("expiry")
    assert [is_kept(each) for each in records] == [False, False, True, False, False, True]


def test_a_class_changes_only_to_the_values_whose_effect_was_shown(world, desk):
    url = f"/retention/classes/{add_class(world)['id']}/change/"
    record = world.open().record(retention_class="contract")
    world.wait(days=40)
    values = form_values(desk.get(url))
    assert values["period"] == "7 years"
    harmless = form_values(desk.post(url, values | {"period": "8 years"}))
    assert "1 record would be destroyed" in desk.post(url, harmless | {"period": "1 month", "confirm": ""}).text
    assert "with units" in desk.post(url, values | {"period": "7"}).text
    read(world, record)
    assert "1 record moved" in confirm(desk, url, **values | {"period": "1 month 2 days"})[1].text
    assert RetentionClass.objects.get(code="contract").period == "P1M2D"
    read(world, record, 410)


def test_a_class_is_added_found_and_started_by_an_event(world, desk):
    values = RULE | {"code": "lease", "trigger": "event", "period": "6 years", "owner": "privacy"}
    added = desk.post("/retention/classes/new/", values, follow=True)
    assert "destroyed 6 years after a recorded event" in added.text
    found = desk.get("/retention/classes/?q=claims").text
    assert "Contracts" in found and "Working material" not in found
    case = world.open()
    record = case.record(retention_class="lease")
    url = f"{added.request['PATH_INFO']}event/"
    assert "just one of case and subject" in desk.post(url).text
    assert "has started" in confirm(desk, url, case=f"http://localhost/cases/{case.id}/")[1].text
    assert read(world, record)["expires_at"]


def test_due_records_are_destroyed_extended_or_reclassified(world, desk):
    add_class(world, action="review", period="P1D")
    case = world.open()
    doomed, extended, moved = (case.record(retention_class="contract") for _ in range(3))
    summary = case.record(kind="summary", parents=[doomed["id"]])
    world.privacy.post("/disposition-reviews", 400, records=[doomed["id"]], decision="destroy")
    world.wait(days=2)
    assert len(world.privacy.get("/disposition-reviews")["results"]) == 3
    assert "Tick the records" in desk.post("/retention/review/", {"decision": "destroy"}).text

    shown, done = confirm(desk, "/retention/review/", records=doomed["id"], decision="destroy")
    assert "2 records would be destroyed" in shown.text and "will destroy 2 records" in done.text
    extension = {"records": [extended["id"]], "decision": "extend"}
    assert "until" in world.privacy.post("/disposition-reviews/preview", 400, **extension)["errors"]
    world.privacy.post("/disposition-reviews", until=world.later(days=9), **extension)
    confirm(desk, "/retention/review/", records=moved["id"], decision="reclassify", retention_class="company")
    world.run("expiry")
    assert [is_kept(each) for each in (doomed, summary, extended, moved)] == [False, False, True, True]
    assert Record.objects.get(pk=moved["id"]).retention_class_id == "company"
    assert world.privacy.get("/disposition-reviews")["results"] == []
