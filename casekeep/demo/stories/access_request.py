"""A customer asks for their data. One record is also about the person to whom they sent a gift."""

from datetime import timedelta

from casekeep.demo.stage import Stage

STARTED_AGO = timedelta(days=9)
CUSTOMER = "email:customer-20133@example.com"


def run(scenario: Stage) -> None:
    work = scenario.open_case(
        workflow="refunds",
        reference="ticket-8571",
        objective="Find out why the gift in order 20133 came back.",
        subjects=[CUSTOMER],
        outcomes=[{"key": "answer", "description": "Answer the customer."}],
    )
    work.note("The customer prefers email to calls.", purposes=["support"])
    work.note(
        "The recipient has moved, and asks us not to pass on the new address.",
        subjects=["email:recipient-20133@example.com"],
    )
    work.note("The courier wrote to recipient-20133@example.com twice, and had no reply.")
    work.complete("answer", "Nobody at the address accepted it.")
    work.close("The customer will collect the gift.")
    scenario.wait(days=4)
    scenario.privacy_request("access", CUSTOMER, "What do you hold about me?", verified=True)
