"""Casekeep's own send may begin while a guard is on its way to dispatch."""

import pytest

from casekeep_client import effect_runner, feed
from tests.client.conftest import STEP_BY_STEP, opened
from tests.reconciliation.payments import Payments, run_job


@pytest.mark.parametrize("moment", ["_advance", "_dispatch"])
def test_a_guard_that_loses_the_race_waits_for_the_receipt(
    casekeep, world, stub, shop, unreviewed, monkeypatch, moment
):
    payments = Payments(world, stub, "shop").connect(brokered=True)
    step = getattr(effect_runner._EffectRunner, moment)

    def beaten(runner, *args):
        proposal = yield from runner._propose((yield from runner.session.outcome(runner.key)))
        yield from runner.sender.request_permission(proposal.id)
        return (yield from step(runner, *args))

    def while_the_worker_sends(*args, **kwargs):
        run_job()
        return wait_while(*args, **kwargs)

    wait_while = feed.wait_while
    monkeypatch.setattr(effect_runner._EffectRunner, moment, beaten)
    monkeypatch.setattr(feed, "wait_while", while_the_worker_sends)
    with opened(casekeep) as case:
        result = shop.guarded(case, **STEP_BY_STEP)("order-1", 40)
    assert (result.called, shop.calls, len(payments.records)) == (False, [], 1)
