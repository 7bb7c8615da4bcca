import re
from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from cases.models import Approval
from tests.support.pages import PageClient, form_values
from tests.support.reviewing import Desk

PAT = ["email:pat@example.com"]
ARGUMENTS = {"note": "Sorry.\r\nTruly. ", "count": 2, "account": "A-1", "address": {"city": "Leeds"}}


def card(text, id):
    return text.split(f'id="{id}"')[1].split("</section>")[0]


def desk_for(caller):
    client = PageClient()
    client.force_login(caller.actor)
    return Desk(client)


def field(shown, title):
    return re.search(rf'for="id_(argument-\w+)">{title}\b', shown.text)[1]


def past(world, subject, workflow="refunds", subjects=PAT, **fields):
    world.verify(world.open(workflow=workflow, subjects=subjects).sent("accepted", subject=subject, **fields), True)


def test_it_lists_the_past_of_the_subject_and_of_the_customer_and_of_nobody_else(world, desk):
    past(world, "ORDER-1", subjects=[], action="voucher", amount="11.00")
    past(world, "order-2", amount="12.00")
    past(world, "order-3", amount="13.00")
    past(world, "order-4", amount="14.00", currency="EUR")
    past(world, "order-5", subjects=["email:sam@example.com"], amount="15.00")
    world.open(subjects=PAT).sent("rejected", subject="order-6", amount="16.00")
    world.refuse(world.open(subjects=PAT).propose(subject="order-7"), reason="Worn out.")
    desk.do("review-proposal", world.open().propose(action="credit")["id"], decision="decline", reason="No credit.")
    text = desk.read("review-proposal", world.open(subjects=PAT).propose()["id"])
    subject, customer = card(text, "customer").split("for this customer")
    assert "Voucher of" in subject and "11.00" in subject and "No credit." in subject
    assert all(each in customer for each in ("order-2", "order-3", "Worn out.", "25.00", "14.00"))
    assert not any(each in customer for each in ("11.00", "15.00", "16.00", "39.00"))


def test_nothing_is_shown_from_a_case_that_the_reader_may_not_open(world, desk):
    past(world, "order-1", "returns", amount="11.00")
    past(world, "order-2", "returns", amount="12.00")
    world.refuse(world.open(workflow="returns", subjects=PAT).propose(action="credit"), reason="Worn out.")
    hidden = world.open(workflow="returns", subjects=PAT, conversation="chat-1")
    hidden.record({"role": "user", "content": "A secret."}, kind="message")
    desk.do("review-proposal", hidden.propose(subject="order-3")["id"], decision="decline", reason="No credit.")
    proposal = world.open(subjects=PAT, conversation="chat-1").propose()
    facts = ("11.00", "12.00", "Worn out.", "No credit.", "A secret.")
    assert all(each in desk.read("review-proposal", proposal["id"]) for each in facts)
    text = desk_for(world.add_person(workflows=["refunds"])).read("review-proposal", proposal["id"])
    assert not any(each in text for each in facts)
    assert text.count("Nothing sent or refused") == 2


def test_a_person_who_comes_back_is_not_tied_to_their_erased_past(world, desk):
    past(world, "order-2", amount="12.00")
    world.request("erasure", PAT[0])
    world.run("propagation")
    assert "12.00" not in desk.read("review-proposal", world.open(subjects=PAT).propose()["id"])


def test_a_payment_to_the_customer_meanwhile_stops_the_decision(world, desk):
    shown = desk.open("review-proposal", world.open(subjects=PAT).propose()["id"])
    past(world, "order-2", amount="12.00")
    stale = desk.send(shown, decision="approve")
    assert "Earlier payments" in card(stale.text, "form-changes") and "12.00" in card(stale.text, "customer")
    assert 'data-key="Enter"' in shown.text and 'data-key="Enter"' not in stale.text


def test_an_agents_words_are_its_claims_and_the_conversation_is_whole(world, desk):
    work = world.open()
    finding = {"key": "cause", "text": "It was dropped.", "sources": ["shop://orders/1"]}
    work.checkpoint(summary="All checked.", sources=[{"uri": "shop://orders/1", "version": "7"}], findings=[finding])
    said = [{"role": "user", "content": "<i>Broken</i>"}, {"role": "assistant", "content": "Sorry."}]
    work.record(said[0], kind="message")
    work.record({"messages": said}, kind="conversation")
    work.record({"role": "assistant", "tool_calls": [{"name": "find_order", "args": {"id": 1}}]}, kind="message")
    for odd in ("Plain words.", {"from": "Pat", "body": "Odd shape."}, [[7]], {"role": "user", "tool_calls": 3}):
        work.record(odd, kind="message")
    text = desk.read("review-proposal", work.propose(rationale="It is owed.")["id"])
    claims = re.findall(r'class="claim"><bdi class="prose">(.*?)<', text)
    assert claims == ["It is owed.", "All checked.", "It was dropped."]
    assert "shop://orders/1" in card(text, "claims") and "claimed by agent" in text
    conversation = card(text, "conversation")
    assert re.findall(r'class="turn (\w+)', conversation) == ["user", "assistant", "aside", *["other"] * 4]
    assert "&lt;i&gt;Broken" in conversation and "Odd shape." in conversation


