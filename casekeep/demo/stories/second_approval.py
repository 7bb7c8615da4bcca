"""A large credit has one approval, and needs another from the finance group."""

from datetime import timedelta

from casekeep.demo.stage import Stage

STARTED_AGO = timedelta(hours=7)


def run(scenario: Stage) -> None:
    invoice = scenario.source("billing://invoices/2291", "1", classification="confidential")
    work = scenario.open_case(
        workflow="refunds",
        reference="ticket-8826",
        objective="Credit a trade customer for 30 wall lights that were invoiced twice.",
        target=invoice["uri"],
        subjects=["email:accounts@hotel.example"],
        outcomes=[{"key": "credit", "description": "Issue a credit note against invoice 2291."}],
    )
    work.checkpoint(
        "assessed",
        "Invoice 2291 repeats a line from invoice 2288. There was one delivery of 30 lights.",
        sources=[invoice],
        findings=[{"key": "overcharge", "text": "2,370.00 EUR was billed twice.", "sources": [invoice["uri"]]}],
    )
    credit = work.propose(
        "credit",
        action="credit_note",
        subject="invoice 2291",
        destination="payments",
        amount="2370.00",
        currency="EUR",
        arguments={"item": "Brass wall light", "quantity": 30, "duplicate_of": "invoice 2288"},
        rationale="Both invoices name the same delivery note, and the customer has paid both.",
    )
    work.pause()
    scenario.wait(hours=2)
    scenario.approve(credit)
