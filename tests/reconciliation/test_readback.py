from datetime import UTC, datetime, timedelta

import pytest

from reconciliation.rules import pacing
from tests.reconciliation.payments import RECORD, TOKEN, Payments


@pytest.fixture
def payments(world, stub):
    return Payments(world, stub).connect()


def last_look(attempt):
    return attempt["verifications"][-1]


def test_a_lost_response_is_settled_from_the_destinations_record(world, payments):
    attempt = world.open().sent("no_response")
    payments.holds(attempt)
    settled = payments.after(attempt)
    assert (settled["status"], settled["basis"], last_look(settled)["late_seconds"]) == ("succeeded", "connector", None)
    assert payments.server.heard[0].headers["Authorization"] == f"Bearer {TOKEN}"
    payments.after(attempt, days=1)
    # The look, and its negative control.
    assert payments.count("GET") == 2


def test_the_second_look_is_a_second_after_the_first():
    now = datetime(2030, 1, 1, tzinfo=UTC)
    assert pacing.next_look(looks=1, began_at=now, now=now, quiet_until=None) == now + timedelta(seconds=1)


def test_looks_back_off_and_the_one_at_the_end_of_the_quiet_period_settles(world, payments, monkeypatch):
    payments.prove().connect(settle_seconds=659 * 60)
    # In minutes, because a second could pass by itself while the job runs.
    monkeypatch.setattr(pacing, "SECOND", timedelta(minutes=1))
    case = world.open()
    attempt = case.sent("no_response")
    assert len(payments.after(attempt)["verifications"]) == 1
    for looks in range(2, 11):
        assert len(payments.after(attempt, minutes=2 ** (looks - 2))["verifications"]) == looks
    waiting = payments.after(attempt, minutes=60)
    assert (waiting["status"], len(waiting["verifications"])) == ("unknown", 10)
    assert payments.after(attempt, minutes=660 - 571)["status"] == "failed"
    assert case.outcome()["next"] == "dispatch"


def test_a_look_that_began_in_the_quiet_period_and_ended_after_it_shows_no_absence(world, payments):
    payments.prove()
    attempt = world.open().sent("no_response")

    def slowly(heard):
        payments.on_look = (500, {})
        world.wait(seconds=700)
        return 404, {}

    payments.on_look = slowly
    assert payments.after(attempt)["status"] == "unknown"


def test_with_no_quiet_period_a_connector_never_shows_absence(world, payments):
    payments.prove().connect(settle_seconds=None)
    waiting = payments.after(world.open().sent("no_response"), days=9)
    assert waiting["status"] == "unknown"
    assert "settle_seconds" in last_look(waiting)["why_not"]


def test_a_mistyped_url_leaves_it_unknown_until_it_is_mended(world, payments):
    payments.prove().connect(path="refnuds")
    attempt = world.open().sent("no_response")
    assert payments.after(attempt, hours=1)["status"] == "unknown"
    assert "mistyped" in world.admin.post("/destinations/payments/test")["health"]["explanation"]
    payments.connect()
    assert payments.after(attempt)["status"] == "failed"
    assert (payments.health["proven"], payments.health["fault"]) == (True, None)


@pytest.mark.parametrize(
    ("answer", "why"), [((200, []), "a list"), ((401, {}), "expired"), ((503, {}), "server error")]
)
def test_an_answer_that_tells_nothing_leaves_it_unknown_and_health_says_why(world, payments, answer, why):
    payments.prove().on_look = answer
    waiting = payments.after(world.open().sent("no_response"), hours=1)
    assert (waiting["status"], payments.health["http_status"]) == ("unknown", answer[0])
    assert why in payments.health["explanation"]
    assert why in last_look(waiting)["evidence"]["explanation"]


def test_retry_after_holds_back_every_look_at_that_destination(world, payments):
    payments.on_look = 429, {}, {"Retry-After": "300"}
    attempt, _ = (world.open().sent("no_response", subject=subject) for subject in ("order-1", "order-2"))
    payments.after(attempt)
    payments.after(attempt, seconds=200)
    assert (payments.count("GET"), payments.health["fault"]) == (1, "throttled")
    payments.on_look = None
    payments.holds(attempt)
    assert payments.after(attempt, seconds=101)["status"] == "succeeded"


def test_absence_after_a_receipt_is_a_dispute(world, payments):
    payments.prove()
    attempt = world.open().sent("accepted")
    assert payments.after(attempt)["status"] == "acknowledged"
    assert payments.after(attempt, seconds=661)["status"] == "disputed"


