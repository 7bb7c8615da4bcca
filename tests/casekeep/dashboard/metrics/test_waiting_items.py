"""Now's figures come from kept items, and always say what the inbox's own queries would."""

from collections import Counter
from datetime import timedelta

import pytest

from casekeep.dashboard.metrics.models import WaitingItem
from casekeep.dashboard.metrics.now.queries import Now
from casekeep.dashboard.metrics.totals import keeping
from casekeep.dashboard.team.models import ServiceLevel, WorkingHours
from cases.models import Destination, Escalation
from core.db import clock
from tests.casekeep.dashboard.team.test_service_levels import OFFICE, level


def figures(manager):
    """How many wait and how many are late, by kind, once Now has been checked against the list of all that waits."""
    now = Now(manager.actor)
    listed = now.items(order="age").entries(limit=100)
    waiting = Counter(each.kind for each in listed)
    late = Counter(each.kind for each in listed if each.due and each.due <= now.at)
    for kind in {*waiting, *(each.kind for each in now.backlog.groups)}:
        assert now.backlog.counts(kind).items() >= {("waiting", waiting[kind]), ("late", late[kind])}
    assert sum(each.amount or 0 for each in now.backlog.groups) == sum(each.amount or 0 for each in listed)
    assert [each.since for each in now.backlog.oldest] == [each.since for each in listed[:5]]
    return {kind: (count, late[kind]) for kind, count in waiting.items()}


@pytest.fixture(autouse=True)
def reviewer(world):
    """Without one, a proposal would wait for an administrator."""
    return world.reviewer


@pytest.fixture
def look(world):
    def look():
        """The figures, which are the same before the job has counted the last change and after."""
        before = figures(world.manager)
        world.run("totals")
        assert figures(world.manager) == before
        return before

    return look


def test_changes_with_no_event_are_noticed(world, look):
    case = world.open()
    proposal = case.propose()
    assert look() == {}
    world.run("inbox")
    assert look() == {"approval": (1, 0)} and WaitingItem.objects.count() == 1
    world.approve(proposal)
    look()
    world.run("inbox")
    assert look() == {}

    world.wait(days=4)
    world.run("escalation")
    assert look() == {"escalation": (1, 0)}
    Escalation.objects.update(ended_at=clock.now())
    assert look() == {}


def test_items_begin_to_wait_as_time_passes(world, look):
    world.open().sent(subject="silent")
    world.open().sent("accepted", subject="accepted")
    world.open().checkpoint(next_review_at=world.later(hours=2))
    assert look() == {}
    world.wait(minutes=2)
    assert look().keys() == {"unknown_effect"}
    world.wait(minutes=59)
    assert look().keys() == {"unknown_effect", "unverified_effect"}
    world.wait(hours=1)
    assert look().keys() == {"unknown_effect", "unverified_effect", "review"}


def test_an_attempt_that_a_connector_looks_for_waits_only_once_it_is_overdue(world, look):
    world.open().sent("no_response")
    assert look() == {"unknown_effect": (1, 0)}
    Destination.objects.update(reads_back=True)
    assert look() == {}
    world.wait(seconds=Destination.objects.get().overdue_seconds + 3600)
    assert look() == {"unknown_effect": (1, 0)}


def test_service_levels_and_their_hours_decide_what_is_late(world, look):
    world.open().propose()
    world.run("inbox")
    world.wait(days=7)
    assert look()["approval"] == (1, 0)
    level(world, 30, hours=WorkingHours.objects.create(**OFFICE))
    assert look()["approval"] == (1, 1)
    WorkingHours.objects.update(weekdays=[1])
    assert look()["approval"] == (1, 0)
    ServiceLevel.objects.update(within=timedelta(hours=2), warn_after=timedelta(hours=1))
    assert look()["approval"] == (1, 1)
    ServiceLevel.objects.all().delete()
    assert look()["approval"] == (1, 0)


def test_each_manager_counts_their_own_however_far_behind_the_job_is(world, monkeypatch):
    narrow = [
        world.add_person(roles=["manager"], **each) for each in ({"workflows": ["other"]}, {"purposes": ["audit"]})
    ]
    for workflow, purposes in ("refunds", []), ("other", ["support"]), ("other", ["audit"]):
        world.open(workflow=workflow, purposes=purposes).propose(subject=f"{workflow} {purposes}")
    world.run("inbox")

    def counts():
        return [figures(each)["approval"][0] for each in (world.manager, *narrow)]

    assert counts() == [3, 2, 2]
    world.run("totals")
    assert counts() == [3, 2, 2]
    for number in range(2):
        world.open().propose(subject=f"order-{number}")
    world.run("inbox")
    monkeypatch.setattr(keeping, "BATCH", 1)
    assert counts() == [5, 2, 4]


def test_a_setting_that_touches_every_item_leaves_the_metrics_up_to_date(world, monkeypatch):
    for number in range(3):
        world.open().propose(subject=f"order-{number}")
    world.run("inbox")
    world.wait(days=2)
    world.run("totals")
    monkeypatch.setattr(keeping, "BATCH", 2)

    level(world, 30)

    assert keeping.catch_up(clock.now())
    assert keeping.items_behind(clock.now()) is None and figures(world.manager) == {"approval": (3, 3)}
    world.run("totals")
    assert keeping.items_behind(clock.now()) == [] and figures(world.manager) == {"approval": (3, 3)}
