"""One table of expectations, through the gateway, each adapter and the TypeScript client."""

from decimal import Decimal

import pytest

from casekeep_client import Client
from casekeep_client.testing import Reviewers
from tests.scenario.destination import running_shop
from tests.scenario.driver import Task
from tests.scenario.runner import DRIVERS, running_driver
from tests.scenario.table import KILLED_AND_ASKED_AGAIN, TABLE, Approve, Confirm, Refuse, Run

KILLS = 10


class Scenario:
    def __init__(self, runner, shop, reviewers, environment, folder):
        self.runner, self.shop, self.reviewers = runner, shop, reviewers
        self.environment, self.folder = environment, folder

    def play(self, steps, order):
        for step in steps:
            match step:
                case Run():
                    self.run(step, order)
                case Approve():
                    approved = self.reviewers.approve("refund", order, amount=step.amount)
                    assert approved.effect.amount == Decimal(step.amount or step.sees)
                case Refuse():
                    self.reviewers.refuse("refund", order, reason=step.reason)
                case Confirm():
                    assert self.reviewers.confirm("refund", order).status == "succeeded"

    def run(self, step, order):
        reference = f"{order}-{step.conversation}"
        (self.folder / reference).mkdir(exist_ok=True)
        task = Task(
            workflow="returns",
            reference=reference,
            folder=str(self.folder / reference),
            call_id=f"call-{reference}",
            arguments={"order": order, "amount": step.asks},
            shop_url=self.shop.url,
        )
        self.shop.after_commit = self.runner.kill if step.ends == "killed" else None
        report = self.runner.run(task, self.environment)
        assert self.shop.refunds(order) == [*map(Decimal, step.ledger)], (step, report)
        assert (report.status if report else "killed") == step.ends, (step, report)
        assert not step.heard or step.heard in report.heard, (step, report)


@pytest.fixture(scope="module", params=DRIVERS)
def runner(request, tmp_path_factory):
    with running_driver(request.param, tmp_path_factory.mktemp(request.param)) as runner:
        yield runner


@pytest.fixture
def scenario(runner, world, live_server, tmp_path):
    environment = {"CASEKEEP_URL": live_server.url, "CASEKEEP_TOKEN": world.agent.token}
    with running_shop(tmp_path / "ledger") as shop, Client(live_server.url, world.reviewer.token) as reviewer:
        yield Scenario(runner, shop, Reviewers([reviewer]), environment, tmp_path)


@pytest.mark.parametrize("row", TABLE)
def test_the_table(scenario, row):
    scenario.play(TABLE[row], "order-1")


@pytest.mark.long
def test_ten_kills_leave_no_duplicate_in_the_shops_own_ledger(scenario):
    orders = [f"order-{number}" for number in range(KILLS)]
    for order in orders:
        scenario.play(KILLED_AND_ASKED_AGAIN, order)
    assert [entry["reference"] for entry in scenario.shop.ledger.entries()] == orders
