"""The manager sets service levels and an alert, one reviewer saves a view, and another goes on leave."""

from datetime import time, timedelta
from decimal import Decimal

from casekeep.dashboard.inbox.actions import save_view
from casekeep.dashboard.metrics.alerts.actions import add_alert
from casekeep.dashboard.team.actions import set_hours, set_level
from casekeep.demo import billing
from casekeep.demo.stage import Stage
from cases.actions.absences import add_absence
from cases.models import Workflow
from core.actions.actors import Access, add_person, named
from core.db import clock
from core.rules.roles import Role

STARTED_AGO = timedelta(days=1)
HOUR = timedelta(hours=1)


def run(scenario: Stage) -> None:
    by = named("manager")
    # Round the clock, so that the same items are late whenever the demo is started.
    workflow = Workflow.objects.get(pk=billing.WORKFLOW)
    set_level(kind="approvals", workflow=workflow, within=4 * HOUR, warn_before=HOUR, by=by)
    office = set_hours(name="Office", zone="Europe/Berlin", weekdays=range(1, 6), opens=time(9), closes=time(17), by=by)
    finance = named("finance-reviewer")
    set_level(kind="unknown", within=8 * HOUR, warn_before=2 * HOUR, hours=office, escalate_to=finance, by=by)
    add_alert(measure="awaiting_approval", threshold=Decimal(5000), currency="EUR", by=by)
    save_view(name="Largest first", query="section=approvals&order=amount", by=named("reviewer"))

    away = add_person(name="weekend-reviewer", access=Access(roles=[Role.REVIEWER]), by=None)
    add_absence(person=away, ends_at=clock.now() + timedelta(weeks=2), cover=named("reviewer"), by=by)
