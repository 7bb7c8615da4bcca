import pytest
from django.urls import reverse

from retention.models import Record
from tests.retention.test_class_pages import add_class
from tests.retention.test_erasure import read
from tests.retention.test_versions import chain, change
from tests.support.pages import form_values

PLACES = pytest.mark.parametrize("place", ["/cases/records", "/admin/retention/record"])


@pytest.fixture(autouse=True)
def _signed_in(world, client):
    client.force_login(world.privacy.actor)


def page(client, record, rest=""):
    return client.get(f"/cases/records/{record['id']}/{rest}").text


def send(client, url, **values):
    return client.post(url, form_values(client.get(url)) | {"reason": "It had to be."} | values, follow=True)


def test_a_records_page_says_what_will_become_of_it(world, client):
    add_class(world, period="P1D", legal_duty=True)
    add_class(world, "reviewed", period="P1D", action="review")
    case = world.open()
    plain, duty, due = case.record(), case.record(retention_class="contract"), case.record(retention_class="reviewed")
    summary = case.record(kind="summary", parents=[duty["id"]])
    assert "destroyed 30 days after its case closes, which has not happened yet." in page(client, plain)
    assert "“Contracts” (Claims)" in page(client, duty) and "a legal duty makes" in page(client, duty)
    assert "with the first of its parents to expire, on" in page(client, summary)
    assert "its worker stops" in page(client, case.record(lifetime="working", lease=case.lease))
    hold = world.privacy.post("/holds", case=case.id, reason="A dispute.")
    world.wait(days=2)
    assert "waiting for that review" in page(client, due)
    assert "no longer served because it expired; a hold keeps it" in page(client, duty)
    world.privacy.post(f"/holds/{hold['id']}/release", reason="Settled.")
    world.run("expiry")
    assert "was destroyed on" in page(client, duty) and "A note." not in page(client, duty)


def test_each_version_shows_its_own_content_and_any_two_compare(world, client):
    first = world.open().record("In Leeds.")
    second = change(world, "correct", first, content="In York.")
    third = change(world, "supersede", second, content="In Hull.")
    assert "In Leeds." in page(client, first) and "In Hull." not in page(client, first)
    compared = page(client, third, "?from=1&to=3")
    assert "In Leeds." in compared and "In York." not in compared
    assert "In York." in page(client, third, "?from=x&to=99")


@PLACES
def test_editing_one_field_leaves_the_others_exactly_as_they_were(world, client, place):
    content = {"town": "Leeds", "floor": 2, "lift": True, "note": None, "tags": ["a", "b"], "x": {"y": [1]}, "z": "\0"}
    url = f"{place}/{world.open().record(content)['id']}/correct/"
    assert "says the same as before" in send(client, url).text
    assert "Give a number" in send(client, url, content_1="two").text
    opened = form_values(client.get(url))
    assert "1 open case must refresh" in send(client, url, content_0="York").text
    assert Record.objects.get(version=2).content == content | {"town": "York"}
    late = client.post(url, opened | {"content_0": "Hull", "reason": "Moved."}).text
    assert "already corrected" in late and "Hull" in late


@PLACES
def test_promotion_and_redaction_show_their_reach_and_give_a_receipt(world, client, place):
    _, (note, summary) = chain(world, 2)
    assert "you are its owner" in send(client, f"{place}/{summary['id']}/promote/", retention_class="company").text
    url = f"{place}/{note['id']}/redact/"
    assert "1 other record will be erased with it" in client.get(url).text
    receipt = send(client, url).text
    assert "2 open cases must refresh" in receipt and "Leeds" not in receipt
    read(world, summary, 410)


def test_a_change_counts_neither_reasons_nor_nothing(world, client):
    case = world.open()
    url = f"/cases/records/{case.record()['id']}/"
    assert "0 other records" not in send(client, f"{url}correct/", content="Newer.").text
    world.privacy.post("/holds", case=case.id, reason="A dispute.")
    shown = client.get(f"{url}redact/").text
    assert "1 other record will be erased" in shown and "the destruction of 2 records" in shown


@PLACES
def test_only_those_entitled_see_or_change_a_record(world, client, place):
    url = f"{place}/{world.open().record(purposes=['support'])['id']}/"
    for caller, codes in [
        (world.admin, [403, 403, 403]),
        (world.reviewer, [200, 200, 403]),
        (world.add_person(workflows=["other"]), [404, 404, 404]),
        (world.add_person(purposes=["sales"]), [200, 403, 403]),
    ]:
        client.force_login(caller.actor)
        replies = [client.get(url + rest) for rest in ("", "correct/", "redact/")]
        assert [reply.status_code for reply in replies] == codes
        assert ("A note." in replies[0].text) == (caller is world.reviewer)


def test_the_picture_of_a_wide_and_deep_lineage_stays_small(world, client):
    cases, records = chain(world, 6)
    for _ in range(8):
        cases[0].record(kind="summary", parents=[records[0]["id"]])
    shown = page(client, records[0], "correct/")
    assert shown.count('<rect x="-74"') == 6
    assert all(words in shown for words in ("7 more", "The lineage goes on", "13 other records will be stale"))


def test_a_correction_does_not_rewrite_what_was_said_or_sent(world, client):
    case = world.open()
    note, proposal = case.record({"text": "In Leeds."}), case.approved()
    attempt = case.report(case.dispatch(proposal), "no_response")
    change(world, "correct", note, content={"text": "In York."})
    change(world, "correct", {"id": proposal["record"]}, content={"subject": "order-2", "arguments": {}})
    timeline = client.get(f"/cases/{case.id}/timeline/").text
    assert "In Leeds." in timeline and "In York." in timeline
    sent = client.get(reverse("reconcile", args=[attempt["id"]])).text
    assert "order-1" in sent and "order-2" not in sent
