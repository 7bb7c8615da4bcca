"""A refund whose response was lost. A substitute asks to send it again, and is told to reconcile."""

from datetime import timedelta

from casekeep.demo.cast import SUBSTITUTE
from casekeep.demo.stage import Stage
from cases.rules.vocabulary import Result

STARTED_AGO = timedelta(hours=3)


def run(scenario: Stage) -> None:
    order = scenario.source("shop://orders/20417", "4")
    policy = scenario.source("wiki://support/returns-policy", "12", max_age="P30D")
    work = scenario.open_case(
        workflow="refunds",
        reference="ticket-8841",
        conversation="Support chat about order 20417",
        objective="Refund the floor lamp in order 20417, which arrived with a cracked base.",
        target=order["uri"],
        subjects=["email:customer-20417@example.com"],
        budget={"amount": "200.00", "currency": "EUR"},
        deadline=scenario.later(days=1, hours=3),
        outcomes=[
            {"key": "eligibility", "description": "Check that the damage is covered."},
            {"key": "refund", "description": "Refund the lamp to the original card.", "after": ["eligibility"]},
            {
                "key": "confirmation",
                "description": "Tell the customer that the money is on its way.",
                "after": ["refund"],
            },
        ],
    )
    work.checkpoint(
        "assessed",
        "The photos show a cracked base. The damage was reported two days after delivery, so it is covered.",
        sources=[order, policy],
        findings=[
            {"key": "amount paid", "text": "The lamp cost 149.00 EUR, paid by card.", "sources": [order["uri"]]},
            {"key": "cover", "text": "Damage reported within 14 days is refunded in full.", "sources": [policy["uri"]]},
        ],
        usage={"model": "demo-large", "input_tokens": 18400, "output_tokens": 920, "cost": "0.07"},
    )
    work.complete("eligibility", "Covered: damaged in transit, and reported in time.")
    refund = work.propose(
        "refund",
        action="refund",
        subject="order 20417",
        destination="payments",
        amount="149.00",
        currency="EUR",
        arguments={"item": "Arc floor lamp", "method": "original card", "reason": "damaged in transit"},
    )
    work.pause()
    scenario.wait(minutes=22)
    scenario.approve(refund)
    scenario.wait(minutes=1)
    work.send(refund, Result.NO_RESPONSE, error="The connection was reset 30 seconds after the request was sent.")

    scenario.wait(minutes=12)
    work.hand_to(SUBSTITUTE)
    work.dispatch(refund)
    work.checkpoint(
        "awaiting_reconciliation",
        "The refund was sent once, and no answer came back. It may have gone through, so it was not sent again.",
        open_questions=["Does the payment provider show a refund of 149.00 EUR for order 20417?"],
        decisions=["Tell the customer nothing until the refund is confirmed."],
        usage={"model": "demo-small", "input_tokens": 2100, "output_tokens": 160, "cost": "0.01"},
    )
    work.pause()
