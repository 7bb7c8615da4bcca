"""The demo's running processes: a simulated payment service, and an agent that dispatches to it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db.models import QuerySet

from casekeep.demo.cast import SIMULATED_PAYMENTS, SUPPORT
from casekeep.operations.embedded import services
from casekeep.operations.embedded.home import Home
from casekeep.operations.embedded.supervisor import Service
from cases.actions import leases
from cases.actions.dispatch import dispatch
from cases.models import Proposal
from cases.queries import cases
from cases.queries.case_state import CaseState
from cases.rules.vocabulary import CaseStatus, OutcomeStatus
from core.actions.actors import named
from core.db import clock
from core.errors import Problem
from reconciliation.actions.destinations import DestinationSettings, set_destination


@contextmanager
def companions(home: Home) -> Iterator[list[Service]]:
    """The processes to supervise. The service's port differs at each start, so its destination is set each time."""
    with services.listen(0) as listener:
        url = "http://{}:{}/refunds".format(*listener.getsockname())
        connector = {"type": "http", "send": {"url": url}, "readback": {"url": url + "/{idempotency_key}"}}
        settings = DestinationSettings(connector=connector, brokered=True, synthetic=True, settle_seconds=30)
        set_destination(name=SIMULATED_PAYMENTS, settings=settings, by=None)
        python, ledger = [sys.executable, "-P", "-m"], home.folder("demo") / "simulated-payments.jsonl"
        payments = [*python, "casekeep.demo.payments", str(listener.fileno()), str(ledger)]
        yield [
            Service("demo-payments", payments, inherit=[listener.fileno()], stops_last=True),
            Service("demo-agent", [*python, "django", "run_demo_agent", "--settings=casekeep.settings"]),
        ]


def first_step() -> Proposal | None:
    """The refund that a newcomer should approve, as long as nobody has decided on it."""
    return _open_proposals().filter(current__approvals=None, current__refusals=None, outcome__attempts=None).first()


def dispatch_approved() -> None:
    """One round of the agent's work. It asks only for what the gate would allow, so as not to fill the timeline."""
    agent, now = named(SUPPORT), clock.now()
    for proposal in _open_proposals().select_related("outcome"):
        case, key = cases.load_unchecked(proposal.case_id), proposal.outcome.key
        ruling = CaseState(case, now).ruling()
        if case.leased_to(now) not in (None, agent) or ruling.against_dispatch(key) or ruling.needs_fresh_read(key):
            continue
        # A person may take the case over, or deactivate the agent, at any point.
        with suppress(Problem):
            resumed = leases.resume(case_id=case.pk, by=agent)
            if lease := leases.token_for(resumed.case, agent, clock.now()):
                dispatch(proposal_id=proposal.pk, lease=lease, by=agent)
                leases.pause(case_id=case.pk, lease=lease, by=agent)


def _open_proposals() -> QuerySet[Proposal]:
    return Proposal.objects.filter(
        current__destination=SIMULATED_PAYMENTS, case__status=CaseStatus.OPEN, outcome__status=OutcomeStatus.OPEN
    )
