"""An agent asked for its case to be looked at again, and the day has passed."""

from datetime import timedelta

from casekeep.demo.stage import Stage

STARTED_AGO = timedelta(days=5)


def run(scenario: Stage) -> None:
    work = scenario.open_case(
        workflow="refunds",
        reference="ticket-8702",
        objective="Refund the desk lamp in order 18930 once the warehouse has it back.",
        subjects=["email:customer-18930@example.com"],
        outcomes=[
            {"key": "return", "description": "Confirm that the lamp has come back."},
            {"key": "refund", "description": "Refund the lamp.", "after": ["return"]},
        ],
    )
    work.checkpoint(
        "awaiting_return",
        "The customer has a return label, and the carrier has not scanned the parcel yet.",
        open_questions=["Has the parcel been posted? If not, the customer needs a reminder."],
        next_review_at=scenario.later(days=4),
    )
    work.pause()
