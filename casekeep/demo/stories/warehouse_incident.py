"""An incident with a wait, a handoff, a conflict, a substitute and an undo. Its new owner has yet to finish."""

from datetime import timedelta

from casekeep.demo.cast import ON_CALL, SUBSTITUTE
from casekeep.demo.stage import Stage, Work
from cases.actions import findings, handoffs, waits
from cases.actions.workflows import set_policy
from cases.models import Conflict
from cases.rules.policy import Policy
from cases.rules.vocabulary import Result
from core.actions.actors import named
from core.rules.types import validate

STARTED_AGO = timedelta(hours=3)
DAY_LEAD, NIGHT_LEAD = "finance-reviewer", "reviewer"
RELEASES, CARRIER = "deploys://labels/history", "https://status.carrier.example/gateways"
ACTIONS = {"enable_debug": {"undo": "disable_debug"}, "disable_debug": {"approvals": 0}}


def run(scenario: Stage) -> None:
    set_policy(name="warehouse", policy=validate(Policy, {"actions": ACTIONS}), by=None)
    work = scenario.open_case(
        ON_CALL,
        workflow="warehouse",
        owner=DAY_LEAD,
        reference="incident-209",
        objective="Find out why one shipping label in five fails to print, and get the parcels moving.",
        budget={"amount": "200.00", "currency": "EUR"},
        outcomes=[
            {"key": "debug", "description": "Log the label service's requests."},
            {"key": "debug-off", "description": "Stop the logging.", "after": ["debug"]},
            {"key": "reroute", "description": "Get labels printing again."},
        ],
    )
    _day_shift(scenario, work)
    _night_shift(scenario, work)


def _day_shift(scenario: Stage, work: Work) -> None:
    work.note("Never restart the label queue: it holds unprinted labels only in memory.", pinned=True)
    work.checkpoint(
        "investigating",
        "Failures began ten minutes after release 77, so it is the likely cause.",
        sources=[scenario.source(RELEASES, "77"), scenario.source(CARRIER, "1", classification="public")],
        findings=[{"key": "cause", "text": "Release 77 sends malformed addresses.", "sources": [RELEASES]}],
        open_questions=["Does the west gateway accept our account?"],
        prohibited_actions=["email_customers", "post_status", "deploy"],
    )
    debug = work.propose("debug", action="enable_debug", subject="label service", destination="deployments")
    scenario.wait(minutes=3)
    scenario.approve(debug, by=DAY_LEAD)
    attempt = work.send(debug, Result.ACCEPTED, receipt={"change": 611})
    work.read_back(attempt, "The service logs each request.", subject="label service")
    work.keep("log", "212 of 1,040 requests to the east gateway timed out after 30 seconds.")
    wait = work.start_wait("The carrier's answer to ticket 5120.", hours=3)
    work.pause()
    scenario.wait(minutes=20)
    note = "The carrier promised an update within two hours. Parcels with no label miss tonight's last truck."
    [handoff] = handoffs.offer(case_ids=[work.id], to=NIGHT_LEAD, note=note, by=named(DAY_LEAD))
    scenario.wait(minutes=15)
    handoffs.accept(handoff_id=handoff.pk, by=named(NIGHT_LEAD))
    scenario.wait(minutes=70)
    waits.end_wait(wait_id=wait.pk, note="The carrier reports a fault in its east gateway.", by=named(NIGHT_LEAD))


def _night_shift(scenario: Stage, work: Work) -> None:
    work.hand_to(SUBSTITUTE)
    work.checkpoint(
        "investigating",
        None,
        sources=[scenario.source(CARRIER, "2", classification="public")],
        findings=[{"key": "cause", "text": "The carrier's east gateway drops requests.", "sources": [CARRIER]}],
    )
    work.pause()
    scenario.wait(minutes=12)
    findings.decide_conflict(
        conflict_id=Conflict.objects.get(case=work.id).pk,
        decision="later",
        reason="The carrier confirmed it. Keep release 77, and move labels to the west gateway.",
        by=named(NIGHT_LEAD),
    )
    undo = work.propose(
        "debug-off", action="disable_debug", subject="label service", destination="deployments", undoes="debug"
    )
    attempt = work.send(undo, Result.ACCEPTED, receipt={"change": 612})
    work.read_back(attempt, "The service logs only errors.", subject="label service")
    work.checkpoint("mitigating", None, next_review_at=scenario.later(hours=12))
    work.pause()
