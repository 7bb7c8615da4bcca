"""Small credits go through by themselves, and some are checked afterwards. A cap stops a large one sent in parts."""

from datetime import timedelta

from casekeep.dashboard.spot_checks import actions
from casekeep.demo.stage import Stage, Work
from cases.actions.workflows import set_policy
from cases.models import Attempt, Proposal
from cases.rules.policy import Policy
from cases.rules.spot_checks import CheckResult
from cases.rules.vocabulary import Result
from core.actions.actors import named
from core.rules.types import validate

STARTED_AGO = timedelta(hours=9)
WORKFLOW = "goodwill"
POLICY = {
    "actions": {
        "credit": {
            "tiers": [
                {"up_to": {"amount": "20.00", "currency": "EUR"}, "approvals": 0},
                {"up_to": {"amount": "50.00", "currency": "EUR"}, "when": "arguments.cause == 'late'", "approvals": 0},
                {"up_to": {"amount": "500.00", "currency": "EUR"}, "approvals": 1},
            ],
            "approvals": 2,
            "needs_rationale": True,
            # The draw cannot be steered, so only checking every one tells the same story each time.
            "sample": 1,
        }
    },
    "caps": [
        {"per": "data_subject", "window": "P1D", "amount": {"amount": "100.00", "currency": "EUR"}, "then": "approve"}
    ],
}


def run(scenario: Stage) -> None:
    set_policy(name=WORKFLOW, policy=validate(Policy, POLICY), by=None)
    scratched = _pay(*_propose(scenario, 21040, "12.00", "damaged", "The photo shows a scratch on the lamp's base."))
    late = _pay(*_propose(scenario, 21052, "35.00", "late", "The parcel came six days after the promised day."))
    on_time = _pay(*_propose(scenario, 21067, "45.00", "late", "The customer says that it was late."))
    scenario.wait(hours=3)
    for attempt, result, note in (
        (scratched, CheckResult.RIGHT, ""),
        (late, CheckResult.RIGHT, "The carrier's log agrees."),
        (on_time, CheckResult.WRONG, "The carrier delivered it on the promised day. The agent did not look."),
    ):
        actions.finish(check_id=attempt.spot_check.pk, result=result, note=note, by=named("reviewer"))

    scenario.wait(hours=3)
    for part in (1, 2, 3):
        why = f"Part {part} of 3 of the 147 EUR that the customer asks for."
        work, credit = _propose(scenario, 21090, "49.00", "late", why, part=f", part {part}")
        if part < 3:
            _pay(work, credit)
        else:
            work.dispatch(credit)
            work.pause()


def _propose(scenario: Stage, order: int, amount: str, cause: str, why: str, part: str = "") -> tuple[Work, Proposal]:
    work = scenario.open_case(
        workflow=WORKFLOW,
        objective=f"Make up for order {order}, which the customer says arrived {cause}.",
        subjects=[f"email:customer-{order}@example.com"],
        outcomes=[{"key": "credit", "description": "Credit the customer's account."}],
    )
    effect = {"action": "credit", "subject": f"order {order}{part}", "destination": "payments", "currency": "EUR"}
    return work, work.propose("credit", amount=amount, arguments={"cause": cause}, rationale=why, **effect)


def _pay(work: Work, credit: Proposal) -> Attempt:
    attempt = work.send(credit, Result.ACCEPTED, receipt={"status": "credited"})
    work.read_back(attempt, "It is on the customer's account.", amount=f"{attempt.amount:.2f}", currency="EUR")
    work.close("Credited.")
    return attempt
