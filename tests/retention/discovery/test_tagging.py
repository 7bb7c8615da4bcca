"""Tagging in bulk, by API and on the pages."""

import re

import pytest
from django.urls import reverse

from retention.actions.subjects import add_to_folder, remove_from_folder
from retention.models import Folder, Mention, Record, Subject
from tests.support.counting import queries_for
from tests.support.forms import forms_in

PAT = "email:pat@example.com"
LIST, DECIDE = "/privacy/discovery/identifiers/", "/privacy/discovery/decide/"


@pytest.fixture
def desk(world, client):
    client.force_login(world.privacy.actor)
    return client


def untagged(world):
    world.run("discovery")
    return [each["id"] for each in world.privacy.get("/discoveries")["results"]]


def tag_all(world):
    return world.privacy.post("/discoveries/tag", discoveries=untagged(world))


def is_destroyed(record):
    return Record.objects.get(pk=record["id"]).body is None


def ticks(page):
    return re.findall(r'name="like" value="(\d+)"', page.text)


def confirm(desk, page):
    form = next(each for each in forms_in(page) if each.action == DECIDE)
    return desk.post(DECIDE, form.values, follow=True)


def test_a_tag_reaches_other_versions_and_what_was_derived_and_nothing_else(world):
    case, other = world.open(), world.open()
    note, unrelated = case.record("Ask Pat@example.com."), case.record()
    summary = other.record("They were asked.", kind="summary", parents=[note["id"]])
    newer = world.reviewer.post(f"/records/{note['id']}/supersede", content="Asked.", reason="Done.")
    ids = untagged(world)

    assert world.privacy.post("/discoveries/tag", discoveries=ids) == {"identifiers": 1, "records": 1, "refused": []}
    assert world.privacy.post("/discoveries/tag", discoveries=ids)["records"] == 0
    assert untagged(world) == []
    assert case.events().count("records.tagged") == 1
    world.request("erasure", PAT)
    world.run("propagation")
    assert [is_destroyed(each) for each in (note, summary, newer, unrelated)] == [True, True, True, False]


def test_a_tag_brings_a_record_under_the_persons_hold(world):
    note = world.open().record("Paid from de89 3704 0044 0532 0130 00.")
    world.privacy.post("/holds", subject="iban:DE89370400440532013000", reason="A dispute.")
    tag_all(world)
    world.privacy.post(f"/records/{note['id']}/redact", reason="Not needed.")
    world.run("propagation")
    assert not is_destroyed(note)


def test_a_tag_stays_when_the_person_is_added_to_the_case_and_taken_off(world):
    case = world.open()
    note = case.record("Ask pat@example.com.")
    tag_all(world)
    folder, pat = Folder.objects.get(pk=case.id), Subject.objects.get().pk
    add_to_folder(folder, [PAT])
    remove_from_folder(folder, [pat], but_not=[])
    assert [str(each.pk) for each in Record.objects.filter(subjects=[pat])] == [note["id"]]


@pytest.mark.parametrize("kind", ["erasure", "restriction"])
def test_someone_erased_or_restricted_is_not_tagged_or_brought_back(world, desk, kind):
    world.open(subjects=[PAT])
    world.request(kind, PAT)
    world.run("propagation")
    world.open().record("Ask pat@example.com or sam@example.com.")

    tagged = tag_all(world)
    assert (tagged["identifiers"], tagged["refused"]) == (1, untagged(world))
    assert Subject.objects.count() == 2
    assert "Not taggable" in desk.get(LIST).text
    assert "Nothing to decide" in desk.get(DECIDE, {"decision": "tag_all"}).text


def test_someone_who_came_back_is_tagged(world):
    world.open(subjects=[PAT])
    world.request("erasure", PAT)
    world.run("propagation")
    world.open(subjects=[PAT])
    world.open().record("Ask pat@example.com.")
    assert tag_all(world)["records"] == 1


def test_a_number_that_reads_differently_now_is_scanned_again(world, settings):
    settings.PHONE_REGION = ""
    world.open().record("(415) 555-2671")
    ids = untagged(world)
    settings.PHONE_REGION = "US"
    assert world.privacy.post("/discoveries/tag", discoveries=ids)["records"] == 0
    assert tag_all(world)["records"] == 1


