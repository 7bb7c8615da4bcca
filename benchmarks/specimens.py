"""Forty varied cases, made through the real actions, for `crowd` to copy. It runs inside Casekeep."""

from datetime import timedelta

from casekeep.demo import cast
from casekeep.demo.stage import Stage, Work
from cases.actions import escalations, handoffs
from cases.rules.vocabulary import Result
from core import clock
from core.actions.actors import named

PLOTS = [
    "forgotten",
    *["answered", "refunded", "answered", "finished"] * 6,
    *["handed", "lost and found", "answered", "answered", "answered", "answered", "refunded"],
    *["waiting", "waiting", "waiting", "unknown", "unknown", "unverified", "in conflict", "due for review"],
]
# Every other case has the first of these in its objective.
GOODS = ["lamp", "kettle", "lamp", "mirror", "lamp", "blanket"]


def make():
    with clock.shifted(-timedelta(days=45)):
        cast.set_up()
    for number, plot in enumerate(PLOTS):
        with Stage() as stage:
            stage.wait(days=-4 if plot == "forgotten" else -1, minutes=number)
            _tell(stage, number, plot)
    escalations.escalate_batch()


def _tell(stage, number, plot):
    work = Work(
        stage,
        cast.SUPPORT,
        workflow="refunds" if number % 5 else "purchasing",
        reference=f"ticket-{number}",
        objective=f"Look into the {GOODS[number % len(GOODS)]} in order SERIAL, which was sent back.",
        subjects=[f"customer:{number}"],
        outcomes=[{"key": "settle", "description": "Settle it with the customer."}],
        **({"deadline": stage.later(days=3, hours=number)} if number % 2 else {}),
    )
    stated = {"usage": {"model": "large", "input_tokens": 9000 + number, "output_tokens": 400, "cost": "0.05"}}
    if plot == "due for review":
        stated["next_review_at"] = stage.later(hours=1)
    if plot == "in conflict":
        stated["findings"] = [{"key": "state", "text": "It came back whole."}]
    work.checkpoint("assessed", "The depot has the parcel, and it came back within the thirty days.", **stated)
    if plot == "in conflict":
        work.pause()
        work.hand_to(cast.SUBSTITUTE)
        work.checkpoint("assessed", "The depot says otherwise.", findings=[{"key": "state", "text": "It is broken."}])
    if plot == "handed":
        [offer] = handoffs.offer(case_ids=[work.id], to="finance-reviewer", by=named("reviewer"))
        handoffs.accept(handoff_id=offer.pk, by=named("finance-reviewer"))
    if plot in ("answered", "handed"):
        work.complete("settle", "Nothing is owed.")
    elif plot not in ("forgotten", "in conflict", "due for review"):
        _refund(stage, work, number, plot)
    if plot in ("answered", "handed", "refunded", "lost and found"):
        work.close("Settled.")
    else:
        work.pause()


def _refund(stage, work, number, plot):
    effect = {"action": "refund", "subject": f"order {number}", "amount": f"{20 + number}.00", "currency": "EUR"}
    proposal = work.propose("settle", destination="payments", **effect)
    if plot == "waiting":
        return
    stage.wait(minutes=number)
    stage.approve(proposal)
    lost = plot in ("unknown", "lost and found")
    attempt = work.send(proposal, Result.NO_RESPONSE if lost else Result.ACCEPTED)
    if plot not in ("unknown", "unverified"):
        work.read_back(attempt, "It is in the provider's ledger.", **effect)
