"""An answer counts for no more than it says."""

import pytest

from cases.rules.receipts import says_failed
from tests.reconciliation.payments import Payments
from tests.support.callbacks import SECRET, deliver, event

FAILURES = [
    {"status": "failed"},
    {"id": 7, "State": "PAYMENT_DECLINED"},
    {"ok": False, "error": "channel_not_found"},
    {"success": "false"},
    {"resultCode": "Refused"},
    {"errors": [{"code": "LIMIT"}], "data": None},
    {"data": {"refundCreate": {"userErrors": [{"message": "Too much."}]}}},
    {"refund": {"id": 7, "status": "canceled"}},
    {"statusCode": 502, "body": ""},
    {"content": [{"type": "text", "text": "No."}], "isError": True},
    {"content": [{"type": "text", "text": '{"status": "failed"}'}], "isError": False},
    ["Done.", {"status": "error"}],
    '{"status": "failed"}',
    {"result": "Refund failed: the card has expired."},
    "Error: no such order",
    False,
]
SUCCESSES = [
    None,
    "Refunded the order whose delivery failed.",
    {"result": "Refunded the order whose delivery failed."},
    "{not JSON",
    {"id": 7, "status": "succeeded", "error": None, "errors": [], "failure_reason": None},
    {"status": "pending"},
    {"status": 201, "error": 0},
    {"status": "NO_ERROR", "error": "none"},
    {"id": 7, "order": {"status": "failed"}},
    {"ok": True, "failed": 0},
]


@pytest.mark.parametrize("body", FAILURES + SUCCESSES, ids=str)
def test_what_says_that_it_failed(body):
    assert says_failed(body, action="refund", has_amount=True) == any(body is each for each in FAILURES)


def test_a_status_that_the_effect_asked_for_is_no_failure():
    assert not says_failed({"status": "rejected"}, action="reject_claim")
    assert not says_failed({"status": "denied"}, action="deny_claim")
    assert not says_failed({"state": "failure"}, action="set_status", arguments={"state": "failure"})
    assert not says_failed({"status": "canceled"}, action="delete_subscription")
    assert says_failed({"status": "failed"}, action="reject_claim")
    assert says_failed({"status": "failed"}, action="refund", arguments={"reason": "failed_delivery"}, has_amount=True)


@pytest.mark.parametrize("said", [{"receipt": {"status": "failed"}}, {"receipt": {"id": 7}, "http_status": 500}])
def test_an_accepted_report_that_says_it_failed_is_unknown_even_where_receipts_are_proof(world, said):
    world.destination(accepts=["receipt"])
    case = world.open()
    proposal = case.approved()
    attempt = case.report(case.dispatch(proposal), "accepted", **said)
    assert (attempt["status"], attempt["receipt"]) == ("unknown", said["receipt"])
    assert case.dispatch(proposal, 409).blockers == {"effect_unknown"}


def test_a_receipt_is_no_proof_under_a_key_whose_effect_was_seen_to_fail(world):
    world.destination(accepts=["receipt", "callback"], callbacks={"scheme": "standard", "secrets": [SECRET]})
    case = world.open()
    proposal = case.approved()
    deliver(event(case.dispatch(proposal), "failed"))
    replayed = case.report(case.dispatch(proposal), "accepted", receipt={"status": "succeeded"})
    assert replayed["status"] == "acknowledged"


def test_a_brokered_send_answered_200_with_a_failure_is_unknown(world, stub):
    payments = Payments(world, stub).connect(brokered=True, accepts=["receipt", "connector"])
    payments.on_send = 200, {"success": False}
    attempt = payments.after(world.open().sent())
    assert (attempt["status"], attempt["receipt"]) == ("unknown", {"success": False})


@pytest.mark.parametrize(("receipt", "status"), [({"status": "failed"}, "succeeded"), ({"isError": True}, "failed")])
def test_a_read_fails_only_on_a_tool_error(world, receipt, status):
    world.policy(actions={"refund": {"kind": "read", "approvals": 0}})
    case = world.open()
    assert case.report(case.dispatch(case.propose()), "accepted", receipt=receipt)["status"] == status


def test_a_look_that_brings_a_failed_record_is_no_success(world):
    attempt = world.open().sent("no_response")
    for looker in (world.agent, world.reviewer):
        seen = world.verify(attempt, True, by=looker, observed={"amount": "40.00", "status": "failed"})
        assert (seen["status"], seen["verifications"][-1]["counted"]) == ("unknown", False)


def test_only_a_status_that_means_nothing_happened_is_a_rejection(world, stub):
    payments = Payments(world, stub, "brokered").connect(brokered=True)
    expected = {403: "failed", 422: "failed"} | dict.fromkeys([302, 412, 423, 424, 460, 499], "unknown")
    for status, result in expected.items():
        case, payments.on_send = world.open(), (status, {})
        reported = case.report(case.sent(subject=f"order-{status}"), "rejected", http_status=status)
        sent = payments.after(world.open().sent(destination="brokered", subject=f"order-{status}"))
        assert (reported["status"], sent["status"]) == (result, result), status
