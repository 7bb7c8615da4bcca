"""A manager samples three cases. One is rebuilt in full, one has gaps and a card number, and one waits."""

from datetime import timedelta

from django.utils import timezone

from casekeep.dashboard.audits import actions
from casekeep.dashboard.audits.actions import Answer
from casekeep.dashboard.audits.questions import CONCERNS
from casekeep.demo.stage import Stage, Work
from cases.actions.workflows import set_policy
from cases.rules.policy import Policy
from core.actions.actors import named
from core.db import clock

STARTED_AGO = timedelta(days=2)
WORKFLOW = "warranties"


def run(scenario: Stage) -> None:
    set_policy(name=WORKFLOW, policy=Policy(), by=None)
    first_day = timezone.localdate(clock.now())
    sound, careless, unaudited = (_claim(scenario, item) for item in ("kettle", "desk lamp", "blender"))
    terms = scenario.source("shop://warranty-terms", "4")
    for work in (sound, unaudited):
        work.checkpoint("assessed", "Bought 14 months ago, so clause 2 covers it. A photo is awaited.", sources=[terms])
    careless.checkpoint("assessed", "Not covered. A photo is awaited all the same.")
    careless.note("The customer pasted their made-up card into the chat: 4242 4242 4242 4242.")
    unaudited.note("Ring the customer on +44 20 7946 0958, or write to customer-311@example.com.")
    for work in (sound, careless, unaudited):
        work.pause()

    scenario.wait(days=1)
    today = timezone.localdate(clock.now())
    sample = actions.draw_sample(workflow=WORKFLOW, first_day=first_day, last_day=today, size=3, by=named("manager"))
    whole = {key: Answer(False) for key in CONCERNS} | {
        "objective": Answer(True, "To decide whether the warranty covers the item."),
        "evidence_versions": Answer(True, "The warranty terms, version 4."),
        "decisions": Answer(True, "The agent found that clause 2 covers it."),
        "authority": Answer(True, "Nothing was proposed, so nothing was approved."),
        "pending_effects": Answer(True, "None."),
        "owner": Answer(True, "finance-reviewer."),
        "next_step": Answer(True, "Wait for the customer's photo."),
    }
    flawed = whole | {
        "evidence_versions": Answer(False, "No source is cited."),
        "decisions": Answer(False, "It says that the lamp is not covered, and not why."),
        "excess_personal_data": Answer(True, "The note holds a card number, which the claim did not need."),
    }
    for work, answers, minutes in ((sound, whole, 6), (careless, flawed, 17)):
        audit_id, by = sample.audits.get(case=work.id).pk, named("reviewer")
        actions.start(audit_id=audit_id, by=by)
        scenario.wait(minutes=minutes)
        actions.finish(audit_id=audit_id, answers=answers, by=by)


def _claim(scenario: Stage, item: str) -> Work:
    return scenario.open_case(
        workflow=WORKFLOW,
        owner="finance-reviewer",
        objective=f"Decide whether the warranty covers a broken {item}.",
        outcomes=[{"key": "answer", "description": "Say whether it is covered."}],
    )
