"""A case that went as it should: approved, sent once, read back and closed."""

from datetime import timedelta

from casekeep.demo.stage import Stage
from cases.actions.evidence import observe
from cases.rules.vocabulary import Result

STARTED_AGO = timedelta(days=6)


def run(scenario: Stage) -> None:
    order = scenario.source("shop://orders/20417", "2")
    work = scenario.open_case(
        workflow="refunds",
        reference="ticket-8655",
        conversation="Support chat about order 20417",
        objective="Refund the express delivery fee on order 20417, which missed its promised day.",
        subjects=["email:customer-20417@example.com"],
        outcomes=[{"key": "refund", "description": "Refund the delivery fee."}],
    )
    work.checkpoint("assessed", "The carrier has moved the delivery back by three days.", sources=[order])
    subject = "order 20417, delivery fee"
    refund = work.propose(
        "refund", action="refund", subject=subject, destination="payments", amount="12.50", currency="EUR"
    )
    scenario.wait(minutes=3)
    scenario.approve(refund)
    attempt = work.send(refund, Result.ACCEPTED, receipt={"refund": "RF-90311"}, correlation_id="RF-90311")
    work.read_back(attempt, "Read refund RF-90311 back from the provider.", subject=subject, amount="12.50")
    scenario.wait(days=2)
    observe(attempt_id=attempt.pk, text="The customer says that the money has arrived.", by=work.agent)
    work.close("Refunded, and the customer has the money.")
