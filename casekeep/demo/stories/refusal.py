"""A reviewer says no, and the no still stands when another agent picks the case up."""

from datetime import timedelta

from casekeep.demo.cast import SUBSTITUTE, SUPPORT
from casekeep.demo.stage import Stage, Work
from cases.actions.decisions import refuse
from core.actions.actors import named

BEGAN = timedelta(days=1, hours=4)


def tell(stage: Stage) -> None:
    order = stage.source("shop://orders/19652", "7")
    work = Work(
        stage,
        SUPPORT,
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
    stage.wait(minutes=50)
    reason = "The customer's bank has already reversed this payment. A refund would pay them twice."
    refuse(proposal_id=refund.pk, revision=1, reason=reason, by=named("reviewer"))
    stage.wait(hours=16)
    work.hand_to(SUBSTITUTE)
    work.dispatch(refund)
    work.checkpoint(
        "refused",
        "The customer asked again. The refusal stands, so nothing was sent.",
        decisions=["Point the customer to their bank for the reversed payment."],
    )
    work.pause()
