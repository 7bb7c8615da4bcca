"""One step of a job neither stops nor delays another."""

import threading

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from core import jobs
from core.models import Heartbeat
from core.step_pool import StepPool


def nothing_due(now):
    return 0


@pytest.fixture
def put_first(monkeypatch):
    def put(step):
        job = jobs.registered()["propagation"]
        monkeypatch.setitem(jobs.registered(), job.name, jobs.Job(job.name, job.every, [step, *job.local_steps]))

    return put


def erasure(world):
    world.open(subjects=["email:pat@example.com"])
    return world.request("erasure", "email:pat@example.com")


def test_later_steps_run_after_one_raises_and_the_status_page_says_so(world, client, put_first):
    broken = [ZeroDivisionError("private words")]

    def divide():
        if broken:
            raise broken[0]
        return 0

    put_first(jobs.Step(divide, lambda now: divide()))
    request = erasure(world)
    with pytest.raises(CommandError, match=r"divide \(ZeroDivisionError\)"):
        call_command("run_job", "propagation")
    assert world.privacy.get(request)["status"] == "done"
    assert Heartbeat.objects.filter(job="propagation").exists()

    client.force_login(world.admin.actor)
    page = client.get("/status/").text
    assert "A step of the propagation job ends in an error" in page
    assert "ZeroDivisionError" in page
    assert "private words" not in page
    broken.clear()
    world.run("propagation")
    page = client.get("/status/").text
    assert "ends in an error" not in page
    assert "Has run since" in page


@pytest.mark.django_db(transaction=True)
def test_a_call_that_hangs_delays_no_erasure_and_takes_only_its_own_threads(world, put_first):
    answered, calls, pool = threading.Event(), [], StepPool(2)

    def call_out():
        calls.append(answered.wait(120))
        connection.close()
        return 0

    put_first(jobs.Step(call_out, nothing_due, pool=pool))
    request = erasure(world)
    try:
        for _ in range(4):
            jobs.registered()["propagation"].run_time_slice()
        assert (world.privacy.get(request)["status"], calls) == ("done", [])
    finally:
        answered.set()
        pool.close()
    assert calls == [True, True]


def test_every_step_that_calls_out_has_threads_of_its_own():
    apart = {step.name.split(".")[-2] for job in jobs.registered().values() for step in job.steps if step.pool}
    assert apart >= {"connector_tasks", "sources", "mailing", "outbox"}
