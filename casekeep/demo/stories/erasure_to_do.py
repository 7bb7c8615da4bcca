"""A customer asks to be erased. One case knows only their phone number, and another mentions them untagged."""

from datetime import timedelta

from casekeep.demo.stage import Stage

STARTED_AGO = timedelta(days=26)
CUSTOMER = "email:customer-19102@example.com"
PHONE = "phone:+12025550188"


def run(scenario: Stage) -> None:
    work = scenario.open_case(
        workflow="refunds",
        reference="ticket-8214",
        objective="Tell the customer where order 19102 is.",
        subjects=[CUSTOMER, PHONE],
        outcomes=[{"key": "answer", "description": "Find the parcel."}],
    )
    work.note("The customer works nights, and wants parcels left at the corner shop.")
    work.note("If the shop is shut, their neighbour takes parcels in: neighbour-19102@example.com.")
    work.complete("answer", "It is waiting at the corner shop.")
    work.close("The customer has the parcel.")

    call = scenario.open_case(
        workflow="refunds",
        reference="call-3307",
        objective="Return a missed call about opening hours.",
        subjects=[PHONE],
        outcomes=[{"key": "answer", "description": "Ring back."}],
    )
    call.complete("answer", "The depot opens at eight.")
    call.close("The caller has their answer.")

    review = scenario.open_case(
        workflow="refunds",
        reference="carrier-review-11",
        objective="List this week's complaints about the carrier.",
        outcomes=[{"key": "list", "description": "Make the list."}],
    )
    review.note("One complaint came from customer-19102@example.com, whose parcel was left with no card.")
    review.complete("list", "There were three complaints, all about missing cards.")
    review.close("The list is made.")
    scenario.wait(days=1)
    scenario.privacy_request("erasure", CUSTOMER, "Please delete everything that you have about me.")
