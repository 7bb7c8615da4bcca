"""A dispute records what really happened, and budgets count that."""

import json
from io import StringIO

import pytest
from django.core.management import call_command

from casekeep.integrations.casefile import checks
from casekeep.integrations.casefile.format import CaseFile
from cases.queries import packet
from tests.reconciliation.payments import Payments
from tests.support import callbacks


@pytest.fixture
def case(world):
    return world.open("refund", "credit", budget={"amount": "100.00", "currency": "USD"})


def resolve(world, attempt, expect=200, status="succeeded", **fields):
    return world.reviewer.post(f"/attempts/{attempt['id']}/resolve", expect, status=status, reason="Seen.", **fields)


def disputed(world, case, **observed):
    attempt = world.verify(case.sent("accepted"), True, observed=observed)
    assert attempt["status"] == "disputed"
    return attempt


def spent(case):
    return case.read()["budget"]["spent"]


def test_an_overpayment_that_a_connector_saw_is_held_at_once_and_booked(world, stub, case):
    payments = Payments(world, stub).connect()
    credit, attempt = case.approved("credit", subject="order-2", amount="60.00"), case.sent("accepted")
    payments.holds(attempt, amount="400.00")
    assert (payments.after(attempt)["status"], spent(case)) == ("disputed", "400.00")
    settled = resolve(world, attempt)
    assert (settled["status"], settled["amount"], settled["approved_amount"]) == ("succeeded", "400.00", "40.00")
    assert "over_limit" in case.dispatch(credit, 409).blockers


def test_an_underpayment_frees_the_rest_only_once_resolved_and_still_blocks_a_repeat(world, case):
    attempt = disputed(world, case, amount="15.00")
    assert spent(case) == "40.00"
    assert (resolve(world, attempt)["amount"], spent(case)) == ("15.00", "15.00")
    other = world.open()
    assert other.dispatch(other.approved(), 409).blockers == {"effect_done"}


@pytest.mark.parametrize(
    ("seen", "answer", "booked"),
    [
        ("4000", {"amount": "40"}, "40.00"),
        ("-51.899999999999999", {}, "51.90"),
        ("about fifty", {}, "40.00"),
        ("1e400", {}, "40.00"),
        ("400", {"status": "abandoned"}, "400.00"),
    ],
)
def test_what_is_booked(world, case, seen, answer, booked):
    assert (resolve(world, disputed(world, case, amount=seen), **answer)["amount"], spent(case)) == (booked, booked)


def test_a_dispute_that_failed_holds_nothing(world, case):
    attempt = disputed(world, case, amount="400.00")
    world.wait(minutes=2)
    assert (resolve(world, attempt, status="failed")["amount"], spent(case)) == ("40.00", "0.00")


def test_a_worker_cannot_talk_the_amount_down(world, case):
    attempt = disputed(world, case, amount="400.00")
    world.verify(attempt, True, by=world.agent, observed={"amount": "40.00"})
    assert resolve(world, attempt)["amount"] == "400.00"


def test_another_currency_is_booked_unless_it_would_escape_the_budget(world, case):
    attempt = disputed(world, case, amount="40.00", currency="eur")
    assert "came to in USD" in str(resolve(world, attempt, 400)["errors"]["amount"])
    assert resolve(world, attempt, amount="43.10")["currency"] == "USD"
    unbudgeted = world.open()
    resolve(world, unbudgeted.sent("no_response", subject="order-2"), amount="4000", currency="JPY")
    assert unbudgeted.read()["spent"] == {"JPY": "4000"}


def test_an_amount_that_cannot_be_true_is_refused(world, case):
    attempt = case.sent("no_response")
    for bad in [{"amount": "0"}, {"amount": "1.005"}, {"currency": "EUR"}, {"amount": "5", "status": "abandoned"}]:
        assert list(resolve(world, attempt, 400, **bad)["errors"]) == ["amount"]
    resolve(world, attempt, amount="45.00")
    assert resolve(world, attempt, amount="45")["amount"] == "45.00"
    assert resolve(world, attempt, 409, amount="46.00")["code"] == "already_settled"


def test_more_word_of_the_booked_amount_opens_no_new_dispute(world, case):
    world.destination(callbacks={"scheme": "standard", "secrets": [callbacks.SECRET]})
    attempt = resolve(world, case.sent("no_response"), amount="400.00")
    world.wait(seconds=2)
    callbacks.deliver(callbacks.event(attempt, amount="400.00"))
    assert case.outcome()["attempt"]["status"] == "succeeded"


def test_with_no_connector_a_person_books_another_amount_on_the_page(world, desk, case):
    attempt = case.sent("no_response")
    desk.do("reconcile", attempt["id"], finding="happened", amount="75.50", evidence="The statement.")
    assert (case.outcome()["attempt"]["status"], spent(case)) == ("succeeded", "75.50")
    for page in (desk.read("case", case.id), desk.read("reconcile", attempt["id"])):
        assert all(text in page for text in ("Not the approved amount", "75.50", "40.00"))
    assert "75.50 USD" in desk.read("case-timeline", case.id)


def test_the_page_offers_the_amount_that_was_seen_and_stops_if_another_is(world, desk, case):
    attempt = disputed(world, case, amount="400.00")
    assert "400.00" in desk.read("workbench")
    shown = desk.open("reconcile", attempt["id"])
    world.verify(attempt, True, observed={"amount": "90.00"})
    stopped = desk.send(shown, finding="happened", evidence="The statement.")
    assert "nothing was done" in stopped.text
    desk.do("reconcile", attempt["id"], finding="happened", evidence="The statement.")
    assert spent(case) == "90.00"


def test_a_settled_amount_is_corrected_through_a_dispute(world, desk, case):
    attempt = world.verify(case.sent("accepted"), True)
    desk.do("reconcile", attempt["id"], finding="happened", amount="4", evidence="The statement.")
    assert case.outcome()["attempt"]["status"] == "disputed"
    desk.do("reconcile", attempt["id"], finding="happened", evidence="The statement.")
    assert (case.outcome()["attempt"]["status"], spent(case)) == ("succeeded", "4.00")


def test_the_case_file_carries_the_real_amount_and_is_sound(world, case):
    resolve(world, disputed(world, case, amount="400.00"), amount="390.00")
    call_command("export_case", case.id, stdout=(exported := StringIO()))
    file = CaseFile.model_validate(json.loads(exported.getvalue()))
    checks.require_consistent(file)
    assert (file.attempts[0].amount, file.revisions[0].amount) == (390, 40)


def test_the_outage_packet_gives_the_real_amount(world, case):
    resolve(world, case.sent("no_response"), amount="75.50")
    [sheet] = packet.sheets(world.reviewer.actor)
    assert ("75.50 USD" in sheet.bans[0].detail, sheet.bans[0].effect.amount) == (True, "40.00")


def test_a_look_dated_before_the_dispatch_is_refused(world, desk, case):
    yesterday, just_before = world.later(days=-1), world.later(seconds=-2)
    attempt = case.sent("no_response")
    path = f"/attempts/{attempt['id']}/verify"
    for found in (True, False):
        assert "looked_at" in world.reviewer.post(path, 400, found=found, evidence="x", looked_at=just_before)["errors"]
    for amount in ("40.00", "41.00"):
        typed = {"finding": "happened", "amount": amount, "evidence": "x", "looked_at": yesterday[:16]}
        assert "before the effect was sent" in desk.do("reconcile", attempt["id"], **typed).text
    assert case.outcome()["attempt"]["verifications"] == []
