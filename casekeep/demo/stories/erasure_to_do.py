"""A customer asks to be erased. Another case mentions them, though nobody tagged it."""

from datetime import timedelta

from casekeep.demo.cast import SUPPORT
from casekeep.demo.stage import Stage, Work

BEGAN = timedelta(days=26)
CUSTOMER = "email:customer-19102@example.com"


def tell(stage: Stage) -> None:
    work = Work(
        stage,
        SUPPORT,
        workflow="refunds",
        reference="ticket-8214",
        objective="Tell the customer where order 19102 is.",
        subjects=[CUSTOMER],
        outcomes=[{"key": "answer", "description": "Find the parcel."}],
    )
    work.note("The customer works nights, and wants parcels left at the corner shop.")
    work.complete("answer", "It is waiting at the corner shop.")
    work.close("The customer has the parcel.")

    review = Work(
        stage,
        SUPPORT,
        workflow="refunds",
        reference="carrier-review-11",
        objective="List this week's complaints about the carrier.",
        outcomes=[{"key": "list", "description": "Make the list."}],
    )
    review.note("One complaint came from customer-19102@example.com, whose parcel was left with no card.")
    review.complete("list", "There were three complaints, all about missing cards.")
    review.close("The list is made.")
    stage.wait(days=1)
    stage.privacy_request("erasure", CUSTOMER, "Please delete everything that you have about me.")
