import json
import math
from types import SimpleNamespace

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from core.web import rate_limits
from tests.casekeep.integrations.mcp import test_serving as mcp
from tests.support import callbacks
from tests.support.world import REFUND, Caller


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Nobody has been counted yet, and no allowance refills until a test moves the time."""
    clock = SimpleNamespace(now=1024.0)

    def read():
        # A real clock never stands still. On one that does, rounding can cost a burst its last request.
        clock.now += 1e-10
        return clock.now

    monkeypatch.setattr("throttled.utils.now_mono_f", read)
    rate_limits._throttle.cache_clear()
    yield clock
    rate_limits._throttle.cache_clear()


def afresh(settings, limit):
    settings.RATE_LIMIT = limit
    rate_limits._throttle.cache_clear()


@pytest.mark.parametrize("limit", [1, 7, 300, 60_000])
def test_a_minutes_worth_may_come_at_once_and_then_one_for_each_share_of_a_minute(clock, limit):
    def wait():
        return rate_limits._seconds_to_wait("calls", "agent", limit)

    assert not any(wait() for _ in range(limit))
    assert wait() == wait() == math.ceil(60 / limit)
    clock.now += 60.1 / limit
    assert wait() == 0 < wait()
    clock.now += 3600
    assert sum(wait() == 0 for _ in range(limit + 10)) == limit


def test_memory_is_bounded_and_the_caller_who_keeps_asking_is_not_the_one_forgotten(monkeypatch):
    def wait(caller):
        return rate_limits._seconds_to_wait("calls", caller, 1)

    monkeypatch.setattr(rate_limits, "MAX_CALLERS", 100)
    wait("eager")
    for stranger in range(500):
        wait(str(stranger))
        assert wait("eager") == 60
    assert (wait("401"), wait("400")) == (60, 0)


def test_a_caller_over_the_limit_is_told_when_to_return_and_stops_nobody_else(world, settings):
    case = world.open()
    worker = Caller(
        world.agent.actor, world.agent.post(f"{case.path}/tokens", expires_at=world.later(hours=1))["token"]
    )
    afresh(settings, 2)
    case.read(), case.read()
    for token in (world.agent, Caller(world.agent.actor)):
        refused = token.post(f"{case.path}/checkpoints", 429, "key", lease=case.lease, state="working")
        assert (refused["code"], refused["retry_after"], refused.response["Retry-After"]) == ("rate_limited", 30, "30")
    assert case.read(worker)["checkpoint"] is case.read(world.reviewer)["checkpoint"] is None
    afresh(settings, 0)
    world.agent.post(f"{case.path}/checkpoints", 201, "key", lease=case.lease, state="working")


def test_counting_makes_no_query(world, settings):
    case, counts = world.open(), []
    for limit in (0, 10):
        afresh(settings, limit)
        with CaptureQueriesContext(connection) as queries:
            case.read()
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_evidence_is_never_turned_away(world, settings):
    case, other = world.open(), world.open()
    attempt, by_mcp = case.sent(), other.sent(subject="order-2")
    afresh(settings, 1)
    case.read()
    world.agent.get(case.path, 429)
    assert case.report(attempt, "accepted")["status"] == "acknowledged"
    seen = {name: value for name, value in REFUND.items() if name != "destination"}
    assert world.verify(attempt, True, by=world.agent, observed=seen)["status"] == "succeeded"
    assert mcp.call(world.agent, "report_result", attempt_id=by_mcp["id"], result="no_response")["status"] == "unknown"


def test_an_mcp_call_counts_once_against_the_same_allowance(world, settings):
    case = world.open()
    afresh(settings, 3)
    assert mcp.call(world.agent, "read_case", case_id=case.id)["id"] == case.id
    assert mcp.ask(world.agent, "tools/list")["result"]
    case.read()
    for body in (mcp.message("tools/call", name="find_cases"), mcp.message("tools/call", name=[]), "[", "1"):
        refused = mcp.post(world.agent, body)
        assert (refused.status_code, refused["Retry-After"]) == (429, "20")


def test_only_signed_callbacks_spend_a_destinations_allowance(world, settings):
    for name in ("payments", "mail"):
        world.destination(name, callbacks={"scheme": "standard", "secrets": [callbacks.SECRET]})
    afresh(settings, 1)
    settings.AUTH_FAILURE_LIMIT, body = 2, callbacks.event(correlation_id="r-1")
    assert [callbacks.deliver(body, {}).code for _ in range(3)] == [401, 401, 429]
    assert [callbacks.deliver(body, to=name).code for name in ("payments", "payments", "mail")] == [200, 429, 200]


def knock(address, path="/api/v1/cases", token="ck_wrong", **headers):
    headers["Authorization"] = f"Bearer {token}"
    return Client(REMOTE_ADDR=address).generic("POST" if path == "/mcp" else "GET", path, headers=headers)


def test_failures_are_counted_by_address_and_never_lock_out_a_good_token(world, settings):
    settings.AUTH_FAILURE_LIMIT = 2
    assert [knock("192.0.2.1", path).status_code for path in ("/api/v1/cases", "/mcp", "/mcp")] == [401, 401, 429]
    refused = knock("::ffff:192.0.2.1", **{"X-Forwarded-For": "192.0.2.9"})
    assert refused["Retry-After"] == "30" and "token is not known" in json.loads(refused.content)["detail"]
    assert knock("192.0.2.1", token=world.agent.token).status_code == 200
    assert knock("192.0.2.2").status_code == 401
    assert [knock(f"2001:db8::{host}").status_code for host in (1, 2, 3)] == [401, 401, 429]


def test_behind_a_proxy_only_the_address_that_it_reports_counts(db, settings):
    settings.AUTH_FAILURE_LIMIT, settings.ALLAUTH_TRUSTED_PROXY_COUNT = 1, 1
    said = ["192.0.2.1", "192.0.2.2", "192.0.2.7, 192.0.2.1", "", "nonsense"]
    assert [knock("127.0.0.1", **{"X-Forwarded-For": each}).status_code for each in said] == [401, 401, 429, 401, 429]
