"""Month ends, leap days and changes of the clocks."""

from calendar import monthrange
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.db import clock
from core.models import Event
from retention.models import Destruction, PrivacyRequest, Record
from retention.rules import deadlines, expiry
from retention.rules.vocabulary import Disposal, Regime, Trigger

LONDON = ZoneInfo("Europe/London")
ZONES = st.sampled_from([UTC, LONDON, ZoneInfo("America/Los_Angeles"), ZoneInfo("Australia/Lord_Howe")])


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def expires(period, start):
    return expiry.dates(expiry.Rule(period, Trigger.CREATED, Disposal.ERASE), start=start, limits=[]).expires_at


@pytest.mark.parametrize(
    ("start", "period", "end"),
    [
        ("2027-01-31", "P1M", "2027-02-28"),
        ("2028-01-31", "P1M", "2028-02-29"),
        ("2028-02-29", "P1Y", "2029-02-28"),
        ("2028-02-29", "P4Y", "2032-02-29"),
        ("2096-02-29", "P4Y", "2100-02-28"),
        ("2028-02-28", "P2D", "2028-03-01"),
        ("2027-12-31", "P1Y2M", "2029-02-28"),
    ],
)
def test_a_period_follows_the_calendar(start, period, end):
    assert expires(period, utc(start)) == utc(end)


@pytest.mark.parametrize(
    ("regime", "received", "due", "extended"),
    [
        (Regime.GDPR, "2027-01-31", "2027-02-28", "2027-04-30"),
        (Regime.GDPR, "2028-01-30", "2028-02-29", "2028-04-30"),
        (Regime.GDPR, "2027-11-30", "2027-12-30", "2028-02-29"),
        (Regime.CCPA, "2027-01-31", "2027-03-17", "2027-05-01"),
        (Regime.CCPA, "2028-01-31", "2028-03-16", "2028-04-30"),
    ],
)
def test_a_request_falls_due_by_its_regimes_clock(regime, received, due, extended):
    assert deadlines.due_at(regime, received_at=utc(received)) == utc(due)
    assert deadlines.due_at(regime, received_at=utc(received), extended=True) == utc(extended)


def test_the_hour_that_comes_twice_gives_two_expiries_an_hour_apart():
    first, second = (datetime(2027, 10, 31, 1, 30, tzinfo=LONDON, fold=fold) for fold in (0, 1))
    assert (expires("P1D", first), expires("P1D", second)) == (utc("2027-11-01T00:30"), utc("2027-11-01T01:30"))


def test_the_hour_that_is_skipped_shortens_no_period():
    assert expires("PT2H", datetime(2027, 3, 28, 0, 30, tzinfo=LONDON)) == utc("2027-03-28T02:30")


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.integers(0, 3000 * 48), ZONES, st.integers(1, 120))
def test_only_a_requests_deadline_depends_on_the_zone_in_which_its_start_was_given(half_hours, zone, count):
    start = utc("2024-01-28") + timedelta(minutes=30 * half_hours)
    local = start.astimezone(zone)

    def months_later(moment, months):
        year, month = divmod(moment.year * 12 + moment.month - 1 + months, 12)
        return moment.replace(year=year, month=month + 1, day=min(moment.day, monthrange(year, month + 1)[1]))

    assert expires(f"P{count}M", local) == months_later(start, count)
    assert expires(f"P{count}D", local) == start + timedelta(days=count)
    assert deadlines.due_at(Regime.GDPR, received_at=local) == months_later(local, 1)
    assert deadlines.due_at(Regime.CCPA, received_at=local) == local + timedelta(days=45)


def test_a_sweep_that_fires_twice_as_the_clocks_go_back_disposes_once_and_moves_no_deadline(world, settings):
    settings.TIME_ZONE = LONDON.key
    first_time = datetime(2027, 10, 31, 1, 30, tzinfo=LONDON)
    rule = {"name": "Brief", "period": "P1D", "trigger": "created", "action": "erase", "reason": "Scratch."}
    world.privacy.post("/retention-classes", code="brief", **rule)
    world.wait(seconds=(first_time - clock.now()).total_seconds() - 25 * 3600)
    case = world.open()
    due = case.record(retention_class="brief")
    world.wait(hours=3)
    case.record(retention_class="brief")
    world.privacy.post("/privacy-requests", kind="access", subject="user:1")

    def dates():
        return set(Record.objects.values_list("pk", "due_at", "expires_at")), PrivacyRequest.objects.get().due_at

    before = dates()
    # The same time on the wall twice, and then the server's own clock is set back.
    for hours in (22, 1, -1):
        world.wait(hours=hours)
        assert f"{clock.now().astimezone(LONDON):%H:%M}" == "01:30"
        world.run("expiry")

    assert [str(each.record_id) for each in Destruction.objects.all()] == [due["id"]]
    assert (Event.objects.filter(type="records.destroyed").count(), dates()) == (1, before)
