import json
import time
from uuid import uuid4

import pytest
import stripe

from cases.models import Attempt
from core import jobs
from core.db import clock
from reconciliation.models import Callback
from reconciliation.rules.signatures import Scheme, is_signed
from tests.support.callbacks import deliver

SECRET = "whsec_" + "MadeUp00" * 4


def sign(body, at, secret=SECRET):
    return stripe.WebhookSignature._compute_signature(f"{at}.{body}", secret)


def post(key=None, *, id=None, livemode=True, **fields):
    refund = {"id": "re_1", "object": "refund", "amount": 4000, "currency": "usd", "status": "succeeded", **fields}
    refund["metadata"] = {"casekeep_key": key} if key else {}
    event = {"id": id or f"evt_{uuid4().hex}", "type": "refund.updated", "created": int(clock.now().timestamp())}
    body, now = json.dumps(event | {"livemode": livemode, "data": {"object": refund}}), int(time.time())
    return deliver(body, {"Stripe-Signature": f"t={now},v1={sign(body, now)}"}).expect(200)["result"]


@pytest.fixture
def case(world):
    world.destination(callbacks={"scheme": "stripe", "secrets": [SECRET]})
    return world.open()


def test_signatures_are_judged_as_stripes_sdk_judges_them():
    body, now = '{"note": "é"}', int(time.time())
    good, other = sign(body, now), sign(body, now, "whsec_other")
    verdicts = {
        f"t={now},v1={good}": True,
        f"t={now},v1={other},v1={good},v0={other}": True,
        f"t={now - 200},v1={sign(body, now - 200)}": True,
        f"t={now - 400},v1={sign(body, now - 400)}": False,
        f"t={now - 1},v1={good}": False,
        f"t={now},v1={sign(body + ' ', now)}": False,
        f"t={now},v1={other}": False,
        f"t={now},v0={good}": False,
        f"t=soon,v1={good}": False,
        f"v1={good}": False,
        "": False,
    }
    for header, expected in verdicts.items():
        try:
            theirs = stripe.WebhookSignature.verify_header(body, header, SECRET, tolerance=300)
        except stripe.SignatureVerificationError:
            theirs = False
        ours = is_signed(Scheme.STRIPE, SECRET, body.encode(), {"stripe-signature": header})
        assert ours == theirs == expected, header


@pytest.mark.parametrize(
    ("fields", "ends"),
    [
        ({}, "succeeded"),
        ({"status": "pending"}, "acknowledged"),
        ({"status": "failed"}, "failed"),
        ({"amount": 40}, "disputed"),
        ({"livemode": False}, "unknown"),
    ],
)
def test_a_refund_event_is_matched_by_the_key_in_its_metadata(case, fields, ends):
    key = case.sent("no_response")["idempotency_key"]
    assert [post(key, id="evt_1", **fields) for _ in range(2)] == ["recorded", "duplicate"]
    assert Attempt.objects.get().status == ends


def test_a_refund_without_a_key_is_matched_by_its_id_and_can_fail_later(world, case):
    attempt = case.sent()
    assert post() == "parked"
    case.report(attempt, "accepted", correlation_id="re_1")
    jobs.registered()["reconciliation"].drain()
    assert Attempt.objects.get().status == "succeeded"
    world.wait(days=3)
    assert post(status="failed") == "recorded"
    assert (Attempt.objects.get().status, case.outcome()["status"]) == ("disputed", "open")


def test_other_events_are_not_stored(case):
    assert {post(object="charge"), post(status="unheard_of")} == {"ignored"}
    deliver("{}", {"Stripe-Signature": f"t={int(time.time())},v1=é"}).expect(401)
    assert not Callback.objects.exists()
