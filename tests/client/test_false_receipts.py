"""Nothing is acknowledged whose body never ran, or whose result says that it failed."""

import asyncio
from concurrent.futures import Future
from contextlib import contextmanager
from functools import wraps
from subprocess import CompletedProcess
from types import SimpleNamespace
from typing import NamedTuple

import httpx
import pytest
from mcp.types import CallToolResult

from casekeep_client import Failed, OutcomeUnknown
from tests.client.conftest import lose_request, opened, raised

pytestmark = pytest.mark.usefixtures("unreviewed")


def logged(function):
    return wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))


def bare(function):
    def wrapper(*args, **kwargs):
        print("Calling.")
        return function(*args, **kwargs)

    return wrapper


def streamed(order):
    yield order


async def awaited(order):
    return order


async def streamed_later(order):
    yield order


def guard(case, function, key, **options):
    guarded = case.guard(function, action="refund", outcome=str(key), destination="shop", subject="order", **options)
    return lambda: guarded(order=f"order-{key}")


def returning(value):
    return lambda order: value


def statuses(record):
    return [outcome.attempt.status for outcome in record.outcomes.values()]


def test_a_body_that_never_began_is_not_sent(casekeep):
    functions = [
        *map(logged, (streamed, awaited, streamed_later)),
        bare(logged(streamed)),
        contextmanager(streamed),
        lambda order: awaited(order),
    ]

    async def under_asyncio():
        async with opened(casekeep.aio) as case:
            with pytest.raises(TypeError, match="A generator"):
                await guard(case, logged(streamed_later), "async")()
            return await guard(case, logged(awaited), "awaited")()

    with opened(casekeep) as case:
        for key, function in enumerate(functions):
            raised(TypeError, guard(case, function, key))
        assert asyncio.run(under_asyncio()).value == "order-awaited"
        *unsent, _ = case.read().outcomes.values()
    assert [(each.attempt.status, each.attempt.raw["receipts"][0]["result"]) for each in unsent] == [
        ("failed", "not_sent")
    ] * 7


def test_lazy_work_that_may_follow_an_effect_is_unknown(casekeep, shop):
    def pays_then_streams(order):
        shop.refund(order, 40)
        return streamed(order)

    functions = [pays_then_streams, lambda order: (shop.refund(each, 1) for each in order), lambda order: Future()]
    with opened(casekeep) as case:
        for key, function in enumerate(functions):
            assert isinstance(raised(OutcomeUnknown, guard(case, function, key)).__cause__, TypeError)
        assert statuses(case.read()) == ["unknown"] * 3


class Refund(NamedTuple):
    id: int
    status: str


FAILURES = [
    {"status": "failed"},
    '{"ok": false}',
    CallToolResult(content=[], isError=True),
    httpx.Response(200, json={"error": "No such card."}),
    SimpleNamespace(status="FAILED"),
    Refund(1, "declined"),
    CompletedProcess(["refund"], returncode=1),
    {"log": "x" * 300_000, "success": False},
    ValueError("No such card."),
]
SUCCESSES = [{"status": "pending", "error": None}, SimpleNamespace(status="paid"), CallToolResult(content=[]), None]


def test_a_result_that_says_it_failed_is_unknown(casekeep):
    with opened(casekeep) as case:
        for key, value in enumerate(FAILURES):
            raised(OutcomeUnknown, guard(case, returning(value), key))
        for key, value in enumerate(SUCCESSES):
            guard(case, returning(value), f"good-{key}")()
        assert statuses(case.read()) == ["unknown"] * len(FAILURES) + ["acknowledged"] * len(SUCCESSES)

        # A hidden text that is masked in the receipt does not hide the failure.
        raised(OutcomeUnknown, guard(case, lambda order, password="failed": {"status": "failed"}, "masked"))
        job = SimpleNamespace(status="failed")
        assert case.guard(lambda job_id: job, action="look_up", destination="shop", subject="job_id")(7).value is job


def test_a_declared_rejection_allows_another_attempt(casekeep, shop):
    with opened(casekeep) as case:
        refund = shop.guarded(case, rejects=[KeyError, lambda result: result["status"] == "declined"])
        shop.then = lambda: {"status": "declined"}
        assert "declined" in str(raised(Failed, refund, "order-1", 40))
        shop.then = lambda: {"error": "Try later."}
        raised(OutcomeUnknown, refund, "order-1", 40)
    assert len(shop.calls) == 2


def test_a_failure_that_could_not_be_reported_is_no_result(network, shop):
    shop.then = lambda: {"status": "failed"}
    network.on("/report", lose_request, times=2)
    with opened(network.client) as case:
        assert raised(OutcomeUnknown, shop.guarded(case), "order-1", 40).attempt_status == "unreported"
        assert raised(OutcomeUnknown, shop.guarded(case), "order-1", 40).attempt_status == "unknown"
