"""An incident that outlasts a shift. Its owner has offered it to the next one, who has yet to answer."""

from datetime import timedelta

from casekeep.demo.cast import ON_CALL
from casekeep.demo.stage import Stage
from cases.actions import handoffs
from cases.rules.vocabulary import Result
from core.actions.actors import named
from core.db import clock

STARTED_AGO = timedelta(minutes=55)
OUTGOING = "finance-reviewer"


def run(scenario: Stage) -> None:
    queue = scenario.source("metrics://invoices/queue", "2210", max_age="P1D")
    work = scenario.open_case(
        ON_CALL,
        workflow="incidents",
        owner=OUTGOING,
        reference="incident-208",
        objective="Find out why invoices are going out two hours late, and clear the backlog.",
        deadline=scenario.later(days=2),
        budget={"amount": "300.00", "currency": "EUR"},
        outcomes=[
            {"key": "trace", "description": "Trace the invoice queue for ten minutes."},
            {"key": "backlog", "description": "Clear the backlog.", "after": ["trace"]},
        ],
    )
    trace = work.propose("trace", action="enable_tracing", subject="invoice-queue", destination="deployments")
    scenario.wait(minutes=4)
    scenario.approve(trace, by=OUTGOING)
    attempt = work.send(trace, Result.ACCEPTED, receipt={"trace": "tr-5512"})
    work.read_back(attempt, "Trace tr-5512 ran, and has switched itself off.")
    scenario.wait(minutes=25)
    work.checkpoint(
        "waiting_for_provider",
        "1,900 invoices are queued. Each waits about 40 seconds on the tax service, whose provider has our ticket.",
        sources=[queue],
        findings=[{"key": "cause", "text": "The tax service answers slowly.", "sources": [queue["uri"]]}],
        open_questions=["Is the provider throttling us, or slow for everyone?"],
        prohibited_actions=["email_customer", "roll_back"],
        next_review_at=scenario.later(hours=10),
    )
    work.pause()
    scenario.wait(minutes=10)
    handoffs.offer(
        case_ids=[work.id],
        to="reviewer",
        note="The provider promised an answer this evening. Nobody has told the customers, and nobody should yet.",
        due_at=clock.now() + timedelta(hours=8),
        by=named(OUTGOING),
    )
