from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from django.core import mail
from django.utils import timezone

from casekeep.dashboard.metrics.alerts import actions, checking
from casekeep.dashboard.metrics.alerts.report import next_report_at
from casekeep.dashboard.metrics.measures import MEASURES
from casekeep.dashboard.metrics.models import Alert, WeeklyReport
from casekeep.dashboard.notices import preference_actions
from core.db import clock
from core.models import Actor, Message
from tests.support.counting import queries_for

PAGE = "/metrics/alerts/"


@pytest.fixture
def boss(world, client, settings):
    settings.EMAIL_HOST = "127.0.0.1"
    settings.EMAIL_BACKEND = "django.core.mail.backends.locmem.EmailBackend"
    person = world.add_person("boss", roles=["manager"], workflows=["refunds"], email="boss@example.com").actor
    client.force_login(person)
    return person


@pytest.fixture
def told(world):
    def run(minutes=1):
        world.wait(minutes=minutes)
        world.run("metrics", "metrics", "notices")
        letters, mail.outbox = mail.outbox, []
        return [letter.body for letter in letters]

    return run


def watch(client, measure, threshold, **more):
    return client.post(PAGE, {"do": "add", "measure": measure, "threshold": threshold, **more})


def test_an_alert_fires_once_and_again_only_after_it_has_recovered(world, client, boss, told):
    world.add_person()
    watch(client, "awaiting_approval", "79.99", currency="usd")
    world.open(objective="canary7").propose(subject="canary7")
    world.open().propose(subject="euros", amount="500.00", currency="EUR")
    world.open(workflow="incidents").propose(subject="not theirs")
    assert told() == []

    second = world.open().propose(subject="order-2")
    [letter] = told()
    assert "Money awaiting approval: above 79.99 USD" in letter and "It is now 80.00 USD" in letter
    assert "canary7" not in letter and "Past your threshold" in client.get("/metrics/now/").text
    third = world.open().propose(subject="order-3")
    assert told() == []

    world.approve(second)
    world.approve(third)
    assert told() == [] and "Past your threshold" not in client.get("/metrics/now/").text
    world.open().propose(subject="order-4")
    assert len(told()) == 1


@pytest.mark.parametrize("path", ["/metrics/now/", PAGE])
def test_a_managers_own_alerts_do_not_hide_the_warnings_of_every_page(world, client, boss, path):
    world.admin.post("/freezes", reason="An incident.")
    assert "Sending is frozen" in client.get(path).text


def test_a_slow_executors_old_measurement_neither_clears_nor_repeats_an_alert(world, client, boss, told):
    watch(client, "waiting", "0")
    world.open().propose()
    stale, began = Alert.objects.get(), clock.now()
    assert len(told()) == 1
    checking.record(stale, Decimal(0), measured_at=began)
    checking.record(stale, Decimal(1), measured_at=clock.now())
    assert told() == []


def test_every_measure_is_checked_and_leads_to_a_page(world, client, boss, told):
    for key in MEASURES:
        assert watch(client, key, "1", currency="USD").status_code == 302
    case = world.open()
    case.checkpoint(usage={"cost": "2"})
    case.sent("no_response")
    world.reviewer.post("/handoffs", cases=[case.id], to=world.add_person().actor.name, due_at=world.later(minutes=5))
    told(minutes=90)
    firing = set(Alert.objects.exclude(firing_since=None).values_list("measure", flat=True))
    assert firing == {"waiting", "longest_wait", "unknown_money", "model_cost", "successful_handoffs"}
    assert {client.get(path).status_code for _, path in client.get(PAGE).context["rows"]} == {200}


@pytest.mark.parametrize(
    ("asked", "field"),
    [
        ({"measure": "speed", "threshold": "1"}, "measure"),
        ({"measure": "waiting", "threshold": "1.5"}, "threshold"),
        ({"measure": "waiting", "threshold": "NaN"}, "threshold"),
        ({"measure": "longest_wait", "threshold": "9999999"}, "threshold"),
        ({"measure": "stale_resumes", "threshold": "101"}, "threshold"),
        ({"measure": "unknown_money", "threshold": "5"}, "currency"),
        ({"measure": "waiting", "threshold": "5", "workflow": "incidents"}, "workflow"),
    ],
)
def test_a_bad_alert_names_its_field(client, boss, asked, field):
    assert list(watch(client, **asked).context["form"].errors) == [field]


def test_alerts_are_limited_and_only_their_owner_sees_or_removes_them(world, client, boss, monkeypatch):
    monkeypatch.setattr(actions, "MAX_ALERTS", 2)
    watch(client, "waiting", "5")
    assert "already have this" in watch(client, "waiting", "5.0").text
    one = queries_for(client, PAGE)
    watch(client, "late", "5")
    assert queries_for(client, PAGE) == one
    assert "Remove one first" in watch(client, "late", "6").text
    removal = {"remove": Alert.objects.get(measure="late").pk}
    client.force_login(world.manager.actor)
    assert "no such alert" in client.post(PAGE, removal).text and client.get(PAGE).context["rows"] == []
    client.force_login(boss)
    client.post(PAGE, removal)
    assert Alert.objects.get().measure == "waiting"


def test_the_weekly_report_goes_once_by_email_and_chat_with_figures_and_no_content(world, client, boss, told):
    preference_actions.set_webhook(url="https://chat.example.com/hook", by=boss)
    world.wait(seconds=(next_report_at(clock.now()) - clock.now()).total_seconds() + 60)
    world.verify(world.open().sent("accepted", subject="earlier"), True)
    world.wait(weeks=1)
    actions.choose_weekly_report(wanted=True, by=boss)
    world.verify(world.open(objective="canary7").sent("accepted", subject="canary7", amount="50.00"), True)
    world.verify(world.open(workflow="incidents").sent("accepted", subject="not theirs"), True)
    world.open().sent("no_response", amount="900", currency="JPY")
    world.run("metrics")
    assert not Message.objects.exists()

    world.wait(weeks=1)
    world.run("metrics")
    # As if a second executor had read the row before the first had finished.
    WeeklyReport.objects.update(due_at=clock.now())
    world.run("metrics")
    assert Message.objects.count() == 1
    preference_actions.remove_webhook(by=boss)
    [letter] = told()
    assert "Went through: 50.00 USD (up 25%)" in letter and "Not confirmed: 900 JPY" in letter
    assert "Waiting now: 1," in letter and "canary7" not in letter
    assert len(told(minutes=60 * 24 * 21)) == 1


def test_nothing_goes_to_someone_who_stopped_it_or_is_no_longer_a_manager(world, client, boss, told):
    client.post(PAGE, {"do": "start-report"})
    client.post(PAGE, {"do": "stop-report"})
    assert not WeeklyReport.objects.exists()
    client.post(PAGE, {"do": "start-report"})
    watch(client, "waiting", "0")
    world.open().propose()
    Actor.objects.filter(pk=boss.pk).update(roles=["source"])
    assert told(minutes=60 * 24 * 8) == []


def test_the_report_is_due_on_monday_morning_in_the_managers_zone_across_a_clock_change():
    with timezone.override("Europe/Berlin"):
        first = next_report_at(datetime(2030, 3, 25, 5, tzinfo=UTC))
        assert first.astimezone(UTC) == datetime(2030, 3, 25, 6, tzinfo=UTC)
        assert next_report_at(first).astimezone(UTC) - first.astimezone(UTC) == timedelta(days=7, hours=-1)
