"""A web form passes on two privacy requests: an objection to marketing, and one whose receipt must be confirmed."""

from datetime import timedelta

from casekeep.demo.stage import Stage
from core.actions.actors import Access, add_agent
from core.rules.roles import Role
from core.rules.types import validate
from retention.actions.requests import open_request
from retention.rules.inputs import NewRequest

STARTED_AGO = timedelta(days=11)
CUSTOMER = "email:customer-20417@example.com"
REQUESTS: list[dict[str, object]] = [
    {"kind": "objection", "subject": CUSTOMER, "purposes": ["marketing"], "note": "Please stop sending me offers."},
    {"kind": "access", "subject": "email:customer-20533@example.com", "regime": "ccpa"},
]


def run(scenario: Stage) -> None:
    work = scenario.open_case(
        workflow="assistant",
        reference="spring-offer-20417",
        objective="Choose a spring offer for a returning customer.",
        subjects=[CUSTOMER],
        purposes=["marketing"],
        outcomes=[{"key": "offer", "description": "Choose the offer."}],
    )
    work.complete("offer", "A tenth off garden lamps.")
    work.close("The offer is chosen.")
    form = add_agent(name="privacy-web-form", access=Access(roles=[Role.INTAKE]), by=None)
    for number, asked in enumerate(REQUESTS, start=311):
        open_request(asked=validate(NewRequest, {**asked, "reference": f"form-{number}"}), by=form)
