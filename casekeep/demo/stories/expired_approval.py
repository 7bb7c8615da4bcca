"""An order was approved, and the agent came back too late to use the approval."""

from datetime import timedelta

from casekeep.demo.cast import ASSISTANT
from casekeep.demo.stage import Stage

STARTED_AGO = timedelta(days=2, hours=5)


def run(scenario: Stage) -> None:
    quote = scenario.source("suppliers://quotes/Q-7730", "1")
    work = scenario.open_case(
        ASSISTANT,
        workflow="purchasing",
        reference="restock-64",
        conversation="Planning the spring range",
        objective="Reorder 400 shipping cartons before the warehouse runs out.",
        budget={"amount": "900.00", "currency": "EUR"},
        deadline=scenario.later(days=6),
        outcomes=[{"key": "order", "description": "Place the order for cartons."}],
    )
    work.checkpoint(
        "quoted",
        "Stock covers nine more days. The best quote is 1.84 EUR a carton, delivered in three days.",
        sources=[quote],
        findings=[{"key": "price", "text": "400 cartons cost 736.00 EUR with delivery.", "sources": [quote["uri"]]}],
    )
    order = work.propose(
        "order",
        action="place_order",
        subject="quote Q-7730",
        destination="suppliers",
        amount="736.00",
        currency="EUR",
        arguments={"item": "Double-wall carton, large", "quantity": 400, "deliver_to": "Main warehouse"},
    )
    work.pause()
    scenario.wait(hours=1)
    scenario.approve(order)
    scenario.wait(days=1, hours=20)
    work.dispatch(order)
    work.checkpoint("awaiting_approval", "The supplier's portal was closed until now, and the approval has run out.")
    work.pause()
