"""Working the queue on its pages: serving, skipping, snoozing, saved views and deciding in bulk."""

import re
from io import StringIO

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from casekeep.dashboard.inbox import actions
from casekeep.dashboard.inbox.models import SavedView
from cases.models import Approval, Revision
from core.web.binding.tokens import FIELD
from tests.casekeep.dashboard.inbox.test_inbox import disagree, one_of_everything, signed_in
from tests.casekeep.dashboard.inbox.test_queue_api import listed, pull, three
from tests.casekeep.dashboard.team.test_service_levels import level
from tests.cases.test_questions import ask
from tests.support.forms import forms_in


def review_url(proposal):
    return f"{reverse('review-proposal', args=[proposal['id']])}?queue=1"


def snooze_url(proposal):
    return reverse("inbox-snooze", args=[proposal["id"]])


def amounts(reply):
    return [f"{item.amount:.0f}" for item, _ in reply.context["rows"]]


def open_bulk(client, query=""):
    page = client.get(f"/inbox/decide/?{query}")
    return page, {FIELD: next(form for form in forms_in(page) if form.action == "/inbox/decide/").values[FIELD]}


def test_the_list_is_filtered_and_its_totals_keep_currencies_apart(world):
    three(world)
    client = signed_in(world.reviewer)
    page = client.get("/inbox/?order=amount")
    assert amounts(page) == ["4800", "20", "5"]
    assert [(each.currency, each.amount) for each in page.context["sums"]] == [("EUR", 4800), ("USD", 25)]
    assert amounts(client.get("/inbox/?section=approvals&q=sofa&min_age_hours=1")) == ["20"]
    page = client.get("/inbox/?min_amount=lots")
    assert "Enter a number" in page.text and amounts(page) == []
    assert "less than the amount from" in client.get("/inbox/?min_amount=20&max_amount=5").text


@pytest.mark.parametrize("role", ["reviewer", "manager", "privacy", "admin"])
def test_an_empty_inbox_leads_only_to_pages_that_the_role_can_open(world, role):
    client = signed_in(getattr(world, role))
    links = re.findall(r'id="empty-\w+" href="([^"]+)"', client.get("/inbox/").text)
    assert {client.get(link).status_code for link in links} == {200}


def test_the_first_page_is_in_the_order_of_service_levels_too(world):
    world.open().propose(subject="old", amount="1.00")
    world.wait(hours=5)
    world.open(deadline=world.later(days=1)).propose(amount="2.00")
    client = signed_in(world.reviewer)
    assert amounts(client.get("/inbox/")) == ["2", "1"]
    level(world, 4)
    assert amounts(client.get("/inbox/")) == ["1", "2"]
    assert amounts(client.get("/inbox/?due=late")) == ["1"]


def test_reviewing_keeps_its_filters_and_does_not_serve_a_skipped_item_again(world):
    small, large, _ = (world.open().propose(subject=n, amount=f"{n}.00") for n in ("20", "90", "1"))
    client = signed_in(world.reviewer)
    for _ in range(2):
        assert client.get("/inbox/next/?start=1&order=amount&min_amount=10")["Location"] == review_url(large)
    assert "2 left" in client.get(review_url(large)).text
    colleague = world.add_person()
    for url in ("/inbox/", review_url(large)):
        assert "reviewer is on this" in signed_in(colleague).get(url).text
    assert client.get(f"/inbox/next/?skip={large['id']}")["Location"] == review_url(small)
    world.approve(small)
    page = client.get("/inbox/next/", follow=True)
    assert "Nothing is left for you" in page.text and amounts(page) == ["90"]
    assert pull(colleague, order="amount")["proposal"] == large["id"]


def test_the_next_item_says_what_was_just_decided(world):
    proposal = world.open().propose(amount="4800.00")
    page = signed_in(world.reviewer).post(review_url(proposal), {"decision": "decline", "reason": "No."}, follow=True)
    assert ", 4,800.00 USD. You declined" in page.text


def test_any_kind_leads_on_and_stopping_frees_the_item(world):
    disagree(world.open())
    client = signed_in(world.reviewer)
    assert "Next item" in client.get("/inbox/next/?start=1", follow=True).text
    client.get("/inbox/stop/", follow=True)
    assert listed(world.reviewer, field="claimed_by") == [None]
    assert "Next item" not in client.get("/cases/").text


def test_answering_a_question_leads_on_under_the_same_filters(world):
    first, second = (f"/cases/questions/{ask(world.agent, world.open())['id']}/" for _ in range(2))
    world.open().propose()
    client = signed_in(world.reviewer)
    served = client.get("/inbox/next/?start=1&section=questions")["Location"]
    following = client.post(served, {"text": "Yes."}, follow=True).redirect_chain[-1][0]
    assert {served, following} == {f"{first}?queue=1", f"{second}?queue=1"}
    answered_alone = client.post(following.removesuffix("?queue=1"), {"text": "No."}, follow=True)
    assert answered_alone.redirect_chain[-1][0] == "/inbox/?section=questions"


