"""Six weeks of ordinary work, with its share of trouble, so that the dashboard has trends to show."""

from datetime import timedelta
from decimal import Decimal
from random import Random

from casekeep.demo.cast import SUBSTITUTE, SUPPORT
from casekeep.demo.stage import Stage, Work
from casekeep.metrics.actions import Measured, set_prior_figures
from cases.actions import handoffs
from cases.actions.evidence import verify
from cases.actions.fallback import record_manual_effect
from cases.models import Attempt
from cases.rules.inputs import DoneByHand
from cases.rules.vocabulary import Result
from core.actions.actors import named
from core.rules.types import validate
from reconciliation.actions.duplicates import dismiss_duplicate_flag
from retention.actions.versions import correct

BEGAN = timedelta(days=41)

# A line for each week, and in it what befalls each case.
WEEKS = [
    ["lost stale declined", "by_hand repeated corrected", "handed stale"],
    ["lost handed corrected", "by_hand", "forgotten", "stale declined"],
    ["lost handed", "by_hand repeated", "handed corrected stale", "by_hand"],
    ["lost stale handed", "declined", "handed"],
    ["lost handed", "by_hand corrected", "handed"],
    ["lost handed", "by_hand", "stale"],
]
GOODS = ["desk lamp", "wall light", "lampshade", "dimmer", "reading light"]
# The metric, its made-up value before Casekeep, and the size of the sample.
BEFORE = [
    ("stale_resumes", 22, 140),
    ("duplicated_effects", 12, 85),
    ("abandoned_cases", 11, 90),
    ("reconciliation_time", 260, 14),
    ("successful_handoffs", 60, 35),
    ("review_burden", 1, 90),
]


def tell(stage: Stage) -> None:
    chance = Random(7)
    figures = [Measured("", metric, Decimal(value), sample) for metric, value, sample in BEFORE]
    set_prior_figures(figures=figures, by=named("manager"))
    for week, plots in enumerate(WEEKS):
        for day, plot in enumerate(plots):
            with Stage() as scene:
                scene.wait(weeks=week, days=day + chance.random())
                _refund(scene, 19000 + 40 * week + day, plot.split(), chance, slowness=len(WEEKS) - week)


def _refund(stage: Stage, order: int, plot: list[str], chance: Random, *, slowness: int) -> None:
    goods, uri = chance.choice(GOODS), f"shop://orders/{order}"
    work = Work(
        stage,
        SUPPORT,
        workflow="refunds",
        reference=f"ticket-{order - 12000}",
        objective=f"Refund the {goods} in order {order}, which was sent back.",
        outcomes=[{"key": "refund", "description": f"Refund the {goods}."}],
    )
    if "corrected" in plot:
        note = work.keep("note", "It came back unopened.")
        correct(record_id=note.pk, content="It came back opened.", reason="The depot checked.", by=named("reviewer"))
    tokens = chance.randrange(6_000, 30_000)
    cost = f"{tokens / 200_000:.2f}"
    usage = {"model": "demo-large", "input_tokens": tokens, "output_tokens": tokens // 20, "cost": cost}
    work.checkpoint("assessed", "It was sent back in time.", sources=[stage.source(uri, "1")], usage=usage)
    if "forgotten" in plot:
        work.pause()
        return
    if "stale" in plot:
        changed = stage.source(uri, "2")
        work.pause()
        work.checkpoint("assessed", "The order has changed, and the refund is still owed.", sources=[changed])

    effect = {"action": "refund", "subject": f"order {order}", "destination": "payments", "currency": "EUR"}
    effect["amount"] = f"{chance.randrange(15, 140)}.00"
    refund = work.propose("refund", **effect)
    _hand_off(stage, work, plot, chance)
    stage.wait(minutes=chance.randrange(2, 25))
    stage.approve(refund)
    if "lost" in plot:
        attempt = work.send(refund, Result.NO_RESPONSE, error="Gateway time-out.")
        stage.wait(minutes=20)
        work.hand_to(SUBSTITUTE)
        work.dispatch(refund)
        stage.wait(minutes=chance.randrange(12, 30) * slowness)
        _find(attempt)
    elif "by_hand" not in plot or "repeated" in plot:
        _find(work.send(refund, Result.ACCEPTED, receipt={"refund": f"RF-{order}"}))
    if "by_hand" in plot:
        stage.wait(minutes=30)
        done = validate(DoneByHand, {"outcome": "refund", "evidence": "Refunded in the provider's console.", **effect})
        attempt = record_manual_effect(case_id=work.id, done=done, by=named("reviewer"))
        _find(attempt)
        if "repeated" in plot:
            reason = "It was paid twice. The second payment has been taken back."
            dismiss_duplicate_flag(attempt_id=attempt.pk, reason=reason, by=named("reviewer"))
    work.close("Refunded.")


def _hand_off(stage: Stage, work: Work, plot: list[str], chance: Random) -> None:
    if "handed" in plot or "declined" in plot:
        oncoming = named("finance-reviewer")
        [offer] = handoffs.offer(case_ids=[work.id], to=oncoming.name, by=named("reviewer"))
        stage.wait(minutes=chance.randrange(3, 40))
        if "handed" in plot:
            handoffs.accept(handoff_id=offer.pk, by=oncoming)
        else:
            handoffs.decline(handoff_id=offer.pk, reason="I am closing the month's books.", by=oncoming)


def _find(attempt: Attempt) -> None:
    verify(attempt_id=attempt.pk, found=True, evidence="It is in the provider's console.", by=named("reviewer"))
