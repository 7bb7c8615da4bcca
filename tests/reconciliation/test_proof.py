"""What a readback must show before its "found" or "absent" counts."""

import json
from email.utils import formatdate

import pytest

from cases.rules.vocabulary import Sighting
from core import outbound
from core.db import clock
from reconciliation.connectors.base import Connector, Seen, Settings, Url
from tests.reconciliation.payments import RECORD, Payments


@pytest.fixture
def payments(world, stub):
    return Payments(world, stub).connect()


def answers_only_for(attempt, *answer):
    """Any other key gets a 404, so the negative control passes."""
    return lambda heard: answer if attempt["idempotency_key"] in heard.path else (404, {})


def look_now(world, attempt):
    return world.reviewer.post(f"/attempts/{attempt['id']}/check")["status"]


def connection_test(world):
    return world.admin.post("/destinations/payments/test")["health"]


def test_a_cached_answer_proves_nothing(world, payments):
    attempt = payments.prove().world.open().sent("no_response")
    world.wait(hours=1)
    for headers in (
        {"Age": "30"},
        {"X-Cache": "TCP_HIT from edge"},
        {"CF-Cache-Status": "STALE"},
        {"Cache-Status": "Origin; fwd=miss, Edge; hit"},
        {"Warning": '110 - "Response is stale"'},
        {"Date": formatdate(0, usegmt=True)},
    ):
        for status in (404, 200):
            payments.on_look = answers_only_for(attempt, status, RECORD, headers)
            assert (look_now(world, attempt), payments.health["fault"]) == ("unknown", "cached"), headers
    assert {heard.headers["Cache-Control"] for heard in payments.server.heard} == {"no-cache"}
    payments.on_look = 404, {}, {"Age": "0", "X-Cache": "MISS", "Cache-Control": "stale-if-error=60"}
    assert look_now(world, attempt) == "failed"


def test_an_error_with_the_status_200_is_never_a_success(world, payments):
    attempt = payments.prove().world.open().sent("no_response")
    key = attempt["idempotency_key"]
    for body in (
        {"found": False, "error": "No such refund."},
        {"found": False, "idempotency_key": key, **RECORD},
        {"id": "r-1", "errors": [{"code": "NOT_FOUND"}]},
        {"data": {"success": "false", "id": 1}},
        {"errorCode": 50001, "requestId": "a"},
        {"message": "Try again later.", "idempotency_key": key},
        {"status": "ok", "msg": "Nothing here."},
        {"Fehler": "Wartung"},
        {"refund": None},
        {"id": "req-1", "message": "Try again later."},
    ):
        payments.on_look = answers_only_for(attempt, 200, body)
        assert look_now(world, attempt) == "unknown", body
    payments.on_look = 200, {"found": False, "error": "No such refund."}
    assert connection_test(world)["fault"] == "error_answer"
    payments.on_look = answers_only_for(attempt, 200, {"id": "r-1", "error": None, "errors": [], "errorCode": "0"})
    assert look_now(world, attempt) == "succeeded"


def test_a_record_whose_own_status_is_not_success_is_no_success(world, payments):
    attempt = world.open().sent("no_response", arguments={"status": "failed"})
    for own in (
        {"status": "failed"},
        {"state": "REJECTED"},
        {"status": "clawed back"},
        {"status": 3},
        {"refund": {"status": {"value": "Canceled"}}},
        {"status": "ok", "refundStatus": "DECLINED"},
    ):
        payments.holds(attempt, idempotency_key=attempt["idempotency_key"], **own)
        assert look_now(world, attempt) == "unknown", own
        assert "readback.status" in connection_test(world)["explanation"]
    payments.holds(attempt, status="PENDING", arguments={"status": "failed"})
    assert look_now(world, attempt) == "acknowledged"
    payments.holds(attempt, status="COMPLETED", address={"state": "CA"}, arguments={"status": "failed"})
    assert (look_now(world, attempt), payments.health["fault"]) == ("succeeded", None)


@pytest.mark.parametrize(("action", "status"), [("cancel_order", "cancelled"), ("create_ticket", "open")])
def test_a_status_that_the_effect_was_meant_to_bring_about_is_a_success(world, payments, action, status):
    attempt = world.open().sent("no_response", action=action, amount=None, currency=None)
    payments.records[attempt["idempotency_key"]] = {"id": 1, "status": status}
    assert look_now(world, attempt) == "succeeded"


