"""The dates, flags and corrections of work done by hand."""

from datetime import timedelta

from django.urls import reverse

from cases.models import Approval, Attempt
from tests.cases.test_fallback_pages import DONE
from tests.cases.test_handoff_pages import desk_of
from tests.cases.test_manual_fallback import by_hand, flags
from tests.support.world import REFUND


def correction(desk, case, attempt):
    return desk.client.get(reverse("record-manual-effect", args=[case.id, "refund"]), {"corrects": attempt["id"]})


def test_a_time_given_to_the_minute_follows_an_approval_in_that_minute(world):
    for order, (minutes, expected) in enumerate([(0, set()), (1, {"unapproved"})]):
        case, subject = world.open(), f"order-{order}"
        case.approved(subject=subject)
        minute = Approval.objects.latest("at").at.replace(second=0, microsecond=0) - timedelta(minutes=minutes)
        assert flags(by_hand(world, case, subject=subject, done_at=minute.isoformat())) == expected


def test_a_date_long_before_the_case_is_refused(world):
    body = {"outcome": "refund", "evidence": "Done.", "done_at": "2001-01-01T00:00:00Z", **REFUND}
    assert "done_at" in world.reviewer.post(f"{world.open().path}/manual-effects", 400, **body)["errors"]


def test_approved_work_over_the_budget_is_flagged_for_that(world, desk):
    case = world.open(budget={"amount": "10.00", "currency": "USD"})
    case.approved()
    attempt = by_hand(world, case)
    assert flags(attempt) == {"unapproved"}
    for page in (desk.read("reconcile", attempt["id"]), desk.read("case-timeline", case.id)):
        assert "over its limit or the case" in page and "lacked" not in page


def test_a_mistyped_record_is_corrected_and_judged_by_the_approval_that_it_had(world, desk):
    case = world.open()
    proposal = case.approved()
    typo = by_hand(world, case, amount="400.00")
    assert "Correct what you recorded" in desk.read("reconcile", typo["id"])
    assert "it is not flagged" in desk.send(correction(desk, case, typo), **DONE, amount="40.00").text
    rows = Attempt.objects.order_by("number").values_list("status", "amount", "unapproved")
    assert list(rows) == [("failed", 400, False), ("acknowledged", 40, False)]
    assert case.dispatch(proposal | case.outcome()["proposal"], 409).blockers == {"effect_unverified"}
    assert "struck out" in desk.read("case-timeline", case.id)
    assert desk.open("download-case-file", case.id).status_code == 200


def test_withdrawing_a_record_brings_back_the_approved_proposal_and_never_the_mistake(world, desk):
    approved, bare = world.open(), world.open()
    approved.approved()
    for case, subject in ((approved, "order-8"), (bare, "order-9")):
        typo = by_hand(world, case, subject=subject)
        desk.send(correction(desk, case, typo), result="not_done", evidence="The wrong case.")
    proposal = approved.outcome()["proposal"]
    assert (proposal["subject"], proposal["status"]) == (REFUND["subject"], "approved")
    approved.dispatch(proposal)
    assert bare.outcome()["proposal"]["status"] == "withdrawn"


def test_only_its_author_corrects_a_record_and_only_until_it_is_verified(world, desk):
    case, colleague = world.open(), desk_of(world.add_person())
    attempt = by_hand(world, case)
    assert "Only its author" in colleague.send(correction(colleague, case, attempt), **DONE).text
    world.verify(attempt, True)
    assert "Only its author" in desk.send(correction(desk, case, attempt), result="not_done", evidence="No.").text
    assert Attempt.objects.get().status == "succeeded"
