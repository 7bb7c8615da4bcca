"""An erasure that is partial, because one of the customer's two cases is held for a dispute."""

from datetime import timedelta

from casekeep.demo.cast import SUPPORT
from casekeep.demo.stage import Stage, Work
from cases.actions import sweeping
from core.actions.actors import named
from retention.actions import destroying, erasing
from retention.actions.holds import place_hold
from retention.actions.requests import execute_request
from retention.rules.inputs import NewHold

BEGAN = timedelta(days=18)
CUSTOMER = "email:customer-19560@example.com"


def tell(stage: Stage) -> None:
    _answered(stage, "ticket-8390", "Say whether the desk lamp comes in green.", "It does not.")
    claim = _answered(stage, "ticket-8402", "Look into the claim that order 19560 never came.", "It was signed for.")
    stage.wait(days=2)
    reason = "The customer's bank disputes the charge for order 19560. Keep the case until it rules."
    place_hold(asked=NewHold(case=claim.id, reason=reason), by=named("privacy"))
    stage.wait(days=3)
    request = stage.privacy_request("erasure", CUSTOMER, "Close my account and erase my data.", verified=True)
    execute_request(request_id=request.pk, by=named("privacy"))
    # Only these steps of the propagation job, so that the story does not count as a run of it.
    while erasing.advance_requests() + destroying.destroy_batch(routine=False) + sweeping.sweep_batch():
        pass


def _answered(stage: Stage, reference: str, objective: str, answer: str) -> Work:
    outcomes = [{"key": "answer", "description": "Answer the customer."}]
    work = Work(
        stage,
        SUPPORT,
        workflow="refunds",
        reference=reference,
        objective=objective,
        subjects=[CUSTOMER],
        outcomes=outcomes,
    )
    work.complete("answer", answer)
    work.close("The customer has an answer.")
    return work
