import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from io import StringIO
from threading import Barrier
from uuid import uuid4

import pytest
from django.core.management import call_command
from django.db import connection

from cases.models import Attempt, Revision, Verification
from core import jobs
from core.api.endpoint import MAX_BODY
from core.db import clock
from core.rules.signing import new_secret
from reconciliation.models import Callback, Receiver
from reconciliation.rules.masking import MASK
from retention.models import Record
from tests.support.callbacks import SECRET, deliver, event, signed

STANDARD = {"scheme": "standard", "secrets": [SECRET]}


@pytest.fixture
def case(world):
    world.destination(callbacks=STANDARD, settle_seconds=0)
    return world.open()


def status(attempt):
    return Attempt.objects.get(pk=attempt["id"]).status


def parked(world):
    jobs.registered()["reconciliation"].drain()
    return world.admin.get("/destinations/payments")["parked_callbacks"]


def dump():
    call_command("dump_text", stdout=(out := StringIO()))
    return out.getvalue()


def test_a_late_notice_of_success_settles_a_timed_out_send_and_both_stay_in_the_history(case):
    attempt = case.sent("no_response")
    assert deliver(event(attempt, amount="40.00", currency="usd")).expect(200) == {"result": "recorded"}
    assert Attempt.objects.values_list("status", "basis").get() == ("succeeded", "callback")
    assert case.events()[-2:] == ["attempt.reported", "attempt.verified"]
    assert case.outcome()["status"] == "done"


@pytest.mark.parametrize(
    ("reported", "said", "ends"),
    [
        ("no_response", {"status": "pending"}, "acknowledged"),
        ("no_response", {"status": "failed"}, "failed"),
        ("no_response", {"amount": "400.00"}, "disputed"),
        ("accepted", {"status": "failed"}, "disputed"),
        ("rejected", {}, "disputed"),
    ],
)
def test_anything_but_a_matching_success_leaves_the_outcome_open(case, reported, said, ends):
    attempt = case.sent(reported)
    deliver(event(attempt, **said)).expect(200)
    assert (status(attempt), case.outcome()["status"]) == (ends, "open")


@pytest.mark.parametrize(
    ("first", "then", "seconds", "ends"),
    [
        ("succeeded", "pending", 0, "succeeded"),
        ("succeeded", "failed", -2, "succeeded"),
        ("failed", "pending", 0, "failed"),
        ("failed", "succeeded", -2, "failed"),
        ("succeeded", "failed", 2, "disputed"),
    ],
)
def test_only_a_newer_event_changes_what_is_held(world, case, first, then, seconds, ends):
    attempt = case.sent("no_response")
    world.wait(seconds=20)
    at = clock.now().replace(microsecond=0) - timedelta(seconds=10)
    deliver(event(attempt, first, at=at))
    deliver(event(attempt, then, at=at + timedelta(seconds=seconds))).expect(200)
    assert status(attempt) == ends


def test_an_event_dated_in_the_future_does_not_silence_later_ones(world, case):
    attempt = case.sent("no_response")
    deliver(event(attempt, at=clock.now() + timedelta(days=1)))
    world.wait(seconds=5)
    deliver(event(attempt, "failed"))
    assert status(attempt) == "disputed"


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("fate", ["recorded", "parked"])
def test_one_message_delivered_twice_at_once_is_taken_once(case, fate):
    attempt = case.sent("no_response")
    body, together = event(attempt) if fate == "recorded" else event(correlation_id="re_1"), Barrier(2)

    def post(_):
        try:
            connection.ensure_connection()
            together.wait()
            return deliver(body, id="msg_1").expect(200)["result"]
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(post, range(2))) == ["duplicate", fate]
    assert Record.objects.filter(kind__in=["verification", "callback"]).count() == 1
    assert case.events().count("attempt.verified") == (fate == "recorded")


def test_an_event_goes_to_the_attempt_that_was_the_latest_when_it_happened(world, case):
    proposal = case.approved()
    first = case.report(case.dispatch(proposal), "rejected")
    between = clock.now() + timedelta(seconds=1)
    world.wait(seconds=40)
    second = case.report(case.dispatch(proposal), "no_response")
    deliver(event(first, "failed", at=between))
    assert (status(first), status(second)) == ("failed", "unknown")
    deliver(event(first, at=Attempt.objects.get(pk=second["id"]).dispatched_at.replace(microsecond=0)))
    assert (status(first), status(second)) == ("failed", "succeeded")


@pytest.mark.parametrize(
    ("said", "early", "ends"), [("succeeded", 5, "succeeded"), ("failed", 5, "unknown"), ("succeeded", 300, "unknown")]
)
def test_a_slightly_slow_clock_is_forgiven_but_never_allows_a_retry(world, case, said, early, ends):
    attempt = case.sent("no_response")
    deliver(event(attempt, said, at=clock.now() - timedelta(seconds=early)))
    assert (parked(world), status(attempt)) == (ends == "unknown", ends)


def test_a_destination_speaks_only_for_what_casekeep_dispatched_to_it(world, case):
    world.destination("other", callbacks=STANDARD)
    attempt = case.report(case.sent(), "accepted", correlation_id="re_1")
    body = event(attempt, correlation_id="re_1")
    assert deliver(body, to="other", id="msg_1")["result"] == "parked"
    Attempt.objects.update(imported=True)
    assert deliver(body, id="msg_1")["result"] == "parked"
    assert (parked(world), status(attempt)) == (1, "acknowledged")


