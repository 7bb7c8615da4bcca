"""The billing workflow, in which two stories make their many payments."""

from dataclasses import dataclass

from casekeep.demo.cast import BILLING, SMALL_MODEL, SUBSTITUTE, SUPPORT
from casekeep.demo.stage import Stage, Work
from cases.actions.workflows import set_policy
from cases.models import Proposal
from cases.rules.policy import Policy
from cases.rules.vocabulary import Result
from core.actions.actors import Access, add_agent
from core.rules.types import validate

WORKFLOW = "billing"
POLICY = {
    "actions": {
        "refund": {"approvals": 1, "editable": ["method"]},
        "credit_note": {"approvals": 1},
        "waive_fee": {"approvals": 0},
    }
}
OBJECTIVES = {
    "refund": "Refund {goods} in order {order}.",
    "credit_note": "Credit a trade customer for {goods} in order {order}.",
    "waive_fee": "Waive {goods} on order {order}.",
}
AGENTS = [BILLING, SUPPORT, BILLING, SUBSTITUTE, BILLING]


@dataclass(frozen=True)
class Payment:
    action: str
    money: str
    goods: str
    # The number in the customer's address, for one who comes back.
    customer: int | None = None


def set_up() -> None:
    add_agent(name=BILLING, access=Access(provider="demo-models"), by=None)
    set_policy(name=WORKFLOW, policy=validate(Policy, POLICY), by=None)


def open_case(scenario: Stage, order: int, payment: Payment) -> Work:
    work = scenario.open_case(
        AGENTS[order % len(AGENTS)],
        workflow=WORKFLOW,
        reference=f"ticket-{order - 12000}",
        objective=OBJECTIVES[payment.action].format(goods=payment.goods, order=order),
        subjects=[f"email:customer-{payment.customer or order}@example.com"],
        outcomes=[{"key": payment.action, "description": f"Give back what was paid for {payment.goods}."}],
    )
    if work.agent.name == BILLING and order % 2:
        work.model = SMALL_MODEL
    return work


def propose(work: Work, order: int, payment: Payment, rationale: str | None = None) -> Proposal:
    amount, currency = payment.money.split()
    return work.propose(
        payment.action,
        action=payment.action,
        subject=f"order {order}",
        destination="payments",
        amount=amount,
        currency=currency,
        arguments={"for": payment.goods, "method": "original card" if payment.action == "refund" else "account"},
        rationale=rationale,
    )


def pay(work: Work, proposal: Proposal) -> None:
    attempt = work.send(proposal, Result.ACCEPTED, receipt={"status": "paid"})
    work.read_back(
        attempt, "It is in the provider's ledger.", amount=f"{attempt.amount:.2f}", currency=attempt.currency
    )
    work.close("Paid.")
