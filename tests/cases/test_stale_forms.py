"""A decision binds what its page showed, and a receipt tells the truth."""

import pytest

from casekeep.dashboard.audits.models import Sample
from cases.models import Approval, Attempt, Refusal
from tests.cases.test_handoff_pages import desk_of
from tests.cases.test_handoffs import offer, owned
from tests.support.auditing import draw
from tests.support.pages import form_values

CHANGED = "Changed since you opened this form"


def changes_in(reply):
    assert CHANGED in reply.text
    return reply.text.split(CHANGED)[1].split("</section>")[0]


def press(desk, shown, path):
    return desk.client.post(path, form_values(shown), follow=True)


@pytest.mark.parametrize(
    ("route", "body", "said"),
    [("revoke", {}, "revoked"), ("request-changes", {"revision": 1}, "changes requested")],
)
def test_an_approval_does_not_undo_a_colleagues_decision_unseen(world, desk, route, body, said):
    work, colleague = world.open(), world.add_person("colleague")
    proposal = work.propose()
    shown = desk.open("review-proposal", proposal["id"])
    colleague.post(f"/proposals/{proposal['id']}/{route}", reason="Wait.", **body)
    stale = desk.send(shown, decision="less", amount="12.34")
    assert f"Proposal {said} by colleague" in changes_in(stale)
    assert (form_values(stale)["amount"], Approval.objects.count()) == ("12.34", 0)
    assert "You approved revision 2 of “refund” for 12.34 USD" in desk.send(stale).text


def test_a_refusal_is_told_of_an_approval_that_came_first(world, desk):
    proposal = world.open().propose()
    shown = desk.open("review-proposal", proposal["id"])
    world.approve(proposal, by=world.add_person("colleague"))
    stale = desk.send(shown, decision="refuse", reason="Not owed.")
    assert "Proposal approved by colleague" in changes_in(stale)
    assert (form_values(stale)["reason"], Refusal.objects.count()) == ("Not owed.", 0)


def test_a_decision_and_its_reversal_still_stop_the_form(world, desk):
    proposal, colleague = world.open().propose(), world.add_person("colleague")
    shown = desk.open("review-proposal", proposal["id"])
    colleague.post(f"/refusals/{world.refuse(proposal)['id']}/lift", reason="A mistake.")
    assert "Proposal refused by reviewer" in changes_in(desk.send(shown, decision="approve"))


def test_work_that_does_not_bear_on_a_decision_leaves_its_form_good(world, desk):
    work = world.open("refund", "email")
    shown = desk.open("review-proposal", work.propose()["id"])
    work.leased("heartbeat")
    work.checkpoint(summary="Still waiting.")
    work.propose("email", action="email")
    world.wait(hours=2)
    assert "You approved" in desk.send(shown, decision="approve").text
    work.resume()
    shown = desk.open("cancel-case", work.id)
    world.wait(minutes=2)
    work.leased("heartbeat")
    assert "You cancelled" in desk.send(shown, reason="Withdrawn.").text


@pytest.mark.parametrize(
    ("move", "said"),
    [
        (lambda work: work.propose(), "Revision 1: pending"),
        (lambda work: work.leased("outcomes", key="survey", description="Ask."), "“survey”"),
        (lambda work: work.checkpoint(), "Checkpoint"),
        (lambda work: work.amend(objective="Replace it."), "Amendments"),
        (lambda work: work.world.reviewer.post(f"{work.path}/cancel", reason="No."), "Cancelled"),
    ],
)
def test_closing_ends_no_work_that_was_not_seen(world, desk, move, said):
    work = world.open()
    shown = desk.open("close-case", work.id)
    move(work)
    stale = desk.send(shown, disposition="All done.")
    assert said in changes_in(stale)
    assert work.read()["status"] != "closed"
    desk.send(stale)
    assert (work.read()["status"], work.read()["ending"]) == ("closed", "All done.")


def test_dispatching_by_hand_sends_no_revision_that_was_not_seen(world, desk):
    work = world.open()
    work.approved()
    desk.do("by-hand", work.id)
    shown = desk.open("dispatch-by-hand", work.id, "refund")
    work.resume(by=world.add_person(), takeover=True)
    world.approve(work.propose(amount="400.00"))
    desk.do("by-hand", work.id)
    assert "400.00 USD" in changes_in(desk.send(shown))
    assert not Attempt.objects.exists()


def test_taking_over_pushes_aside_only_the_holder_who_was_shown(world, desk):
    work = world.open()
    shown = desk.open("by-hand", work.id)
    work.resume(by=world.add_person("colleague"), takeover=True)
    assert "colleague" in changes_in(desk.send(shown))
    assert work.read()["lease_holder"] == "colleague"