def test_a_simulation_never_verifies_in_production(world, case):
    attempt = case.sent("no_response")
    world.destination(synthetic=True)
    deliver(event(attempt))
    assert (Verification.objects.get().basis, status(attempt)) == ("synthetic", "unknown")


def test_a_callback_that_overtakes_the_report_is_parked_then_matched(world, case):
    attempt, body = case.sent(), event(correlation_id="re_1", subject="order-1")
    assert deliver(body, id="msg_1")["result"] == "parked"
    assert (parked(world), status(attempt)) == (1, "in_flight")
    case.report(attempt, "accepted", correlation_id="re_1")
    assert (parked(world), status(attempt)) == (0, "succeeded")
    assert Record.objects.get(kind="callback").expires_at <= clock.now()
    assert deliver(body, id="msg_1")["result"] == "duplicate"
    assert Verification.objects.get().record.content["observed"] == {"subject": "order-1"}


def test_a_callback_is_matched_when_its_attempt_appears(world, case):
    proposal = case.approved()
    key = str(Revision.objects.get().pk)
    assert deliver(event(idempotency_key=key))["result"] == "parked"
    attempt = case.dispatch(proposal)
    assert (parked(world), status(attempt)) == (0, "succeeded")


def test_callbacks_are_forgotten_after_thirty_days(world, case):
    attempt = case.sent()
    deliver(event(correlation_id="re_1"))
    deliver(event(attempt, "pending"))
    world.wait(days=29)
    assert (parked(world), Callback.objects.count()) == (1, 2)
    assert Record.objects.get(kind="callback").expires_at > clock.now()
    world.wait(days=1)
    assert Record.objects.get(kind="callback").expires_at <= clock.now()
    case.report(attempt, "accepted", correlation_id="re_1")
    assert (parked(world), Callback.objects.count(), status(attempt)) == (0, 0, "acknowledged")


def test_only_records_hold_what_a_callback_said_and_nothing_holds_its_id_or_the_secret(case):
    body = event(idempotency_key="canary7", correlation_id="canary7", subject="canary7\0", arguments=[SECRET])
    assert deliver(body, id="msg_canary8")["result"] == "parked"
    assert "canary7" in dump() and "canary8" not in dump() and SECRET[6:] not in dump()
    Record.objects.update(body=None, key=None, search=None, destroyed_at=clock.now())
    assert "canary7" not in dump()


def test_a_bad_or_old_signature_is_refused(case):
    attempt = case.sent("no_response")
    body, ten_minutes = event(attempt), timedelta(minutes=10)
    refused = [
        deliver(body, {}),
        deliver(body, secret=new_secret()),
        deliver(body, signed(f"{body} ")),
        deliver(body, signed(body) | {"webhook-id": "another"}),
        deliver(body, signed(body) | {"webhook-signature": "é"}),
        deliver(body, signed(body) | {"webhook-timestamp": "nan"}),
        deliver(body, at=datetime.now(UTC) - ten_minutes),
        deliver(body, at=datetime.now(UTC) + ten_minutes),
        deliver(body, to="nowhere"),
    ]
    assert {(reply.code, reply["code"]) for reply in refused} == {(401, "bad_signature")}
    assert (status(attempt), Callback.objects.count()) == ("unknown", 0)


def test_irrelevant_events_are_not_stored_and_malformed_ones_name_their_field(case):
    for other in ([], {"type": "ping"}, {"data": {"status": "active"}}, {"data": {"correlation_id": "cus_1"}}):
        assert deliver(json.dumps(other)).expect(200) == {"result": "ignored"}
    assert deliver(event(status="done", idempotency_key=str(uuid4()))).expect(400)["errors"].keys() == {"data.status"}
    assert deliver("{").expect(400)["errors"].keys() == {"body"}
    deliver(" " * (MAX_BODY + 1)).expect(413)
    assert not Callback.objects.exists()


def test_secrets_rotate_without_a_gap_and_are_never_shown(world, case):
    def taken(*secrets):
        return [deliver("{}", secret=secret).code == 200 for secret in secrets]

    new = new_secret()
    shown = world.destination(callbacks={"scheme": "standard", "secrets": [MASK, new]})["callbacks"]
    assert shown == {"scheme": "standard", "secrets": [MASK, MASK]}
    world.destination(callbacks=shown)
    world.destination(enabled=False)
    assert taken(SECRET, new) == [True, True]
    world.destination(callbacks={"scheme": "standard", "secrets": [new]})
    assert taken(SECRET, new) == [False, True]
    assert world.destination(callbacks=None)["callbacks"] is None
    assert taken(new) == [False]


@pytest.mark.parametrize("secret", ["", "whsec_", "whsec_c2hvcnQ=", "whsec_" + "a" * 25, "not base64 " * 4, MASK])
def test_an_unusable_secret_is_refused_by_its_place(world, case, secret):
    reply = world.admin.put("/destinations/payments", 400, callbacks={"scheme": "standard", "secrets": [MASK, secret]})
    assert reply["errors"].keys() == {"callbacks.secrets.1"}
    deliver("{}").expect(200)


def test_the_sender_is_told_to_try_later_while_the_secrets_cannot_be_read(world, case):
    Receiver.objects.update(sealed=b"sealed under a lost secret")
    deliver("{}").expect(503)
    world.destination(callbacks=STANDARD)
    deliver("{}").expect(200)


def test_the_route_is_in_the_openapi_document_and_asks_for_no_token(db, client):
    operation = client.get("/api/v1/schema").json()["paths"]["/api/v1/callbacks/{name}"]["post"]
    assert not any(operation.get("security", []))
    assert "webhook-signature" in {parameter["name"] for parameter in operation["parameters"]}
