"""Staff hide words in a package, and the records stay as they are."""

import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from retention.models import Blackout, Record
from retention.rules import blackouts
from tests.casekeep.integrations.packages.customer import PAT, SAM
from tests.support.pages import form_values


@pytest.mark.parametrize(
    ("words", "content", "expected"),
    [
        (["sam"], "Sam has the same, SAM's.", "# has the same, #'s."),
        (["Sam Okafor"], ["sam\n okafor", '{"a": "x\\nSam\\nOkafor"}'], ["#", '{"a": "x\\n#"}']),
        (["Zoë"], '{"name": "Zo\\u00eb"}', '{"name": "#"}'),
        (["田中"], "田中さんへ", "#さんへ"),
        (["5551234"], {"phone": 5551234, "total": 55512345, "ok": None}, {"phone": "#", "total": 55512345, "ok": None}),
        (["sam", "kim"], {"sam": 1, "kim": 2}, {"#": 1, "# (2)": 2}),
        (["Sam Okafor", "Okafor Road"], "At Sam Okafor Road.", "At #."),
        (["a.*"], "abc a.*", "abc #"),
    ],
)
def test_words_are_hidden_wherever_they_stand_whole(words, content, expected, monkeypatch):
    monkeypatch.setattr(blackouts, "MARK", "#")
    spans = [span for each in words for span in blackouts.find(blackouts.pattern_of(each), content)]
    assert blackouts.hide(spans, content) == expected


def test_a_blackout_holds_in_every_file_and_changes_no_record(world, ask):
    case = world.open(objective="Send Okafor's lamp back.", subjects=[PAT])
    case.checkpoint(sources=[{"uri": "https://okafor.example.com/1", "version": "1"}])
    note = case.record({"to": "Okafor"})
    case.sent("accepted", subject="Okafor's order", arguments={"name": "okafor"})
    desk = ask()
    [made] = desk.black_out("Okafor", reason="A neighbour.")["blackouts"]
    assert (made["words"], made["records"]) == ("Okafor", 4)
    assert not re.search("okafor|neighbour", desk.release().files(), re.IGNORECASE)
    assert [each["content"] for each in desk.data()["records"] if each["id"] == note["id"]] == [{"to": "[blacked out]"}]
    assert world.agent.get(f"/records/{note['id']}")["content"] == {"to": "Okafor"}
    assert "okafor" not in str(Blackout.objects.get().record.content).lower()

    desk.staff.post(f"{desk.api}/blackouts/{made['id']}/remove")
    assert "Okafor" in desk.text()
    desk.staff.post(f"{desk.api}/blackouts/{made['id']}/remove", 404)


def test_a_later_version_does_not_undo_a_blackout(world, ask):
    case = world.open(subjects=[PAT])
    note, _ = case.record("Okafor lives next door."), case.record("Okafor Road is closed.")
    desk = ask()
    desk.black_out("Okafor", record=note["id"])
    world.reviewer.post(f"/records/{note['id']}/correct", content="Upstairs lives Okafor.", reason="Wrong.")
    notes = [each["content"] for each in desk.release().data()["records"] if each["kind"] == "note"]
    assert notes == ["[blacked out] lives next door.", "Okafor Road is closed.", "Upstairs lives [blacked out]."]


def test_a_record_whose_blackout_is_erased_is_withheld(world, ask):
    world.open(subjects=[PAT]).record("Okafor lives next door.")
    desk = ask()
    desk.black_out("Okafor", reason="A neighbour.")
    desk.release()
    desk.staff.post(f"/records/{Blackout.objects.get().record_id}/redact", reason="It said too much.")
    assert not re.search("Okafor|next door", desk.files())
    assert [each["withheld"] for each in desk.data()["records"] if each["kind"] == "note"] == ["restricted"]


