"""The newcomer's refund. Once it is approved, the demo's agent dispatches it to the simulated payment service."""

from datetime import timedelta

from casekeep.demo.cast import SIMULATED_PAYMENTS, SUPPORT
from casekeep.demo.stage import Stage, Work

BEGAN = timedelta(minutes=4)


def tell(stage: Stage) -> None:
    order = stage.source("shop://orders/20688", "1")
    work = Work(
        stage,
        SUPPORT,
        workflow="refunds",
        reference="ticket-8907",
        conversation="Support chat about order 20688",
        objective="Refund the kettle in order 20688, which leaks.",
        subjects=["email:customer-20688@example.com"],
        outcomes=[{"key": "refund", "description": "Refund the kettle to the original card."}],
    )
    work.checkpoint("assessed", "The video shows a leak at the seam. It was delivered last week.", sources=[order])
    work.propose(
        "refund",
        action="refund",
        subject="order 20688",
        destination=SIMULATED_PAYMENTS,
        amount="59.00",
        currency="EUR",
        arguments={"item": "Steel kettle", "reason": "faulty"},
    )
    work.pause()
