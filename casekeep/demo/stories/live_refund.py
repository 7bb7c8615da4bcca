"""The newcomer's refund. Once it is approved, the demo's agent dispatches it to the simulated payment service."""

from datetime import timedelta

from casekeep.demo.cast import SIMULATED_PAYMENTS
from casekeep.demo.stage import Stage

STARTED_AGO = timedelta(minutes=4)


def run(scenario: Stage) -> None:
    order = scenario.source("shop://orders/20688", "1")
    policy = scenario.source("wiki://support/returns-policy", "12")
    work = scenario.open_case(
        workflow="refunds",
        reference="ticket-8907",
        conversation="Support chat about order 20688",
        objective="Refund the kettle in order 20688, which leaks.",
        subjects=["email:customer-20688@example.com"],
        outcomes=[{"key": "refund", "description": "Refund the kettle to the original card."}],
    )
    work.talk(
        "The kettle that I got last week leaks all over the counter.",
        "I am sorry about that. Could you send a photo or a short video of the leak?",
        "Here is a video. It drips from the seam under the handle. I would like my money back, not another one.",
        "Thank you. I have asked a colleague to approve a refund of 59.00 EUR to your card.",
    )
    work.checkpoint(
        "assessed",
        "The video shows a leak at the seam. It was delivered last week.",
        sources=[order, policy],
        findings=[
            {"key": "amount paid", "text": "The kettle cost 59.00 EUR, paid by card.", "sources": [order["uri"]]},
            {
                "key": "cover",
                "text": "A fault reported within 14 days is refunded in full.",
                "sources": [policy["uri"]],
            },
        ],
    )
    work.propose(
        "refund",
        action="refund",
        subject="order 20688",
        destination=SIMULATED_PAYMENTS,
        amount="59.00",
        currency="EUR",
        arguments={"item": "Steel kettle", "reason": "faulty"},
        rationale="The fault was reported on day 6 of 14, and the customer does not want a replacement.",
    )
    work.pause()