def test_coverage_is_counted_for_each_workflow_and_agent(world, desk):
    careful, careless = world.open(), world.open(workflow="billing", by=world.substitute)
    careful.record("pat@example.com", subjects=[PAT])
    careful.record("pat@example.com and sam@example.com", subjects=[PAT])
    careless.record("pat@example.com")
    world.run("discovery")
    careless.record("Not read yet.")

    page = desk.get(reverse("discovery"))
    workflows, agents = (
        [(line.name, line.unscanned, line.mentioning, line.untagged, line.percent) for line in lines]
        for _, _, lines in page.context["tables"]
    )
    assert workflows == [("billing", 1, 1, 1, 0), ("refunds", 0, 2, 1, 50)]
    assert agents == [("agent", 0, 2, 1, 50), ("substitute", 1, 1, 1, 0)]
    assert f"{LIST}?agent=substitute" in page.text
    assert "sam@example.com" not in desk.get(LIST, {"agent": "substitute"}).text


def test_staff_tick_identifiers_see_the_effect_and_tag_only_what_they_saw(world, desk):
    case = world.open()
    note = case.record("<b>Ask</b> pat@example.com.")
    case.record("Done.", kind="summary", parents=[note["id"]])
    case.record("PAT@example.com again.")
    case.record("Paid with 4111 1111 1111 1111, says sam@example.com.")
    world.run("discovery")
    page = desk.get(LIST)
    assert "•••• 1111" in page.text and "4111 1111" not in page.text
    assert world.privacy.get("/reads?actor=privacy")["results"]

    effect = desk.get(DECIDE, {"decision": "tag", "like": ticks(page)[0]})
    assert (effect.context["records"], effect.context["derived"]) == (2, 1)
    case.record("And pat@example.com once more.")
    world.run("discovery")
    stale = confirm(desk, effect)
    assert "nothing was done" in stale.text and len(untagged(world)) == 5
    assert "You tagged 3 records with 1 identifier." in confirm(desk, stale).text
    assert len(untagged(world)) == 2


def test_tagging_all_keeps_to_the_filter_and_says_what_is_left(world, desk, monkeypatch):
    monkeypatch.setattr("retention.views.discovery.MAX_IDENTIFIERS", 2)
    world.open().record("a@example.com b@example.com c@example.com +1 415 555 2671")
    world.run("discovery")
    done = confirm(desk, desk.get(DECIDE, {"decision": "tag_all", "kind": "email"}))
    assert "Repeat this for the 1 mention still untagged." in done.text
    assert len(untagged(world)) == 2


def test_an_ignored_identifier_stays_ignored_in_later_records_until_staff_say_otherwise(world, desk):
    case = world.open()
    case.record("Write to help@example.com.")
    confirm(desk, desk.get(DECIDE, {"decision": "ignore", "like": untagged(world)}))
    case.record("Or HELP@example.com.")
    assert untagged(world) == []
    assert Mention.objects.count() == 2

    ignored = {"ignored": "yes"}
    confirm(desk, desk.get(DECIDE, {"decision": "resume", "like": ticks(desk.get(LIST, ignored)), **ignored}))
    assert len(untagged(world)) == 2


@pytest.mark.parametrize(
    "query", ["", "decision=tag&like=x", f"decision=tag&like={'9' * 30}", "decision=tag&agent=%00"]
)
def test_a_mangled_address_decides_nothing(desk, query):
    assert "Nothing to decide" in desk.get(f"{DECIDE}?{query}").text


def test_the_pages_take_a_constant_number_of_queries(world, desk):
    def add(number):
        world.open(workflow=f"flow-{number}", by=world.add_agent()).record(f"pat{number}@example.com")
        world.run("discovery")

    paths = [reverse("discovery"), LIST, f"{DECIDE}?decision=tag_all"]
    add(0)
    few = [queries_for(desk, path) for path in paths * 2][3:]
    for number in range(1, 4):
        add(number)
    assert [queries_for(desk, path) for path in paths * 2][3:] == few
