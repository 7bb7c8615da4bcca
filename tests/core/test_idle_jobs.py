"""What a worker's jobs cost while they wait, and that they miss nothing for it."""

from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from cases.models import Attempt, Todo
from core import jobs
from core.models import Heartbeat
from core.models.jobs import StepFailure
from core.step_pool import StepPool


@pytest.fixture
def offered(monkeypatch):
    """The names of the steps that were given a thread. None is started."""
    names = []
    monkeypatch.setattr(StepPool, "offer", lambda pool, work: names.append(work.args[0].name))
    return names


def tick(name):
    """Run a job as a worker does, and return the number of statements."""
    with CaptureQueriesContext(connection) as queries:
        jobs.registered()[name].run_time_slice()
    return len(queries)


def only_step(monkeypatch, step):
    monkeypatch.setitem(jobs.registered(), "inbox", jobs.Job("inbox", timedelta(seconds=10), [step]))


def test_an_idle_minute_makes_few_statements(world, offered, monkeypatch):
    world.open().propose()
    world.run(*jobs.registered())
    monkeypatch.setattr(jobs.time, "monotonic", lambda: 10.0**9)
    for name in jobs.registered():
        tick(name)
    offered.clear()
    cost = {name: tick(name) for name in jobs.registered()}
    assert (cost["reconciliation"], cost["inbox"]) == (2, 2)
    assert not [name for name in offered if name.startswith(("reconciliation", "core"))]
    assert sum(cost[name] * (timedelta(minutes=1) / job.every) for name, job in jobs.registered().items()) <= 220, cost


def test_a_tick_finds_what_only_time_has_made_due(world, offered):
    world.open().sent()
    tick("reconciliation")
    assert Attempt.objects.get().status == "in_flight"
    world.wait(minutes=2)
    tick("reconciliation")
    assert Attempt.objects.get().status == "unknown"
    assert Heartbeat.objects.get(job="reconciliation").late_backlog >= 1


def test_a_tick_finds_what_the_journal_has_made_due(world):
    world.open().propose()
    tick("inbox")
    assert Todo.objects.exists()


def test_a_gap_in_the_middle_of_a_batch_is_recorded(world, monkeypatch):
    pauses = [0, 3600]
    only_step(monkeypatch, jobs.Step(lambda: world.wait(seconds=pauses.pop(0)) or 0, lambda now: 0))
    tick("inbox")
    tick("inbox")
    beat = Heartbeat.objects.get()
    assert beat.late_by > timedelta(minutes=59)
    assert beat.ran_at >= beat.late_at


def test_a_step_that_failed_runs_again_though_its_rows_have_gone(world, monkeypatch):
    runs = []
    step = jobs.Step(lambda: runs.append(1) or 0, lambda now: 0, rows=lambda now: Todo.objects.all())
    only_step(monkeypatch, step)
    StepFailure.objects.create(job="inbox", step=step.name, error="OSError", failed_at=timezone.now())
    tick("inbox")
    tick("inbox")
    assert (runs, StepFailure.objects.get().recovered) == ([1], True)


def test_a_step_with_a_gap_runs_at_once_and_then_after_each_gap(world, monkeypatch):
    runs = []
    only_step(monkeypatch, jobs.Step(lambda: runs.append(at) or 0, lambda now: 0, min_gap=timedelta(seconds=30)))
    for at in (0, 10, 29, 30, 40, 61):
        monkeypatch.setattr(jobs.time, "monotonic", lambda at=at: at)
        tick("inbox")
    assert runs == [0, 30, 61]


def test_expired_sign_ins_are_purged(world):
    expired, live = Client(), Client()
    for browser in (expired, live):
        browser.force_login(world.reviewer.actor)
    Session.objects.filter(pk=expired.session.session_key).update(expire_date=timezone.now() - timedelta(days=1))
    tick("expiry")
    assert [each.pk for each in Session.objects.all()] == [live.session.session_key]
