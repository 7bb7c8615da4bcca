"""A reviewer says no, and the no still stands when another agent picks the case up."""

from datetime import timedelta

from casekeep.demo.cast import SUBSTITUTE
from casekeep.demo.stage import Stage
from cases.actions.decisions import refuse
from core.actions.actors import named

STARTED_AGO = timedelta(days=1, hours=4)


def run(scenario: Stage) -> None:
    order = scenario.source("shop://orders/19652", "7")
    work = scenario.open_case(
        workflow="refunds",
        reference="ticket-8790",
        conversation="Support chat about order 19652",
        objective="Refund order 19652, which the customer says never arrived.",
        subjects=["email:customer-19652@example.com"],
        outcomes=[{"key": "refund", "description": "Refund the two pendant lights."}],
    )
    work.checkpoint("assessed", "Tracking has not moved for eight days, so the parcel looks lost.", sources=[order])
    refund = work.propose(
        "refund",
        action="refund",
        subject="order 19652",
        destination="payments",
        amount="318.00",
        currency="EUR",
        arguments={"method": "original card", "reason": "lost in transit"},
    )
    work.pause()
    scenario.wait(minutes=50)
    reason = "The customer's bank has already reversed this payment. A refund would pay them twice."
    refuse(proposal_id=refund.pk, revision=1, reason=reason, by=named("reviewer"))
    scenario.wait(hours=16)
    work.hand_to(SUBSTITUTE)
    work.dispatch(refund)
    work.checkpoint(
        "refused",
        "The customer asked again. The refusal stands, so nothing was sent.",
        decisions=["Point the customer to their bank for the reversed payment."],
    )
    work.pause()
