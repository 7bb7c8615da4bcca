import random
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from casekeep.dashboard.notices.models import Notice
from casekeep.dashboard.team import actions, queries
from casekeep.dashboard.team.kinds import KINDS
from casekeep.dashboard.team.models import ServiceLevel, WorkingHours
from cases.actions import absences, todos
from cases.models import Todo, Workflow
from core.db import clock
from core.errors import Forbidden, Invalid
from tests.cases.test_handoff_pages import desk_of
from tests.support.mail import staff

OFFICE = {"name": "Office", "zone": "Europe/Berlin", "weekdays": [1, 2, 3, 4, 5], "opens": time(9), "closes": time(17)}
NIGHTS = {"weekdays": [6], "opens": time(22), "closes": time(6)}
STEP = timedelta(minutes=30)


def level(world, hours_allowed=4, /, **fields):
    times = {"within": timedelta(hours=hours_allowed), "warn_before": timedelta(hours=1)}
    return actions.set_level(**{"kind": "approvals", "by": world.manager.actor, **times, **fields})


def after(since, period, zone, weekdays, opens, closes, days_off=(), name=None):
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT after_working_time(%s, %s, %s, %s::smallint[], %s, %s, %s::date[])",
            [since, period, zone, weekdays, opens, closes, list(days_off)],
        )
        return cursor.fetchone()[0]


def allowed_times():
    todos.catch_up()
    rows = Todo.objects.annotate(due=queries.due_at("approvals"))
    return {row.case.workflow_id: row.due and row.due - row.since for row in rows}


@pytest.mark.parametrize(
    ("since", "hours", "changes", "due"),
    [
        ("2027-03-05T15:00+01:00", 4, {}, "2027-03-08T11:00+01:00"),
        ("2027-03-05T13:00+01:00", 4, {}, "2027-03-05T17:00+01:00"),
        ("2027-03-06T12:00+01:00", 1, {}, "2027-03-08T10:00+01:00"),
        ("2027-03-26T15:00+01:00", 4, {}, "2027-03-29T11:00+02:00"),
        ("2027-03-26T15:00+01:00", 4, {"days_off": [date(2027, 3, 29)]}, "2027-03-30T11:00+02:00"),
        # The night on which the clocks go forward has seven hours, and that on which they go back has nine.
        ("2027-03-27T12:00+01:00", 8, NIGHTS, "2027-04-03T23:00+02:00"),
        ("2027-10-30T12:00+02:00", 9, NIGHTS, "2027-10-31T06:00+01:00"),
        ("2027-03-07T01:00+01:00", 2, NIGHTS, "2027-03-07T03:00+01:00"),
    ],
)
def test_only_working_time_counts(db, since, hours, changes, due):
    found = after(datetime.fromisoformat(since), timedelta(hours=hours), **OFFICE | changes)
    assert found == datetime.fromisoformat(due)


