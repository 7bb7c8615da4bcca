"""What localstripe cannot do: replay an answer, fail a refund, and restrict a key."""

from importlib import import_module
from urllib.parse import urlsplit

import httpx
import pytest
from django.db import connection

from cases.models import Attempt
from tests.reconciliation.connectors import servers

REJECTION = 400, {"error": {"type": "invalid_request_error", "code": "charge_disputed"}}


class Stripe:
    """One charge of a Stripe account. It replays its first answer to each idempotency key, as Stripe documents."""

    def __init__(self, proxy):
        self.proxy, self.refunds, self.answers = proxy, [], {}
        self.makes, self.forbidden = "succeeded", None
        proxy.rules = {"GET": self.get, "POST": self.post}

    def get(self, forward):
        path = urlsplit(self.proxy.calls[-1].path).path.removeprefix("/v1/")
        if path == self.forbidden:
            return httpx.Response(403, json={"error": {"type": "invalid_request_error"}})
        if path == "charges/ch_1":
            return httpx.Response(200, json={"id": "ch_1", "currency": "usd"})
        return httpx.Response(200, json={"data": self.refunds if path == "refunds" else [], "has_more": False})

    def post(self, forward):
        key = self.proxy.calls[-1].headers["Idempotency-Key"]
        headers = {"Idempotent-Replayed": "true"} if key in self.answers else {}
        if key not in self.answers:
            self.answers[key] = (200, dict(self.refund(key))) if isinstance(self.makes, str) else self.makes
        status, body = self.answers[key]
        return httpx.Response(status, json=body, headers=headers)

    def refund(self, key):
        fields = {"object": "refund", "charge": "ch_1", "amount": 4000, "currency": "usd", "status": self.makes}
        self.refunds.append({"id": f"re_{len(self.refunds)}", "metadata": {"casekeep_key": key}, **fields})
        return self.refunds[-1]


@pytest.fixture
def stripe(world):
    with servers.proxy_to(None) as proxy:
        connector = {"type": "stripe", "api_key": "rk_live_madeUp", "api_url": proxy.url}
        world.destination(connector=connector, brokered=True, settle_seconds=0)
        yield Stripe(proxy)


@pytest.fixture
def case(world):
    return world.open()


def test_a_refund_that_fails_a_day_later_is_disputed_with_no_callback(world, stripe, case, reconcile):
    attempt = reconcile(case.sent(subject="ch_1"))
    unchanged = reconcile(attempt, 3600)
    assert (unchanged["status"], unchanged["verifications"]) == ("succeeded", attempt["verifications"])
    stripe.refunds[0]["status"] = "failed"
    assert (reconcile(attempt, 86_400)["status"], case.outcome()["status"]) == ("disputed", "open")
    # It was made good in some other way, and that is the last word.
    world.resolve(attempt, "succeeded")
    assert reconcile(attempt, 86_400)["status"] == "succeeded"


def test_the_upgrade_has_recent_refunds_read_again(stripe, case, reconcile):
    attempt = reconcile(case.sent(subject="ch_1"))
    Attempt.objects.update(recheck_at=None)
    with connection.cursor() as cursor:
        cursor.execute(import_module("reconciliation.migrations.0004_proof").READ_AGAIN)
    stripe.refunds[0]["status"] = "canceled"
    assert reconcile(attempt, 5)["status"] == "disputed"


def test_a_check_finds_a_late_failure_at_once(world, stripe, case, reconcile):
    attempt = reconcile(case.sent(subject="ch_1"))
    stripe.refunds[0]["status"] = "failed"
    assert world.reviewer.post(f"/attempts/{attempt['id']}/check")["status"] == "disputed"


def test_a_refund_is_read_again_at_most_daily_and_for_thirty_days(stripe, case, reconcile):
    attempt = reconcile(case.sent(subject="ch_1"))
    reads = []
    for hours in (48, 23, 2, 30 * 24, 48):
        stripe.proxy.calls.clear()
        reconcile(attempt, hours * 3600)
        reads.append(len(stripe.proxy.calls))
    assert reads == [1, 0, 1, 1, 0]


def test_a_replayed_rejection_burns_no_retries_and_a_new_revision_gets_through(world, stripe, case, reconcile):
    stripe.makes, proposal = REJECTION, case.approved(subject="ch_1")
    assert [reconcile(case.dispatch(proposal))["status"] for _ in range(2)] == ["failed", "failed"]
    assert (case.dispatch(proposal, 409).blockers, case.outcome()["next"]) == ({"key_spent"}, "propose")
    stripe.makes, again = "succeeded", case.approved(subject="ch_1")
    assert (again["revision"], reconcile(case.dispatch(again))["status"]) == (2, "succeeded")


def test_the_replay_of_a_refund_that_has_failed_is_never_a_success(world, stripe, case, reconcile):
    world.destination(accepts=["receipt"])
    proposal = case.approved(subject="ch_1")
    first = reconcile(case.dispatch(proposal))
    stripe.refunds[0]["status"] = "failed"
    assert (first["status"], reconcile(first, 120)["status"]) == ("succeeded", "disputed")
    world.resolve(first, "failed")
    assert reconcile(case.dispatch(proposal))["status"] == "failed"
    assert case.dispatch(proposal, 409).blockers == {"key_spent"}


def test_a_refund_that_fails_as_it_is_made_is_failed(world, stripe, case, reconcile):
    world.destination(accepts=["receipt"])
    stripe.makes = "failed"
    assert reconcile(case.sent(subject="ch_1"))["status"] == "failed"


def test_two_refunds_under_one_key_are_booked_together(world, stripe, case, reconcile):
    attempt = case.sent(subject="ch_1")
    stripe.refund(attempt["idempotency_key"])
    assert reconcile(attempt)["status"] == "disputed"
    assert world.resolve(attempt, "succeeded")["amount"] == "80.00"


def test_a_missing_permission_is_named(world, stripe, case, reconcile):
    for stripe.forbidden in ("refunds", "charges", "payment_intents"):
        health = world.admin.post("/destinations/payments/test")["health"]
        assert f"read {stripe.forbidden.replace('_', ' ')}" in health["explanation"]
    stripe.forbidden, stripe.makes = None, (403, {"error": {"type": "invalid_request_error"}})
    assert world.admin.post("/destinations/payments/test")["health"]["fault"] is None
    reconcile(case.sent(subject="ch_1"))
    assert "write refunds" in world.admin.get("/destinations/payments")["health"]["explanation"]
