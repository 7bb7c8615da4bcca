"""Privacy staff fill in the record of processing, and leave the purpose `support` for the visitor."""

from datetime import timedelta

from casekeep.demo.stage import Stage
from core.actions.actors import named
from retention.actions.purposes import declare_purpose, set_controller
from retention.rules.processing import GENERAL, ControllerDetails, LegalBasis, PurposeTerms

STARTED_AGO = timedelta(days=20)


def run(scenario: Stage) -> None:
    by = named("privacy")
    shop = ControllerDetails(
        name="Example Shop",
        contact="1 Example Street, Exampleton\nprivacy@example.com",
        officer="dpo@example.com",
        security="Disks and backups are encrypted. Staff are trained each year.",
    )
    set_controller(details=shop, by=by)
    orders = PurposeTerms(
        description="Handling orders, refunds and the questions that customers ask about them.",
        legal_basis=LegalBasis.CONTRACT,
        people="Customers, and the recipients of their gifts.",
        data="Contact details, orders, payments and messages to support.",
        recipients=["Parcel carriers", "The shop's auditors"],
        transfers="United States, for the model providers, under standard contractual clauses.",
    )
    declare_purpose(name=GENERAL, terms=orders, by=by)