def test_a_conversation_in_a_checkpoint_is_shown_until_it_is_erased(world, desk):
    work = world.open(subjects=PAT)
    work.checkpoint(data={"messages": [{"role": "user", "content": "My lamp broke."}]})
    proposal = work.propose()
    assert "My lamp broke." in card(desk.read("review-proposal", proposal["id"]), "conversation")
    world.request("erasure", PAT[0])
    assert "My lamp broke." not in desk.read("review-proposal", proposal["id"])


def test_its_queries_do_not_grow_with_the_past_or_the_conversation(world, desk):
    work, counts = world.open(subjects=PAT), []
    proposal = work.propose()
    for numbers in ([2], [3, 4, 5]):
        for number in numbers:
            past(world, f"order-{number}", action=f"action{number}")
            world.refuse(world.open(subjects=PAT).propose(subject=f"refused-{number}"))
            work.record({"role": "user", "content": str(number)}, kind="message")
        desk.read("review-proposal", proposal["id"])
        with CaptureQueriesContext(connection) as queries:
            desk.read("review-proposal", proposal["id"])
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_a_decline_is_overruled_only_by_someone_who_saw_it(world, desk):
    work = world.open()
    proposal = work.propose()
    before = desk.open("review-proposal", proposal["id"])
    assert "You declined" in desk.do("review-proposal", proposal["id"], decision="decline", reason="Too late.").text
    stale = desk.send(before, decision="approve")
    assert work.outcome()["proposal"]["status"] == "declined"
    assert "Too late." in stale.text and "Approve anyway" in stale.text
    assert "Choose a decision." in desk.send(stale).text
    desk.send(stale, decision="approve")
    work.dispatch(proposal)


@pytest.fixture
def editing(world, desk):
    world.policy(actions={"refund": {"editable": ["count"]}})
    work = world.open()
    return work, desk.open("review-proposal", work.propose(arguments=ARGUMENTS)["id"])


def test_an_edit_keeps_its_type_and_leaves_the_other_arguments_exactly(desk, editing):
    work, shown = editing
    assert "No argument was changed" in desk.send(shown, decision="edit").text
    assert "Give a number" in desk.send(shown, decision="edit", **{field(shown, "Count"): "one"}).text
    assert "You approved revision 2" in desk.send(shown, decision="edit", **{field(shown, "Count"): "1"}).text
    proposal = work.outcome()["proposal"]
    assert (proposal["status"], proposal["arguments"]) == ("approved", ARGUMENTS | {"count": 1})
    assert "Count" in card(desk.read("review-proposal", proposal["id"]), "difference")


def test_an_edit_beyond_what_is_editable_waits_for_a_colleague(desk, editing):
    work, shown = editing
    assert "a colleague must approve" in desk.send(shown, decision="edit", **{field(shown, "Account"): "B-2"}).text
    assert not Approval.objects.exists()
    assert "You may not approve this" in desk.read("review-proposal", work.outcome()["proposal"]["id"])


def test_a_stale_edit_does_not_undo_the_agents_new_revision(desk, editing):
    work, shown = editing
    work.propose(arguments=ARGUMENTS | {"account": "C-3", "gift": True})
    desk.send(desk.send(shown, decision="edit", **{field(shown, "Count"): "1"}))
    assert work.outcome()["proposal"]["arguments"] == ARGUMENTS | {"account": "C-3", "gift": True, "count": 1}


def test_an_invisible_character_is_spelt_out_in_the_field_that_edits_it(world, desk):
    work = world.open()
    shown = desk.open("review-proposal", work.propose(arguments={"account": "A\u200b1"})["id"])
    assert form_values(shown)[field(shown, "Account")] == r'"A\u200b1"'
    desk.send(shown, decision="edit", **{field(shown, "Account"): '"A1"'})
    assert work.outcome()["proposal"]["arguments"] == {"account": "A1"}


def test_approve_ignores_what_was_typed_under_edit(desk, editing):
    work, shown = editing
    desk.send(shown, decision="approve", **{field(shown, "Count"): "9"})
    assert work.outcome()["proposal"]["arguments"] == ARGUMENTS
    assert Approval.objects.get().revision.amount == Decimal(40)


def test_the_error_on_a_refusals_end_is_beside_that_field(world, desk):
    proposal = world.open().propose()
    reply = desk.do(
        "review-proposal", proposal["id"], decision="refuse", reason="No.", refused_until="2001-01-01T00:00"
    )
    assert 'id="id_refused_until_error"' in reply.text and 'data-for="refuse" open' in reply.text
    assert form_values(reply)["reason"] == "No."


def test_lifting_promises_a_review_only_while_the_case_is_open(world, desk):
    work = world.open()
    refusal = world.refuse(work.propose())
    assert "goes back for review" in desk.read("lift-refusal", refusal["id"])
    desk.do("close-case", work.id, disposition="Refused.")
    assert "goes back for review" not in desk.read("lift-refusal", refusal["id"])
