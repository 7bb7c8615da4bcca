from importlib import import_module

import pytest
from langsmith import tracing_context

from tests.client.frameworks.script import GUARD, Call, Script


class Shop:
    """A destination with no defence against duplicates. `then` runs after each commit."""

    def __init__(self):
        self.paid, self.then = [], lambda: None

        def refund(order: str, amount: str, reason: str = "Broken") -> dict:
            """Refund an order."""
            self.paid.append((order, amount))
            number = len(self.paid)
            self.then()
            return {"receipt": f"R{number}"}

        self.refund = refund


def call(id="call-1", order="order-1", amount="40.00", **more):
    return Call(id, {"order": order, "amount": amount, **more})


@pytest.fixture(autouse=True)
def untraced():
    with tracing_context(enabled=False):
        yield


@pytest.fixture
def shop():
    return Shop()


@pytest.fixture
def start(framework, casekeep, shop):
    """Starts a conversation in the case `ticket-1` that knows nothing of any earlier one, as after a crash."""
    module = import_module(f"tests.client.frameworks.{framework}_agent")

    def start(*turns, function=shop.refund, guard=None, guards=None, **options):
        script, guards = Script(*turns), guards or {"refund": GUARD | (guard or {})}
        conversation = module.Conversation(script, function, guards, client=casekeep, **options)
        conversation.model = script
        return conversation

    return start


def approve(world, *waits, **fields):
    for wait in waits:
        world.approve({"id": wait["proposal"], "revision": wait["revision"]}, **fields)