def test_an_erasure_destroys_the_requesters_blackouts(world, ask):
    world.open(subjects=[PAT]).record("Okafor lives next door.")
    desk = ask()
    desk.black_out("Okafor", reason="A neighbour.")
    desk.release()
    world.request("erasure", PAT)
    world.run("propagation")
    assert Record.objects.get(kind="blackout").body is None
    [left] = desk.staff.get(f"{desk.api}/blackouts")["blackouts"]
    assert (left["words"], left["reason"]) == (None, None)


def test_a_blackout_that_cannot_be_made_says_why_and_saves_nothing(world, ask, monkeypatch):
    world.open(subjects=[PAT]).record("Okafor and Okafor.")
    others, desk = world.open(subjects=[SAM]).record("Okafor."), ask()
    assert "“Oka”" in str(desk.black_out("Okafor", "Oka", expect=400))
    assert "record" in desk.black_out("Okafor", record=others["id"], expect=400)["errors"]
    desk.black_out("  ", expect=400)
    ask("erasure").black_out("Okafor", expect=409)
    monkeypatch.setattr("retention.actions.blackouts.MAX_PLACES", 1)
    assert "places" in str(desk.black_out("Okafor", expect=400))
    assert not Blackout.objects.exists()


def test_other_peoples_identifiers_are_suggested_and_the_requesters_are_not(world, ask):
    case = world.open(subjects=[PAT, "crm:A-7731"])
    note = case.record("PAT@example.com, +44 20 7946 0958, kim@example.com and A-7731 wrote.")
    desk = ask(subjects=["phone:+442079460958"])
    url = f"{desk.url}blackouts/?record={note['id']}"
    choices = {words: key for key, words in desk.client.get(url).context["form"].fields["suggested"].choices}
    assert choices.keys() == {"kim@example.com", "A-7731"}
    assert "Choose where" in desk.client.post(url, {"suggested": list(choices.values())}).text
    checked = desk.client.post(url, {"suggested": list(choices.values()), "where": "everywhere"}, follow=True).text
    assert "[blacked out] and [blacked out] wrote" in checked and "May be someone else" not in checked
    assert not re.search("kim@|A-7731", desk.release().files())


def test_going_to_black_out_words_keeps_what_was_ticked_to_leave_out(world, ask):
    case = world.open(subjects=[PAT])
    private, note, desk = case.record("Kim has moved."), case.record("Okafor rang."), ask()
    sent = {"out": private["id"], "shown": [private["id"], note["id"]], "black_out": note["id"]}
    assert "as they will get it" in desk.client.post(f"{desk.url}records/", sent, follow=True).text
    assert "Kim has moved" not in desk.release().files()


def test_the_form_is_bound_to_the_versions_that_it_showed(world, ask):
    note, desk = world.open(subjects=[PAT]).record("Okafor lives next door."), ask()
    url = f"{desk.url}blackouts/"
    token = form_values(desk.client.get(url))["form_token"]
    world.reviewer.post(f"/records/{note['id']}/correct", content="Okafor has moved.", reason="Wrong.")
    assert "Okafor" in desk.client.post(url, {"words": "Okafor", "form_token": token}).text
    assert not Blackout.objects.exists()
    desk.client.post(url, {"words": "Okafor"})
    desk.client.post(url, {"remove": [Blackout.objects.get().pk]})
    assert not Blackout.objects.exists()


@pytest.mark.parametrize("page", ["records", "blackouts"])
def test_a_page_takes_no_more_queries_for_more_records_and_blackouts(world, ask, page):
    desk, counts = ask(), []
    for names in (["Okafor"], ["Lindqvist", "Moreau", "Tanaka"]):
        for name in names:
            world.open(subjects=[PAT]).record(f"{name} is {name}@example.com.")
        desk.black_out(*names)
        desk.client.get(f"{desk.url}{page}/")
        with CaptureQueriesContext(connection) as queries:
            desk.client.get(f"{desk.url}{page}/")
        counts.append(len(queries))
    assert counts[0] == counts[1]
