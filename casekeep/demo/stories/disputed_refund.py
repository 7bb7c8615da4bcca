"""A refund that the provider accepted, and then showed with another amount. A person must resolve it."""

from datetime import timedelta

from casekeep.demo.stage import Stage
from cases.rules.vocabulary import Result

STARTED_AGO = timedelta(hours=7)


def run(scenario: Stage) -> None:
    order = scenario.source("shop://orders/20552", "3")
    work = scenario.open_case(
        workflow="refunds",
        reference="ticket-8872",
        conversation="Support chat about order 20552",
        objective="Refund the returned rug in order 20552.",
        subjects=["email:customer-20552@example.com"],
        outcomes=[{"key": "refund", "description": "Refund the rug to the original card."}],
    )
    work.checkpoint("assessed", "The warehouse has the rug back, unused.", sources=[order])
    fields = {"action": "refund", "subject": "order 20552", "currency": "EUR"}
    refund = work.propose("refund", destination="payments", amount="86.00", **fields)
    scenario.wait(minutes=9)
    scenario.approve(refund)
    attempt = work.send(refund, Result.ACCEPTED, receipt={"refund": "RF-90476"}, correlation_id="RF-90476")
    work.read_back(attempt, "Read refund RF-90476 back from the provider.", amount="68.00", **fields)
    work.checkpoint("awaiting_reconciliation", "The provider shows 68.00 EUR, but 86.00 EUR was approved and sent.")
    work.pause()