def test_a_record_can_be_declared_to_have_no_status(world, payments):
    attempt = world.open().sent("no_response")
    payments.holds(attempt, order={"status": "cancelled"})
    assert look_now(world, attempt) == "unknown"
    payments.connect(readback={"status": {"field": ""}})
    assert look_now(world, attempt) == "succeeded"


def test_a_failed_request_is_not_taken_for_a_failed_effect(world, payments):
    payments.connect(readback={"status": {}})
    attempt = world.open().sent("no_response")
    for body in ({"status": "failed"}, {"status": "failed", "id": "req-1", "error": "Database is down."}):
        payments.on_look = answers_only_for(attempt, 200, body)
        assert look_now(world, attempt) == "unknown"


@pytest.mark.parametrize("echoes_key", [False, True])
def test_a_readback_that_finds_any_key_finds_nothing(world, payments, echoes_key):
    payments.on_look = lambda heard: (200, RECORD | ({"key": heard.path.rpartition("/")[2]} if echoes_key else {}))
    assert connection_test(world)["fault"] == "finds_any_key"
    assert payments.after(world.open().sent("no_response"), hours=1)["status"] == "unknown"
    assert (payments.health["fault"], payments.health["proven"]) == ("finds_any_key", False)


def test_the_negative_control_asks_for_the_real_subject(world, payments):
    payments.connect(path="orders/{subject}")
    payments.on_look = lambda heard: (200, RECORD) if "/order-1/" in heard.path else (404, {})
    assert connection_test(world)["fault"] is None
    assert look_now(world, world.open().sent("no_response")) == "unknown"


def test_a_record_that_holds_its_key_needs_no_control(world, payments):
    attempt = world.open().sent("no_response")
    mine = RECORD | {"metadata": {"key": attempt["idempotency_key"]}}
    payments.on_look = lambda heard: (200, mine) if attempt["idempotency_key"] in heard.path else (500, {})
    assert look_now(world, attempt) == "succeeded"


def test_a_passed_control_holds_only_for_its_settings(world, payments):
    assert payments.prove().health["passed_control"]
    payments.connect(path="latest").on_look = 200, RECORD
    assert look_now(world, world.open().sent("no_response")) == "unknown"


def test_a_failed_connection_test_takes_back_a_passed_control(world, payments):
    payments.prove().on_look = 200, RECORD
    assert connection_test(world)["fault"] == "finds_any_key"
    assert look_now(world, world.open().sent("no_response")) == "unknown"


class TestWithNoKeys:
    @pytest.fixture
    def payments(self, world, stub):
        payments = Payments(world, stub)
        return payments.connect(readback={"url": f"{payments.server.url}/refunds/{{subject}}"})

    def test_an_earlier_refund_of_the_same_amount_is_not_this_one(self, world, payments):
        payments.records["order-1"] = RECORD
        assert payments.after(world.open().sent("no_response"), hours=1)["status"] == "unknown"
        assert "readback.created_field" in connection_test(world)["explanation"]

    def test_a_record_that_appears_after_a_look_is_new(self, world, payments):
        attempt = world.open().sent("no_response")
        assert look_now(world, attempt) == "unknown"
        payments.records["order-1"] = {"currency": "USD"}
        assert look_now(world, attempt) == "unknown"
        payments.records["order-1"] = RECORD
        assert look_now(world, attempt) == "succeeded"

    def test_a_look_with_other_settings_shows_nothing_of_what_was_there(self, world, payments):
        payments.records["order-1"], url = RECORD, payments.server.url
        payments.connect(readback={"url": f"{url}/mistyped/{{subject}}"})
        look_now(world, attempt := world.open().sent("no_response"))
        payments.connect(readback={"url": f"{url}/refunds/{{subject}}"})
        assert look_now(world, attempt) == "unknown"

    def test_a_like_effect_that_is_under_way_may_have_made_the_record(self, world, payments):
        case = world.open("refund", "credit")
        attempts = [case.sent("no_response", action, action=action) for action in ("refund", "credit")]
        assert [look_now(world, attempt) for attempt in attempts] == ["unknown"] * 2
        payments.records["order-1"] = {"amount": "40.00"}
        assert [look_now(world, attempt) for attempt in attempts] == ["unknown"] * 2

    def test_the_receipts_identifier_names_the_record(self, world, payments):
        case = world.open()
        attempt = case.report(case.sent(), "accepted", correlation_id="r-2")
        for identifier, status in (("r-1", "acknowledged"), ("r-2", "succeeded")):
            payments.records["order-1"] = RECORD | {"id": identifier}
            assert look_now(world, attempt) == status

    def test_the_records_own_time_tells_it_from_an_earlier_one(self, world, payments):
        payments.connect(readback={"url": f"{payments.server.url}/refunds/{{subject}}", "created_field": "made"})
        attempt = world.open().sent("no_response")
        for made, status in ((world.later(minutes=-1), "unknown"), (int(clock.now().timestamp()), "succeeded")):
            payments.records["order-1"] = RECORD | {"made": made}
            assert look_now(world, attempt) == status

    def test_casekeep_looks_before_it_sends(self, world, payments):
        world.destination(brokered=True)
        payments.on_send = lambda heard: payments.records.update({"order-1": heard.body})
        assert payments.after(world.open().sent())["status"] == "succeeded"


