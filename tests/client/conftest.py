import pytest

from casekeep_client import Client


@pytest.fixture
def casekeep(world, live_server):
    with Client(live_server.url, world.agent.token, retry_for=0) as client:
        yield client


class Shop:
    """A destination that keeps every call, and has no defence against duplicates."""

    def __init__(self):
        self.calls, self.then = [], None

    def refund(self, order, amount, note="Broken", *, idempotency_key=None):
        self.calls.append({"subject": order, "amount": amount, "note": note, "key": idempotency_key})
        return self.then() if self.then else {"id": len(self.calls)}

    def find(self, effect):
        return next((call for call in self.calls if call["key"] == effect.idempotency_key), None)

    def guarded(self, case, **options):
        return case.guard(self.refund, destination="shop", subject="order", currency="USD", **options)


@pytest.fixture
def shop():
    return Shop()


@pytest.fixture
def unreviewed(world):
    """Refunds need no approval."""
    world.policy(actions={"refund": {"approvals": 0}, "look_up": {"kind": "read"}})


def opened(client, reference="ticket-1", **opening):
    return client.case("refunds", reference=reference, objective="Refund a broken lamp.", **opening)
