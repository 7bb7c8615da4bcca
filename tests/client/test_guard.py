import asyncio
from decimal import Decimal

import pytest

from casekeep_client import ApprovalPending, DifferentEffect, OutcomeUnknown
from tests.client.conftest import opened


def test_a_guarded_function_runs_once_and_as_approved(casekeep, world, shop):
    with opened(casekeep) as case, pytest.raises(ApprovalPending) as pending:
        shop.guarded(case)("order-1", Decimal(40))
    assert not shop.calls
    world.approve(pending.value.proposal.raw, amount="25.50")
    with opened(casekeep) as case:
        first = shop.guarded(case, readback=shop.find)("order-1", Decimal(40))
        case.close("Refunded.")
    with opened(casekeep) as case:
        again = shop.guarded(case)(amount=40.0, order="order-1")
        with pytest.raises(DifferentEffect):
            shop.guarded(case)("order-1", 41)
    assert [call["amount"] for call in shop.calls] == [Decimal("25.50")]
    assert (first.receipt, first.verified, again.receipt, again.called) == ({"id": 1}, True, {"id": 1}, False)


def test_async(casekeep, world, shop, unreviewed):
    async def main():
        async with opened(casekeep.aio) as case:
            shop.then = lambda: 1 / 0
            with pytest.raises(OutcomeUnknown):
                await shop.guarded(case)("order-1", 4)
            return await case.finish("refund", print, readback=shop.find)

    assert asyncio.run(main()).verified