@pytest.mark.parametrize(
    ("written", "readback", "status"),
    [
        ("51.899999999999999", {}, "succeeded"),
        ("51.900000000000006", {}, "succeeded"),
        ("5189.999999999999", {"minor_units": True}, "succeeded"),
        ('"-51.90"', {"negative_amounts": True}, "succeeded"),
        ("-51.899999999999999", {"negative_amounts": True}, "succeeded"),
        ("51.90", {"negative_amounts": True}, "disputed"),
        ("-51.90", {}, "disputed"),
        ("51.899", {}, "disputed"),
    ],
)
def test_an_amount_is_read_as_the_destination_writes_it(world, payments, written, readback, status):
    payments.connect(readback=readback)
    attempt = world.open().sent("no_response", amount="51.90")
    payments.on_look = answers_only_for(attempt, 200, f'{{"amount": {written}}}'.encode())
    assert look_now(world, attempt) == status


class ListSettings(Settings):
    url: Url


class FirstPageConnector(Connector[ListSettings]):
    """It reads one page, and believes whatever has an ID."""

    label = "First page"
    settings_model = ListSettings

    def read_back(self, order):
        answer = outbound.call("GET", f"{self.settings.url}/{order.idempotency_key}")
        if answer.status >= 500:
            return Seen(Sighting.INCONCLUSIVE)
        record = json.loads(answer.body)
        return Seen(Sighting.FOUND, evidence=record) if "id" in record else Seen(Sighting.ABSENT)


class TestATeamsOwnClass:
    @pytest.fixture
    def payments(self, world, stub, settings):
        settings.CONNECTORS = settings.CONNECTORS | {"own": f"{__name__}.FirstPageConnector"}
        payments = Payments(world, stub)
        world.destination(connector={"type": "own", "url": f"{payments.server.url}/refunds"}, settle_seconds=1)
        return payments

    def test_an_inconclusive_answer_does_not_prove_it(self, world, payments):
        payments.on_look = 500, {}
        attempt = world.open().sent("no_response")
        assert (payments.after(attempt)["status"], payments.health["proven"]) == ("unknown", False)
        payments.on_look = None
        assert payments.after(attempt, hours=1)["status"] == "unknown"

    def test_it_is_held_to_the_same_proof(self, world, payments):
        known = world.open().sent(subject="earlier-order")
        payments.holds(known, id=1)
        assert look_now(world, known) == "succeeded"
        attempt = world.open().sent("no_response")
        world.wait(hours=1)
        for fault, answer in {
            "unfinished_search": (200, {"results": []}),
            "cached": (404, {}, {"Age": "9"}),
            "finds_any_key": (200, {"id": 1}),
            "status_undeclared": (200, {"id": 1, "status": "failed"}),
            "error_answer": (200, {"id": 1, "ok": False}),
        }.items():
            payments.on_look = answer
            assert (look_now(world, attempt), payments.health["fault"]) == ("unknown", fault)
        payments.on_look = None
        assert look_now(world, attempt) == "failed"
