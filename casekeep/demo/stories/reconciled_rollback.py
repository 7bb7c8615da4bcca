"""A roll-back timed out. A person found that it had happened, so it was never sent twice."""

from datetime import timedelta

from casekeep.demo.cast import ON_CALL
from casekeep.demo.stage import Stage
from cases.actions.evidence import verify
from cases.rules.vocabulary import Result
from core.actions.actors import named

STARTED_AGO = timedelta(days=9)


def run(scenario: Stage) -> None:
    work = scenario.open_case(
        ON_CALL,
        workflow="incidents",
        reference="incident-198",
        conversation="Incident 198 channel",
        objective="Restore product search, which has found nothing since release 402.",
        outcomes=[{"key": "rollback", "description": "Roll search back to release 401."}],
    )
    work.checkpoint("diagnosed", "Release 402 reads from an index that has not been built yet.")
    rollback = work.propose(
        "rollback",
        action="roll_back",
        subject="search service",
        destination="deployments",
        arguments={"to_release": 401},
    )
    scenario.wait(minutes=2)
    scenario.approve(rollback)
    attempt = work.send(rollback, Result.NO_RESPONSE, error="Gateway time-out.", http_status=504)
    work.pause()
    scenario.wait(minutes=9)
    seen = "The deployment console shows release 401 on all six servers."
    verify(attempt_id=attempt.pk, found=True, evidence=seen, by=named("reviewer"))
    work.checkpoint("resolved", "The roll-back had gone through, and searches find products again.")
    work.close("Rolled back. Search was down for 26 minutes.")
