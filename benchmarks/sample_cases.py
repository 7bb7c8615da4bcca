"""Forty varied cases, made through the real actions, to be copied in bulk. It runs inside Casekeep."""

from datetime import timedelta

from casekeep.demo import cast
from casekeep.demo.stage import Stage, Work
from cases.actions import escalations, handoffs, todos
from cases.rules.vocabulary import Result
from core.actions.actors import named
from core.db import clock

SCENARIOS = [
    "forgotten",
    *["answered", "refunded", "answered", "finished"] * 6,
    *["handed", "lost and found", "answered", "answered", "answered", "answered", "refunded"],
    *["waiting", "waiting", "waiting", "unknown", "unknown", "unverified", "in conflict", "due for review"],
]
# Every other case has the first of these in its objective.
PRODUCTS = ["lamp", "kettle", "lamp", "mirror", "lamp", "blanket"]


def make(scenarios=SCENARIOS):
    with clock.shifted(-timedelta(days=45)):
        cast.set_up()
    for number, scenario in enumerate(scenarios):
        with Stage() as stage:
            stage.wait(days=-4 if scenario == "forgotten" else -1, minutes=number)
            _make_case(stage, number, scenario)
    escalations.escalate_batch()
    while todos.work_batch():
        pass


def _make_case(stage, number, scenario):
    work = Work(
        stage,
        cast.SUPPORT,
        workflow="refunds" if number % 5 else "purchasing",
        reference=f"ticket-{number}",
        objective=f"Look into the {PRODUCTS[number % len(PRODUCTS)]} in order SERIAL, which was sent back.",
        subjects=[f"customer:{number}"],
        outcomes=[{"key": "settle", "description": "Settle it with the customer."}],
        **({"deadline": stage.later(days=3, hours=number)} if number % 2 else {}),
    )
    fields = {"usage": {"model": "large", "input_tokens": 9000 + number, "output_tokens": 400, "cost": "0.05"}}
    if scenario == "due for review":
        fields["next_review_at"] = stage.later(hours=1)
    if scenario == "in conflict":
        fields["findings"] = [{"key": "state", "text": "It came back whole."}]
    work.checkpoint("assessed", "The depot has the parcel, and it came back within the thirty days.", **fields)
    if scenario == "in conflict":
        work.pause()
        work.hand_to(cast.SUBSTITUTE)
        work.checkpoint("assessed", "The depot says otherwise.", findings=[{"key": "state", "text": "It is broken."}])
    if scenario == "handed":
        [offer] = handoffs.offer(case_ids=[work.id], to="finance-reviewer", by=named("reviewer"))
        handoffs.accept(handoff_id=offer.pk, by=named("finance-reviewer"))
    if scenario in ("answered", "handed"):
        work.complete("settle", "Nothing is owed.")
    elif scenario not in ("forgotten", "in conflict", "due for review"):
        _refund(stage, work, number, scenario)
    if scenario in ("answered", "handed", "refunded", "lost and found"):
        work.close("Settled.")
    else:
        work.pause()


def _refund(stage, work, number, scenario):
    effect = {"action": "refund", "subject": f"order {number}", "amount": f"{20 + number}.00", "currency": "EUR"}
    proposal = work.propose("settle", destination="payments", **effect)
    if scenario == "waiting":
        return
    stage.wait(minutes=number)
    stage.approve(proposal)
    lost = scenario in ("unknown", "lost and found")
    attempt = work.send(proposal, Result.NO_RESPONSE if lost else Result.ACCEPTED)
    if scenario not in ("unknown", "unverified"):
        work.read_back(attempt, "It is in the provider's ledger.", **effect)