def test_a_record_with_other_fields_is_a_dispute_that_no_later_look_ends(world, payments):
    attempt = world.open().sent("no_response")
    payments.holds(attempt, amount="400.00")
    assert last_look(payments.after(attempt))["different"] == ["amount"]
    payments.holds(attempt)
    assert payments.after(attempt, days=1)["status"] == "disputed"


def test_two_matches_are_a_dispute(world, payments):
    payments.connect(readback={"search": {}})
    attempt = world.open().sent("no_response")
    payments.on_look = 200, [RECORD | {"idempotency_key": attempt["idempotency_key"]}] * 2
    assert payments.after(attempt)["status"] == "disputed"


@pytest.mark.parametrize(("reported", "status"), [("accepted", "disputed"), ("no_response", "failed")])
def test_a_declined_effect_fails_unless_it_was_reported_as_accepted(world, payments, reported, status):
    payments.connect(readback={"status": {}})
    attempt = world.open().sent(reported)
    payments.holds(attempt, status="failed")
    assert payments.after(attempt)["status"] == status


def test_a_retry_is_not_failed_by_the_record_of_the_attempt_before_it(world, payments):
    payments.connect(readback={"status": {}})
    case = world.open()
    proposal = case.approved()
    first = case.report(case.dispatch(proposal), "no_response")
    payments.holds(first, status="failed")
    payments.after(first)
    second = case.report(case.dispatch(proposal), "no_response")
    assert payments.after(second)["status"] == "unknown"
    payments.holds(second, status="succeeded")
    assert payments.after(second, seconds=5)["status"] == "succeeded"
    assert payments.after(first)["status"] == "failed"


def test_a_pending_effect_is_watched_until_it_ends(world, payments):
    payments.connect(readback={"status": {}})
    attempt = world.open().sent("no_response")
    payments.holds(attempt, status="pending")
    assert payments.after(attempt, hours=1)["status"] == "acknowledged"
    payments.holds(attempt, status="succeeded")
    assert payments.after(attempt, hours=1)["status"] == "succeeded"


def test_a_workers_word_does_not_count_where_a_connector_reads_back(world, payments):
    attempt = world.open().sent("no_response")
    assert world.verify(attempt, True, by=world.agent, observed=RECORD)["status"] == "unknown"
    payments.connect(accepts=["worker"])
    assert world.verify(attempt, True, by=world.agent, observed=RECORD)["basis"] == "worker"


@pytest.mark.parametrize(("environment", "basis"), [("production", None), ("staging", "synthetic")])
def test_a_simulation_never_counts_in_production(world, payments, environment, basis):
    payments.connect(synthetic=True, accepts=["synthetic", "connector"])
    attempt = world.open(environment=environment).sent("no_response")
    payments.holds(attempt)
    assert payments.after(attempt)["basis"] == basis


def test_what_is_unsettled_at_its_deadline_is_marked_overdue_once_and_still_looked_for(world, payments):
    case, payments.on_look = world.open(), (500, {})
    attempt = case.sent("no_response")
    assert payments.after(attempt, seconds=1400)["overdue_at"] is None
    assert payments.after(attempt, seconds=161)["overdue_at"]
    payments.on_look = None
    payments.holds(attempt)
    assert payments.after(attempt, hours=1)["status"] == "succeeded"
    assert case.events().count("attempt.overdue") == 1


@pytest.mark.parametrize("reported", ["no_response", None])
def test_after_an_outage_the_look_comes_first_and_is_shown_as_late(world, payments, reported):
    attempt = world.open().sent(reported)
    payments.holds(attempt)
    settled = payments.after(attempt, hours=2)
    assert (settled["status"], settled["overdue_at"]) == ("succeeded", None)
    assert last_look(settled)["late_seconds"] >= 7200 - 60


def test_neither_cancelling_nor_freezing_stops_reconciliation(world, payments):
    case = world.open()
    attempt = case.sent("no_response")
    world.reviewer.post(f"{case.path}/cancel", reason="Not wanted.")
    world.admin.post("/freezes", reason="An incident.")
    payments.holds(attempt)
    assert payments.after(attempt)["status"] == "succeeded"


def test_a_url_that_is_the_same_for_every_effect_proves_none_of_them(world, stub):
    payments = Payments(world, stub)
    payments.connect(readback={"url": f"{payments.server.url}/latest"})
    payments.on_look = (200, {"subject": "order-1"})
    assert payments.after(world.open().sent("no_response"), seconds=1)["status"] == "unknown"
    assert payments.health["fault"] == "unreadable"
