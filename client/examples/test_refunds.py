"""An agent's own tests, against a private Casekeep. Run `pytest` on this file, with the server installed."""

from decimal import Decimal

import pytest

from casekeep_client import ApprovalPending, Client, OutcomeUnknown, Refused


def agent(shop):
    """Stands for your agent. The fixture has set CASEKEEP_URL and CASEKEEP_TOKEN."""

    def refund(order, amount):
        shop.append(amount)

    with Client() as client, client.case("returns", reference="ticket-88", objective="Refund a broken lamp") as case:
        return case.guard(refund, destination="shop", subject="order", currency="USD")("order-88", Decimal("40.00"))


@pytest.fixture
def shop(casekeep):
    """The refunds that were made, once the agent has asked for one."""
    refunds = []
    with pytest.raises(ApprovalPending):
        agent(refunds)
    return refunds


def test_a_refused_refund_is_not_made(casekeep, shop):
    casekeep.refuse(reason="The lamp was not bought here.")
    with pytest.raises(Refused):
        agent(shop)
    assert shop == []


def test_a_lost_response_does_not_double_the_refund(casekeep, shop):
    casekeep.approve()
    casekeep.lose_response()
    for _ in range(2):
        with pytest.raises(OutcomeUnknown):
            agent(shop)
    assert shop == [40]


def test_only_what_was_approved_is_refunded(casekeep, shop):
    casekeep.approve(amount="25.00")
    agent(shop)
    assert shop == [25]
