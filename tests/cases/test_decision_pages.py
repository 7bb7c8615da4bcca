from cases.models import Attempt
from tests.support.pages import form_values
from tests.support.reviewing import rows
from tests.support.world import REFUND


def test_approving_takes_a_choice_and_gives_a_receipt(world, desk):
    work = world.open()
    proposal = work.propose()
    assert "Choose a decision." in desk.do("review-proposal", proposal["id"]).text
    reply = desk.do("review-proposal", proposal["id"], decision="approve", amount="left over from another choice")
    assert "You approved revision 1 of “refund” for 40.00 USD" in reply.text
    work.dispatch(proposal)


def test_a_stale_review_shows_the_change_and_keeps_what_was_typed(world, desk):
    work = world.open()
    shown = desk.open("review-proposal", work.propose()["id"])
    work.propose(amount="400.00")
    stale = desk.send(shown, decision="changes", reason="<b>Too\0much</b>")
    assert "Changed since revision 1" in stale.text
    assert "&lt;b&gt;Too" in stale.text
    assert work.outcome()["proposal"]["status"] == "pending"
    desk.send(stale, reason="<b>Too\0much</b>")
    assert work.outcome()["proposal"]["changes_requested"] == "<b>Too\0much</b>"


def test_a_lifted_refusal_is_shown_to_the_next_reviewer_in_another_case(world, desk):
    first = world.open()
    desk.do("review-proposal", first.propose()["id"], decision="refuse", reason="Out of warranty.")
    assert first.outcome()["proposal"]["status"] == "refused"
    desk.do("lift-refusal", first.read()["refusals"][0]["id"], reason="It was extended.")
    text = desk.read("review-proposal", world.open().propose()["id"])
    assert "Out of warranty." in text
    assert "Lifted" in text


def test_a_repeat_is_sent_only_if_the_reviewer_says_it_is_meant(world, desk):
    world.verify(world.open().sent("accepted"), True)
    again = world.open()
    proposal = again.propose()
    desk.do("review-proposal", proposal["id"], decision="approve")
    again.dispatch(proposal, 409)
    desk.do("review-proposal", proposal["id"], decision="approve", allow_repeat="on")
    again.dispatch(proposal)


def test_revoking_lists_what_cannot_be_recalled(world, desk):
    work = world.open()
    work.sent()
    shown = desk.open("revoke-proposal", work.outcome()["proposal"]["id"])
    assert "These cannot be recalled" in shown.text
    assert "could not be recalled" in desk.send(shown, reason="Fraud.").text
    assert work.outcome()["proposal"]["approvals"][0]["status"] == "ended"


def test_absence_counts_only_after_the_quiet_period(world, desk):
    world.destination(settle_seconds=600)
    work = world.open()
    attempt = work.sent("no_response")["id"]
    early = desk.do("reconcile", attempt, finding="absent", evidence="Not there.")
    assert "settles nothing" in early.text
    assert "settling time, which ends" in early.text
    assert "still not settled" in desk.do("reconcile", attempt, finding="unsure", evidence="It is down.").text
    world.wait(minutes=20)
    desk.do("reconcile", attempt, finding="absent", evidence="Not there.")
    assert work.outcome()["next"] == "dispatch"


def test_a_dispute_is_not_resolved_by_someone_who_has_not_seen_it(world, desk):
    work = world.open()
    attempt = work.sent("accepted")
    world.wait(minutes=2)
    shown = desk.open("reconcile", attempt["id"])
    world.verify(attempt, False)
    stale = desk.send(shown, finding="happened", evidence="Entry 17.")
    assert "Disputed" in stale.text.split("Changed since you opened this form")[1].split("</section>")[0]
    desk.send(stale)
    desk.do("observe", attempt["id"], text="It arrived.")
    settled = work.outcome()["attempt"]
    assert (settled["status"], settled["observations"][0]["text"]) == ("succeeded", "It arrived.")


def test_a_case_closes_once_its_unknown_effect_is_abandoned(world, desk):
    work = world.open()
    attempt = work.sent("no_response")["id"]
    desk.do("cancel-case", work.id, reason="Withdrawn.")
    assert form_values(desk.do("close-case", work.id, disposition="Gave up."))["disposition"] == "Gave up."
    assert work.read()["status"] == "cancelled"
    desk.do("reconcile", attempt, finding="abandon", evidence="The ledger is lost.")
    assert "You closed the case." in desk.do("close-case", work.id, disposition="Gave up.").text
    desk.do("reopen-case", work.id, reason="They wrote again.")
    assert work.read()["status"] == "open"


def test_a_conflict_is_decided_on_all_its_readings(world, desk):
    work = world.open()
    for text in ("Disk.", "Network."):
        work.checkpoint(findings=[{"key": "cause", "text": text}])
    shown = desk.open("decide-conflict", work.read()["conflicts"][0]["id"])
    work.checkpoint(findings=[{"key": "cause", "text": "Power."}])
    stale = desk.send(shown, decision="neither", finding="All three.", reason="The logs agree.")
    assert "Added after you opened this" in stale.text
    desk.send(stale)
    assert work.read()["conflicts"][0]["decision"] == "All three."


def test_a_stale_amendment_does_not_undo_what_changed_meanwhile(world, desk):
    work = world.open("refund", "notify", deadline=world.later(days=1))
    deadline, shown = work.read()["deadline"], desk.open("amend-case", work.id)
    work.amend(objective="Replace the lamp.")
    work.leased("outcomes", key="survey", description="Ask how it went.")
    typed = {"budget": "90", "currency": "usd", "prohibited_actions": "delete", "outcomes-1-DELETE": "on"}
    stale = desk.send(shown, reason="Narrower.", **typed)
    assert "Changed since you opened this form" in stale.text
    assert "You amended the task." in desk.send(stale).text
    now = work.read()
    assert (now["objective"], now["budget"]["amount"], now["deadline"]) == ("Replace the lamp.", "90.00", deadline)
    assert [each["status"] for each in now["outcomes"]] == ["open", "dropped", "open"]
    assert now["prohibited_actions"] == ["delete"]


def test_a_person_working_by_hand_passes_the_same_gate(world, desk):
    work = world.open()
    assert "You hold this case" in desk.do("by-hand", work.id).text
    work.checkpoint(409)
    assert "You wrote checkpoint 1." in desk.do("checkpoint-by-hand", work.id, state="manual", summary="Mine.").text
    unreadable = rows("arguments", {"name": "address", "value": "{", "kind": "json"})
    assert "Give JSON" in desk.do("propose-by-hand", work.id, "refund", **REFUND, **unreadable).text
    desk.do("propose-by-hand", work.id, "refund", **REFUND)
    proposal = work.outcome()["proposal"]
    assert "You may not approve this" in desk.read("review-proposal", proposal["id"])
    assert "awaits approval" in desk.do("dispatch-by-hand", work.id, "refund").text
    world.approve(proposal, by=world.add_person())
    permission = desk.do("dispatch-by-hand", work.id, "refund")
    assert "is being sent" in desk.do("dispatch-by-hand", work.id, "refund").text
    desk.send(permission, result="accepted", details="Entry 17.")
    assert Attempt.objects.get().status == "acknowledged"
