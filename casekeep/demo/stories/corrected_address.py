"""A note had the wrong house number. It is corrected, and the summary made from it is stale until it is replaced."""

from datetime import timedelta

from casekeep.demo.stage import Stage
from core.actions.actors import named
from retention.actions.versions import correct

STARTED_AGO = timedelta(hours=7)


def run(scenario: Stage) -> None:
    work = scenario.open_case(
        workflow="refunds",
        reference="ticket-8813",
        objective="Arrange the collection of a faulty floor lamp from order 20588.",
        subjects=["email:customer-20588@example.com"],
        outcomes=[{"key": "collection", "description": "Tell the customer when the lamp will be collected."}],
    )
    address = {"street": "14 Example Road", "town": "Sampleton", "floor": 2, "has_lift": False}
    note = work.keep("address", address)
    call = work.keep("note", "The lamp flickers with any bulb. The customer is at home on Friday mornings.")
    summary = "Collect one faulty floor lamp on a Friday morning from 14 Example Road, second floor, no lift."
    work.keep("summary", summary, parents=[note.pk, call.pk])
    work.checkpoint("assessed", "The fault is covered. The collection is yet to be booked.")
    work.pause()
    scenario.wait(hours=2)
    reason = "The customer wrote back: the digits of the house number were swapped."
    correct(record_id=note.pk, content=address | {"street": "41 Example Road"}, reason=reason, by=named("reviewer"))
