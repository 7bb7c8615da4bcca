"""Suppliers' quotes are kept for three weeks. That time is up, and privacy staff decide what becomes of them."""

from datetime import timedelta

from casekeep.demo.cast import ASSISTANT
from casekeep.demo.stage import Stage
from core.actions.actors import named
from retention.actions.classes import add_class
from retention.rules.inputs import NewClass
from retention.rules.vocabulary import Disposal, Trigger

STARTED_AGO = timedelta(days=25)
QUOTES = {"Linen shades": "8.40 EUR", "Brass fittings": "3.15 EUR", "Braided cable": "1.90 EUR"}


def run(scenario: Stage) -> None:
    quotes = NewClass(
        code="supplier-quote",
        name="Suppliers' quotes",
        period="P21D",
        trigger=Trigger.CREATED,
        action=Disposal.REVIEW,
        reason="To compare offers while they stand.",
    )
    add_class(asked=quotes, by=named("privacy"))
    work = scenario.open_case(
        ASSISTANT,
        workflow="purchasing",
        reference="request-274",
        objective="Gather quotes for the parts of the new table lamp.",
        outcomes=[{"key": "quotes", "description": "Get a quote for each part."}],
    )
    kept = [
        work.keep("quote", {"part": part, "unit_price": price}, retention_class=quotes.code)
        for part, price in QUOTES.items()
    ]
    work.keep("summary", "The parts come to 13.45 EUR a lamp.", parents=[quote.pk for quote in kept])
    work.complete("quotes", "Each part has a quote.")
    work.pause()
