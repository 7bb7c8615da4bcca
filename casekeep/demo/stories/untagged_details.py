"""An agent tags a case with an account number alone, and the customer gives contact and bank details."""

from datetime import timedelta

from casekeep.demo.stage import Stage

STARTED_AGO = timedelta(days=2)


def run(scenario: Stage) -> None:
    work = scenario.open_case(
        workflow="refunds",
        reference="ticket-8644",
        objective="Find out where the refund for order 20188 should go.",
        subjects=["account:20188"],
        outcomes=[{"key": "answer", "description": "Answer the customer."}],
    )
    work.talk(
        "The card I paid with, 4111 1111 1111 1111, has expired. Can you use DE89 3704 0044 0532 0130 00?",
        "A colleague will confirm that with you. How can they reach you? You can also write to help@example.com.",
        "On +44 20 7946 0958, or at Customer-20188@example.com.",
    )
    work.note("Call +44 (0)20 7946 0958 to confirm the new bank account.")
    work.complete("answer", "A colleague will call to confirm the account.")
    work.pause()
