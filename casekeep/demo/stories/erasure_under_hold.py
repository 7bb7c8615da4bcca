"""An erasure that is partial, because one of the customer's two cases is held for a dispute."""

from datetime import timedelta

from casekeep.demo.stage import Stage, Work
from cases.actions import hash_cleanup
from core.actions.actors import named
from retention.actions import destruction, request_progress
from retention.actions.execution import execute_request
from retention.actions.holds import place_hold
from retention.rules.inputs import NewHold

STARTED_AGO = timedelta(days=18)
CUSTOMER = "email:customer-19560@example.com"


def run(scenario: Stage) -> None:
    _answered(scenario, "ticket-8390", "Say whether the desk lamp comes in green.", "It does not.")
    claim = _answered(scenario, "ticket-8402", "Look into the claim that order 19560 never came.", "It was signed for.")
    scenario.wait(days=2)
    reason = "The customer's bank disputes the charge for order 19560. Keep the case until it rules."
    place_hold(asked=NewHold(case=claim.id, reason=reason), by=named("privacy"))
    scenario.wait(days=3)
    request = scenario.privacy_request("erasure", CUSTOMER, "Close my account and erase my data.", verified=True)
    execute_request(request_id=request.pk, by=named("privacy"))
    # Only these steps of the propagation job, so that the story does not count as a run of it.
    while (
        request_progress.advance_requests() + destruction.destroy_batch(routine=False) + hash_cleanup.clean_up_batch()
    ):
        pass


def _answered(scenario: Stage, reference: str, objective: str, answer: str) -> Work:
    outcomes = [{"key": "answer", "description": "Answer the customer."}]
    work = scenario.open_case(
        workflow="refunds",
        reference=reference,
        objective=objective,
        subjects=[CUSTOMER],
        outcomes=outcomes,
    )
    work.complete("answer", answer)
    work.close("The customer has an answer.")
    return work