def test_due_times_agree_with_counting_half_hours_across_changes_of_the_clocks(db):
    draw = random.Random(15)
    for _ in range(300):
        zone = draw.choice(["Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "Asia/Kolkata"])
        near = draw.choice([(3, 14), (3, 28), (4, 4), (10, 3), (10, 31), (11, 7)])
        since = datetime(2027, *near, tzinfo=UTC) - STEP * draw.randrange(200)
        opens, closes = (time(draw.choice([0, *range(4, 24)]), draw.choice([0, 30])) for _ in range(2))
        weekdays, steps = draw.sample(range(1, 8), draw.randint(2, 7)), draw.randint(1, 60)
        days_off = [since.date() + timedelta(days=draw.randrange(6))]
        moment, left = since, steps
        while left:
            local = moment.astimezone(ZoneInfo(zone))
            day = local.date() - timedelta(days=local.time() < opens)
            is_open = opens <= local.time() < closes if opens < closes else not closes <= local.time() < opens
            left -= is_open and day.isoweekday() in weekdays and day not in days_off
            moment += STEP
        assert after(since, STEP * steps, zone, weekdays, opens, closes, days_off) == moment


def test_a_change_reaches_what_waits_and_a_workflows_own_level_comes_first(world):
    world.open().propose()
    world.open(workflow="payroll").propose(subject="order-2")
    assert allowed_times() == {"refunds": None, "payroll": None}
    general = level(world, 8)
    own = level(world, 2, workflow=Workflow.objects.get(pk="payroll"))
    assert allowed_times() == {"refunds": timedelta(hours=8), "payroll": timedelta(hours=2)}
    level(world, 30, level_id=general.pk)
    actions.remove_level(level_id=own.pk, by=world.manager.actor)
    assert set(allowed_times().values()) == {timedelta(hours=30)}


def test_the_queue_is_due_by_the_level_in_its_working_hours(world):
    world.open().propose()
    hours = actions.set_hours(**OFFICE, by=world.manager.actor)
    level(world, 12, hours=hours)
    [item] = world.reviewer.get("/inbox")["results"]
    assert datetime.fromisoformat(item["due_at"]) == after(Todo.objects.get().since, timedelta(hours=12), **OFFICE)


def test_it_warns_once_before_and_escalates_once_after(world, told):
    staff(world, "first"), staff(world, "boss", roles=["manager"])
    staff(world, "outsider", roles=["manager", "reviewer"], workflows=["other"])
    lead, cover = staff(world, "lead").actor, staff(world, "cover").actor
    saved = level(world, escalate_to=lead)
    for kind in KINDS.keys() - {"approvals"}:
        level(world, kind=kind)
    world.open().propose()
    told()
    world.wait(minutes=170)
    assert told() == {}
    world.wait(minutes=11)
    warned = told()
    assert warned.keys() == {"first", "lead", "cover"} and "about to be late" in warned["first"]
    absences.add_absence(person=lead, cover=cover, ends_at=clock.now() + timedelta(days=1), by=lead)
    world.wait(minutes=30)
    assert told().keys() == {"cover"}
    world.wait(minutes=30)
    late = told()
    assert late.keys() == {"boss", "lead", "cover"} and "service level was missed" in late["boss"]
    level(world, 3, level_id=saved.pk, escalate_to=lead)
    world.wait(hours=1)
    assert told() == {}


def test_thousands_of_late_items_make_one_short_message_and_the_next_waits(world, told):
    staff(world, "boss", roles=["manager"]), world.add_person("reviewer")
    level(world)
    world.open().propose()
    todos.catch_up()
    values = Todo.objects.values().get() | {"since": clock.now() - timedelta(days=1)}
    del values["id"]
    Todo.objects.bulk_create(Todo(**values) for _ in range(2000))
    letter = told()["boss"]
    assert "And 1,950 more" in letter and len(letter.splitlines()) < 60
    Todo.objects.create(**values)
    assert told() == {}
    assert Notice.objects.count() == 2000


def test_a_warning_that_would_fall_between_two_messages_goes_with_the_first(world, told):
    staff(world, "first")
    level(world, warn_before=timedelta(minutes=5))
    for number in range(2):
        world.open().propose(subject=f"order-{number}")
        told()
        world.wait(minutes=8)
    world.wait(minutes=220)
    assert told()["first"].count("about to be late") == 2


def test_a_manager_sets_only_what_bears_on_their_own_workflows(world):
    world.open(resume=False)
    limited, refunds = world.add_person(roles=["manager"], workflows=["refunds"]).actor, Workflow.objects.get()
    hours = actions.set_hours(**OFFICE, by=limited)
    general = level(world, hours=hours)
    level(world, workflow=refunds, by=limited)
    for refused in (
        lambda: level(world, kind="conflicts", by=limited),
        lambda: level(world, kind="conflicts", by=world.reviewer.actor),
        lambda: level(world, kind="conflicts", workflow=refunds, level_id=general.pk, by=limited),
        lambda: actions.remove_level(level_id=general.pk, by=limited),
        lambda: actions.set_hours(**OFFICE, hours_id=hours.pk, by=limited),
    ):
        with pytest.raises(Forbidden):
            refused()


def test_a_manager_of_some_workflows_is_not_offered_a_level_for_every_workflow(world):
    world.open(resume=False)
    desk = desk_of(world.add_person(roles=["manager"], workflows=["refunds"]))
    assert "Every workflow" not in desk.read("add-service-level")
    assert "in refunds: due within 4 hours" in desk.do("add-service-level", workflow="refunds").text


@pytest.mark.parametrize("fault", [{"zone": "CET"}, {"zone": "Mars/Base"}, {"weekdays": []}, {"closes": time(9, 5)}])
def test_hours_that_cannot_be_counted_in_are_refused(world, fault):
    with pytest.raises(Invalid) as refusal:
        actions.set_hours(**OFFICE | fault, by=world.manager.actor)
    assert refusal.value.errors.keys() == fault.keys()


def test_levels_and_hours_are_set_on_pages_that_explain_mistakes(world):
    desk = desk_of(world.manager)
    typed = {"name": "Office", "zone": "Europe/Berlin", "weekdays": [1, 2]}
    assert "“soon” is not a date" in desk.do("add-working-hours", **typed, days_off="soon").text
    assert "Mon, Tue, 09:00 to 17:00" in desk.do("add-working-hours", **typed, days_off="2030-12-25").text
    hours = WorkingHours.objects.get()
    assert "2030-12-25" in desk.read("working-hours", hours.pk)
    assert "no longer than the time allowed" in desk.do("add-service-level", warn_before_count=5).text
    assert "due within 4 hours" in desk.do("add-service-level", hours=hours.pk).text
    assert "already has a service level" in desk.do("add-service-level").text
    assert "Give it other hours first" in desk.do("remove-working-hours", hours.pk).text

    id = ServiceLevel.objects.get().pk
    opened = desk.open("service-level", id)
    assert "due within 6 hours" in desk.do("service-level", id, within_count=6).text
    stale = desk.send(opened, within_count=2).text
    assert "changed after you opened it" in stale and "6 hours" in stale
    assert "No service level is set" in desk.do("remove-service-level", id).text
    assert "hours are removed" in desk.do("remove-working-hours", hours.pk).text


def test_the_teams_pages_take_as_many_queries_however_much_they_show(world):
    desk, to, counts = desk_of(world.manager), world.reviewer.actor, []
    for kinds in (["approvals"], ["conflicts", "blocked", "unknown"]):
        for kind in kinds:
            person, hours = (
                world.add_person().actor,
                actions.set_hours(**OFFICE | {"name": kind}, by=world.manager.actor),
            )
            world.open(resume=False)
            absences.add_absence(person=person, cover=to, ends_at=clock.now() + timedelta(days=1), by=person)
            level(world, kind=kind, hours=hours, escalate_to=person)
        desk.read("team")
        with CaptureQueriesContext(connection) as made:
            for route in ("team", "add-absence", "add-service-level", "reassign"):
                desk.read(route, to=to.pk)
        counts.append(len(made))
    assert counts[0] == counts[1]
