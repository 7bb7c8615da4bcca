"""An incident in which two sources name different causes. Both readings are kept for the owner."""

from datetime import timedelta

from casekeep.demo.cast import ON_CALL, SUBSTITUTE
from casekeep.demo.stage import Stage

STARTED_AGO = timedelta(minutes=75)


def run(scenario: Stage) -> None:
    releases = scenario.source("deploys://checkout/history", "418", max_age="P1D")
    work = scenario.open_case(
        ON_CALL,
        workflow="incidents",
        reference="incident-207",
        conversation="Incident 207 channel",
        objective="Find out why one checkout in twelve is failing, and stop it.",
        deadline=scenario.later(days=3),
        outcomes=[
            {"key": "cause", "description": "Establish the cause."},
            {"key": "mitigation", "description": "Bring failures back under 1%.", "after": ["cause"]},
        ],
    )
    work.checkpoint(
        "investigating",
        "Failures rose from 0.4% to 8% within five minutes of release 418.",
        sources=[releases],
        findings=[
            {
                "key": "cause",
                "text": "Release 418 shortened the card time-out from 10 seconds to 3.",
                "sources": [releases["uri"]],
            },
            {"key": "reach", "text": "Only card payments fail. Bank transfers are unaffected."},
        ],
        prohibited_actions=["restart_database"],
    )
    work.pause()
    scenario.wait(minutes=18)
    status = scenario.source(
        "https://status.payments.example/incidents/93", "2", classification="public", max_age="P1D"
    )
    work.hand_to(SUBSTITUTE)
    work.checkpoint(
        "investigating",
        "The payment provider reports a fault that began before the release. If so, rolling back will not help.",
        sources=[releases, status],
        findings=[
            {
                "key": "cause",
                "text": "The payment provider has been dropping card requests since ten minutes before release 418.",
                "sources": [status["uri"]],
            }
        ],
        open_questions=["Roll back release 418, or move card payments to the standby provider?"],
    )
    work.pause()
