"""A manager's own alerts and weekly report."""

from decimal import Decimal
from uuid import UUID

from django.utils import timezone

from casekeep.dashboard.metrics.alerts.report import next_report_at
from casekeep.dashboard.metrics.models import Alert, WeeklyReport
from core import jobs
from core.db.transactions import action, lock_names
from core.errors import Conflict, Forbidden
from core.models import Actor
from core.rules.roles import Role

MAX_ALERTS = 20


@action
def add_alert(*, measure: str, threshold: Decimal, currency: str = "", workflow: str = "", by: Actor) -> Alert:
    by.require(Role.MANAGER)
    if workflow and not by.entitled_to(workflow):
        raise Forbidden("You can watch only your own workflows.")
    now, own = lock_names([f"alerts:{by.pk}"]), Alert.objects.filter(person=by)
    asked = {"measure": measure, "threshold": threshold, "currency": currency, "workflow": workflow}
    if own.filter(**asked).exists():
        raise Conflict("You already have this alert.")
    if own.count() >= MAX_ALERTS:
        raise Conflict(f"You have {MAX_ALERTS} alerts, which is the most. Remove one first.")
    jobs.wake("metrics")
    return Alert.objects.create(person=by, zone=timezone.get_current_timezone_name(), due_at=now, **asked)


@action
def remove_alert(*, alert_id: UUID, by: Actor) -> None:
    if not Alert.objects.filter(pk=alert_id, person=by).delete()[0]:
        raise Conflict("You have no such alert, so nothing was removed.")


@action
def choose_weekly_report(*, wanted: bool, by: Actor) -> None:
    by.require(Role.MANAGER)
    now = lock_names([f"alerts:{by.pk}"])
    if wanted:
        schedule = {"zone": timezone.get_current_timezone_name(), "due_at": next_report_at(now)}
        WeeklyReport.objects.get_or_create(person=by, defaults=schedule)
    else:
        WeeklyReport.objects.filter(person=by).delete()
