"""A send that Casekeep holds back uses no retry, says why, and goes out only if the gate still allows it."""

import time
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from cases.actions import freezes
from core.db import transactions
from core.outbound import Answer
from reconciliation.actions import sending
from reconciliation.models import Connection
from tests.reconciliation.payments import Payments


@pytest.fixture
def payments(world, stub):
    world.policy(actions={"refund": {"approvals": 1, "retries": 0}})
    return Payments(world, stub).connect(brokered=True)


def throttle(world, payments, seconds):
    payments.on_send = 429, {}, {"Retry-After": str(seconds)}
    payments.after(world.open().sent(subject="order-0"))
    payments.on_send = None


def frozen_out(world, payments, case, proposal):
    attempt, freeze = case.dispatch(proposal), world.admin.post("/freezes", reason="An incident.")
    held = payments.after(attempt)
    world.admin.post(f"/freezes/{freeze['id']}/lift", reason="Over.")
    case.resume()
    return held


def test_a_freeze_costs_no_retry(world, payments):
    case = world.open()
    proposal = case.approved()
    for _ in range(2):
        held = frozen_out(world, payments, case, proposal)
        assert (held["status"], "frozen" in held["error"], "no retry" in held["next_step"]) == ("failed", True, True)
    assert (payments.after(case.dispatch(proposal))["status"], payments.count("POST")) == ("succeeded", 1)


def test_a_freeze_costs_no_retry_that_a_person_granted(world, payments):
    case, payments.on_send = world.open(), (422, {})
    proposal = case.approved()
    payments.after(case.dispatch(proposal))
    case.amend(retries=1)
    frozen_out(world, payments, case, proposal)
    payments.after(case.dispatch(proposal))
    assert (case.dispatch(proposal, 409).blockers, payments.count("POST")) == ({"retries_spent"}, 2)


def test_a_send_that_no_worker_started_costs_no_retry(world, payments):
    case = world.open()
    proposal = case.approved()
    case.dispatch(proposal)
    world.wait(seconds=61)
    assert payments.after(case.dispatch(proposal))["status"] == "succeeded"


@pytest.mark.parametrize(("headers", "seconds"), [({"Retry-After": "3600"}, 3600), ({}, 2)])
def test_a_throttled_send_costs_no_retry_and_the_next_waits(world, desk, payments, headers, seconds):
    case, payments.on_send = world.open(), (429, {}, headers)
    proposal = case.approved()
    assert "slow down" in payments.after(case.dispatch(proposal))["next_step"]
    payments.on_send = None
    second = payments.after(case.dispatch(proposal))
    if headers:
        assert payments.after(second, minutes=30)["postponed_until"]
        for page in (desk.read("reconcile", second["id"]), desk.read("case", case.id), desk.read("workbench")):
            assert "asked Casekeep to slow down" in page
        seconds -= 1800
    assert (payments.after(second, seconds=seconds)["status"], payments.count("POST")) == ("succeeded", 2)


def test_a_send_does_not_wait_beyond_its_approval(world, payments):
    throttle(world, payments, 3600)
    case = world.open()
    world.approve(proposal := case.propose(), expires_at=world.later(minutes=10))
    attempt = payments.after(case.dispatch(proposal))
    assert (attempt["status"], "until after the approval" in attempt["error"]) == ("failed", True)


def test_a_person_can_end_a_wait(world, payments):
    throttle(world, payments, 3600)
    attempt = payments.after(world.open().sent())
    assert world.resolve(attempt, "failed")["status"] == "failed"
    assert (payments.after(attempt, hours=1)["status"], payments.count("POST")) == ("failed", 1)


CHANGES = {
    "source": lambda world: world.source.post("/sources", uri="shop://orders/1", version="2"),
    "policy": lambda world: world.policy(actions={"refund": {"approvals": 2}}),
    "refusal elsewhere": lambda world: world.refuse(world.open().propose()),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_send_that_waited_is_stopped_by_what_would_stop_its_dispatch(world, payments, change):
    throttle(world, payments, 600)
    case = world.open(budget={"amount": "40.00", "currency": "USD"})
    case.checkpoint(sources=[{"uri": "shop://orders/1", "version": "1"}])
    attempt = payments.after(case.sent())
    CHANGES[change](world)
    assert (payments.after(attempt, seconds=600)["status"], payments.count("POST")) == ("failed", 1)


def test_a_send_is_not_stopped_by_its_own_share_of_the_budget(world, payments):
    attempt = world.open(budget={"amount": "40.00", "currency": "USD"}).sent()
    assert payments.after(attempt)["status"] == "succeeded"


def test_retry_after_may_be_an_asctime_date():
    date = time.asctime((datetime.now(UTC) + timedelta(hours=1)).timetuple())
    assert Answer(429, httpx.Headers({"Retry-After": date}), b"").retry_after == pytest.approx(3600, abs=300)


def test_a_send_takes_the_freeze_lock_before_its_slot(world, payments, monkeypatch):
    attempt, taken, number_of = world.open().sent(), [], transactions._lock_number
    monkeypatch.setattr(transactions, "_lock_number", lambda name: taken.append(name) or number_of(name))
    sending.send(attempt["id"], Connection.objects.get())
    assert (taken[0], payments.count("POST")) == (freezes.LOCK, 1)