def test_a_case_is_accepted_once_and_only_as_its_brief_showed_it(world):
    oncoming, work = desk_of(world.add_person("oncoming")), owned(world)
    handoff = offer(world, work)["handoffs"][0]["id"]
    shown, accept = oncoming.open("handoff", handoff), f"/handoffs/{handoff}/accept/"
    work.sent("no_response")
    stale = press(oncoming, shown, accept)
    assert "unknown" in changes_in(stale) and f'href="/handoffs/{handoff}/"' in stale.text
    shown = oncoming.open("handoff", handoff)
    assert all("now own it" in press(oncoming, shown, accept).text for _ in range(2))
    assert work.events().count("handoff.accepted") == 1


def test_a_sample_is_drawn_once_and_withdrawn_once(world):
    manager, _ = desk_of(world.manager), (world.open(), world.open())
    shown = manager.open("draw-sample")
    assert all("The sample is drawn" in manager.send(shown, size=1).text for _ in range(2))
    assert Sample.objects.count() == 1
    sample = draw(world)
    assert "are withdrawn" in manager.do("withdraw-sample", sample.pk, sure="on").text
    assert "nothing was done" in manager.do("withdraw-sample", sample.pk, sure="on").text


def test_completing_a_finished_outcome_claims_no_success(world, desk):
    work = world.open()
    desk.do("by-hand", work.id)
    other_tab = desk.open("complete-by-hand", work.id, "refund")
    desk.do("complete-by-hand", work.id, "refund", result="Called.")
    stale = desk.send(other_tab, result="Wrote.")
    assert "Done" in changes_in(stale)
    again = desk.send(stale)
    assert "is already done" in again.text and "You completed" not in again.text
    assert work.outcome()["result"] == "Called."


def test_handing_back_a_case_that_a_colleague_took_claims_no_success(world, desk):
    work = world.open()
    shown = desk.do("by-hand", work.id)
    work.resume(by=world.add_person("colleague"), takeover=True)
    reply = press(desk, shown, f"/cases/{work.id}/by-hand/hand-back/")
    assert "nothing was done. colleague is working on it" in reply.text and "You handed" not in reply.text
    assert work.read()["lease_holder"] == "colleague"


def test_the_amend_form_refuses_new_work_under_a_finished_outcomes_key(world, desk):
    work = world.open("refund", "email")
    work.leased("outcomes/email/complete", result="Sent.")
    added = {"outcomes-TOTAL_FORMS": 2, "outcomes-1-key": "email", "outcomes-1-description": "Do the email."}
    assert "A finished outcome has this key" in desk.do("amend-case", work.id, reason="Again.", **added).text
    assert "case.amended" not in work.events()


def test_no_amendment_overwrites_a_finished_outcome(world):
    work = world.open("refund", "email")
    work.leased("outcomes/email/complete", result="Sent.")
    refund, email = ({"key": key, "description": f"Do the {key}."} for key in ("refund", "email"))
    refused = work.amend(400, outcomes=[refund, email | {"description": "Write again."}])
    assert "is finished" in refused["errors"]["outcomes.1.key"][0]
    work.amend(outcomes=[refund | {"description": "Refund half."}, email | {"after": ["refund"]}])
    assert (work.outcome("email")["description"], work.outcome("email")["after"]) == ("Do the email.", [])


@pytest.mark.parametrize("typed", ["later", "earlier"])
def test_ones_own_reading_is_never_taken_for_a_keyword(world, desk, typed):
    work = world.open()
    for text in ("Today.", "Tomorrow."):
        work.checkpoint(findings=[{"key": "when", "text": text}])
    desk.do("decide-conflict", work.read()["conflicts"][0]["id"], decision="neither", finding=typed, reason="I asked.")
    assert work.read()["conflicts"][0]["decision"] == typed
    assert [each["text"] for each in work.read()["findings"] if each["status"] == "accepted"] == [typed]


def test_a_lowered_amount_can_be_raised_again_from_the_page(world, desk):
    proposal = world.open().propose()
    desk.do("review-proposal", proposal["id"], decision="less", amount="4")
    assert "no more than the 40.00 proposed" in desk.read("review-proposal", proposal["id"])
    assert "for 40.00 USD" in desk.do("review-proposal", proposal["id"], decision="less", amount="40").text


def test_an_amount_that_could_not_be_lowered_is_not_called_approved(world, desk):
    proposal = world.open().propose(arguments={"items": [{"price": 15}, {"price": 25}]})
    reply = desk.do("review-proposal", proposal["id"], decision="less", amount="20")
    assert "is not approved" in reply.text and not Approval.objects.exists()
