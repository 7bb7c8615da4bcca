from decimal import Decimal
from uuid import uuid4

import pytest

from cases.rules.effects import Effect
from core import jobs
from reconciliation.connectors.base import Order


@pytest.fixture
def order():
    def make(action, subject, amount=None, currency="", environment="test", **arguments):
        amount = None if amount is None else Decimal(amount)
        fields = {"action": action, "subject": subject, "amount": amount, "currency": currency}
        return Order(Effect(destination="there", environment=environment, arguments=arguments, **fields), str(uuid4()))

    return make


@pytest.fixture
def reconcile(world):
    """Let time pass, run the job, and say how the attempt stands."""

    def run(attempt, seconds=0):
        world.wait(seconds=seconds)
        jobs.registered()["reconciliation"].drain()
        return world.reviewer.get(f"/attempts/{attempt['id']}")

    return run
