"""Twelve weeks of ordinary work, with its share of trouble, so that the dashboard has trends to show."""

from datetime import timedelta
from decimal import Decimal
from random import Random

from casekeep.dashboard.metrics.actions import NewPriorFigure, set_prior_figures
from casekeep.demo.cast import SUBSTITUTE
from casekeep.demo.stage import Stage, Work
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

STARTED_AGO = timedelta(weeks=12, days=-1)

# A line for each week, and in it what happens to each case.
WEEKS = [
    ["lost stale declined"],
    [],
    ["by_hand repeated corrected stale"],
    ["forgotten"],
    ["lost stale handed corrected"],
    [],
    ["lost stale declined", "by_hand repeated corrected", "handed stale"],
    ["lost handed corrected", "by_hand", "forgotten", "stale declined"],
    ["lost handed", "by_hand repeated", "handed corrected stale", "by_hand"],
    ["lost stale handed", "declined", "handed"],
    ["lost handed", "by_hand corrected", "handed"],
    ["lost handed", "by_hand", "stale"],
]
GOODS = ["desk lamp", "wall light", "lampshade", "dimmer", "reading light"]
# The metric, its made-up value before Casekeep, and the size of the sample.
PRIOR_FIGURES = [
    ("stale_resumes", 22, 140),
    ("duplicated_effects", 12, 85),
    ("abandoned_cases", 11, 90),
    ("reconciliation_time", 260, 14),
    ("successful_handoffs", 60, 35),
    ("review_burden", 1, 90),
]


def run(scenario: Stage) -> None:
    random = Random(7)
    figures = [NewPriorFigure("", metric, Decimal(value), sample) for metric, value, sample in PRIOR_FIGURES]
    set_prior_figures(figures=figures, by=named("manager"))
    for week, week_of_cases in enumerate(WEEKS):
        for day, events in enumerate(week_of_cases):
            with Stage() as inner:
                inner.wait(weeks=week, days=day + random.random())
                _refund(inner, 19000 + 40 * week + day, events.split(), random, slowness=len(WEEKS) - week)


def _refund(scenario: Stage, order: int, events: list[str], random: Random, *, slowness: int) -> None:
    goods, uri = random.choice(GOODS), f"shop://orders/{order}"
    work = scenario.open_case(
        workflow="refunds",
        reference=f"ticket-{order - 12000}",
        objective=f"Refund the {goods} in order {order}, which was sent back.",
        outcomes=[{"key": "refund", "description": f"Refund the {goods}."}],
    )
    if "corrected" in events:
        note = work.keep("note", "It came back unopened.")
        correct(record_id=note.pk, content="It came back opened.", reason="The depot checked.", by=named("reviewer"))
    tokens = random.randrange(6_000, 30_000)
    cost = f"{tokens / 200_000:.2f}"
    usage = {"model": "demo-large", "input_tokens": tokens, "output_tokens": tokens // 20, "cost": cost}
    work.checkpoint("assessed", "It was sent back in time.", sources=[scenario.source(uri, "1")], usage=usage)
    if "forgotten" in events:
        work.pause()
        return
    if "stale" in events:
        changed = scenario.source(uri, "2")
        work.pause()
        work.checkpoint("assessed", "The order has changed, and the refund is still owed.", sources=[changed])

    effect = {"action": "refund", "subject": f"order {order}", "destination": "payments", "currency": "EUR"}
    effect["amount"] = f"{random.randrange(15, 140)}.00"
    refund = work.propose("refund", **effect)
    _hand_off(scenario, work, events, random)
    scenario.wait(minutes=random.randrange(2, 25))
    scenario.approve(refund)
    if "lost" in events:
        attempt = work.send(refund, Result.NO_RESPONSE, error="Gateway time-out.")
        scenario.wait(minutes=20)
        work.hand_to(SUBSTITUTE)
        work.dispatch(refund)
        scenario.wait(minutes=random.randrange(12, 30) * slowness)
        _verify_found(attempt)
    elif "by_hand" not in events or "repeated" in events:
        _verify_found(work.send(refund, Result.ACCEPTED, receipt={"refund": f"RF-{order}"}))
    if "by_hand" in events:
        scenario.wait(minutes=30)
        done = validate(DoneByHand, {"outcome": "refund", "evidence": "Refunded in the provider's console.", **effect})
        attempt = record_manual_effect(case_id=work.id, done=done, by=named("reviewer"))
        _verify_found(attempt)
        if "repeated" in events:
            reason = "It was paid twice. The second payment has been taken back."
            dismiss_duplicate_flag(attempt_id=attempt.pk, reason=reason, by=named("reviewer"))
    work.close("Refunded.")


def _hand_off(scenario: Stage, work: Work, events: list[str], random: Random) -> None:
    if "handed" in events or "declined" in events:
        oncoming = named("finance-reviewer")
        [offer] = handoffs.offer(case_ids=[work.id], to=oncoming.name, by=named("reviewer"))
        scenario.wait(minutes=random.randrange(3, 40))
        if "handed" in events:
            handoffs.accept(handoff_id=offer.pk, by=oncoming)
        else:
            handoffs.decline(handoff_id=offer.pk, reason="I am closing the month's books.", by=oncoming)


def _verify_found(attempt: Attempt) -> None:
    verify(attempt_id=attempt.pk, found=True, evidence="It is in the provider's console.", by=named("reviewer"))