def test_a_snooze_is_one_persons_and_ends_with_time_a_change_or_a_button(world):
    work, client = world.open(), signed_in(world.reviewer)
    proposal = work.propose()
    for end in (
        lambda: work.propose(amount="41.00"),
        lambda: client.post(snooze_url(proposal), {"end": "1"}),
        lambda: world.wait(minutes=61),
    ):
        assert client.post(snooze_url(proposal), {"preset": "1 hour"}).status_code == 302
        assert (listed(world.reviewer), pull(world.reviewer), amounts(client.get("/inbox/"))) == ([], None, [])
        assert len(amounts(client.get("/inbox/?snoozed=True"))) == len(listed(world.add_person())) == 1
        end()
        assert listed(world.reviewer) == ["41.00"]


def test_a_snooze_is_bounded_and_ends_before_the_item_is_late(world):
    proposal, client = world.open(deadline=world.later(hours=2)).propose(), signed_in(world.reviewer)
    assert "within the next 7 days" in client.post(snooze_url(proposal), {"until": "2999-01-01T09:00"}).text
    assert "Give a time" in client.post(snooze_url(proposal), {}).text
    assert signed_in(world.add_person(workflows=["other"])).get(snooze_url(proposal)).status_code == 404
    client.post(snooze_url(proposal), {"preset": "4 hours"})
    world.wait(minutes=61)
    assert listed(world.reviewer) == ["40.00"]


def test_a_saved_view_is_its_owners_and_search_words_are_stored_nowhere(world, monkeypatch):
    client = signed_in(world.reviewer)
    client.get("/inbox/?q=canary7&order=amount")
    client.post("/inbox/views/new/?q=canary7&order=amount&min_amount=100", {"name": "Large"})
    view = SavedView.objects.get()
    assert view.query == "min_amount=100&order=amount"
    assert "Remove this view" in client.get(f"/inbox/?{view.query}").text
    call_command("dump_text", stdout=(dump := StringIO()))
    assert "canary7" not in dump.getvalue()

    monkeypatch.setattr(actions, "MAX_VIEWS", 1)
    assert "Remove one" in client.post("/inbox/views/new/?order=age", {"name": "Old"}).text
    remove = reverse("remove-view", args=[view.pk])
    assert signed_in(world.add_person()).post(remove).status_code == 404
    client.post(remove)
    assert not SavedView.objects.exists()


def test_a_bulk_approval_shows_totals_and_leaves_out_and_names_what_changed(world):
    works = [world.open() for _ in range(5)]
    proposals = [work.propose(subject=work.id, currency="EUR" if n else "USD") for n, work in enumerate(works)]
    client = signed_in(world.reviewer)
    page, token = open_bulk(client)
    assert [total[:3] for total in page.context["sums"]] == [("EUR", 4, 160), ("USD", 1, 40)]
    assert " checked" not in page.text.partition("data-key-scope")[2].partition("</form>")[0]

    works[2].propose(subject=works[2].id, amount="4000.00")
    world.add_person().post(f"/proposals/{proposals[3]['id']}/request-changes", revision=1, reason="Too much.")
    world.approve(proposals[4], by=(colleague := world.add_person()))
    world.open().propose(subject="never shown")
    page = client.post("/inbox/decide/", token | {"decision": "approve"}, follow=True)

    approved = Approval.objects.exclude(by=colleague.actor).values_list("revision__proposal", flat=True)
    assert set(map(str, approved)) == {each["id"] for each in proposals[:2]}
    assert "Approved 2 proposals" in page.text
    assert "Left out: " + ", ".join(f"Case {work.read()['number']}" for work in works[2:]) in page.text


def test_only_ticked_proposals_that_are_yours_to_decide_are_declined_and_only_with_a_reason(world):
    world.verify(world.open().sent("accepted"), True)
    repeat = world.open().approved()
    own = world.open(by=world.add_agent(operator=world.reviewer.actor)).propose(subject="own")
    ticked, _ = (world.open().propose(subject=name) for name in ("ticked", "not ticked"))
    client = signed_in(world.reviewer)
    page, token = open_bulk(client, "ticked=1" + "".join(f"&item={each['id']}" for each in (repeat, own, ticked)))
    assert len(page.context["left_out"]) == 2
    # The bare address means every approval, so a form that is drawn again must not end up there.
    assert 'action="/inbox/decide/"' not in page.text
    assert "Say why" in client.post("/inbox/decide/", token | {"decision": "decline"}).text
    client.post("/inbox/decide/", token | {"decision": "decline", "reason": "Not owed."})
    assert [str(each.proposal_id) for each in Revision.objects.exclude(declined_at=None)] == [ticked["id"]]
    assert "Tick the proposals" in client.get("/inbox/decide/?ticked=1&item=x").text


def test_query_counts_do_not_grow_with_the_queue(world):
    def counts():
        world.run("inbox")
        for url in ("/inbox/?order=amount", "/inbox/?section=approvals&action=lamp", "/inbox/decide/"):
            with CaptureQueriesContext(connection) as queries:
                assert client.get(url).status_code == 200
            yield len(queries)

    client = signed_in(world.reviewer)
    one_of_everything(world, "lamp")
    few = list(counts())
    for number in range(2):
        one_of_everything(world, f"lamp {number}")
    assert list(counts()) == few
