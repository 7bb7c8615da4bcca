"""Measuring each alert, and telling its manager when it passes its threshold."""

from datetime import datetime, timedelta
from decimal import Decimal
from urllib.parse import urlencode

from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from casekeep.dashboard.inbox.approvals import Approvals
from casekeep.dashboard.metrics.bars import Total
from casekeep.dashboard.metrics.measures import MEASURES, METRIC_DAYS
from casekeep.dashboard.metrics.models import Alert
from casekeep.dashboard.metrics.now.queries import Now
from casekeep.dashboard.metrics.periods import Step
from casekeep.dashboard.metrics.queries import MetricsQuery
from casekeep.dashboard.notices.creation import tell
from casekeep.dashboard.notices.kinds import Kind
from cases.actions import todos
from cases.rules.vocabulary import Origin
from core.db import clock
from core.db.transactions import action
from core.rules.roles import Role

# Longer than a page would wait: nobody is watching, and a count of half the inbox would miss an alert.
CATCH_UP_SECONDS = 60


def due(now: datetime) -> QuerySet[Alert]:
    return Alert.objects.filter(due_at__lte=now, person__is_active=True, person__roles__contains=[Role.MANAGER])


def check_one() -> int:
    now = clock.now()
    if (alert := due(now).select_related("person").order_by("due_at").first()) is None:
        return 0
    # Moving `due_at` claims the row, so that no transaction stays open while it counts.
    if due(now).filter(pk=alert.pk).update(due_at=now + MEASURES[alert.measure].checked_every):
        with timezone.override(alert.zone):
            record(alert, _value(alert, now), measured_at=now)
    return 1


@action
def record(measured: Alert, value: Decimal | None, *, measured_at: datetime) -> None:
    """Fire if it was not past its threshold before. A measurement older than the saved one is dropped."""
    alerts = Alert.objects.select_for_update().filter(pk=measured.pk)
    if (alert := alerts.exclude(checked_at__gte=measured_at).first()) is None:
        return
    alert.value, alert.checked_at = value, measured_at
    if not MEASURES[alert.measure].is_past(value, alert.threshold):
        alert.firing_since = None
    elif alert.firing_since is None:
        alert.firing_since = measured_at
        occasion, detail = f"{alert.pk}/{measured_at.isoformat()}", f"It is now {alert.value_words}."
        tell(measured.person, Kind.ALERT, occasion=occasion, title=str(alert), path=path_of(alert), detail=detail)
    alert.save(update_fields=["value", "checked_at", "firing_since"])


def path_of(alert: Alert) -> str:
    """The page of the rows that it measures."""
    query = {"workflow": alert.workflow}
    if MEASURES[alert.measure].metric:
        days, path = _days(alert.checked_at or alert.due_at), reverse("metric", args=[alert.measure])
        query |= {"from": str(days.first), "to": str(days.last)}
    else:
        path = reverse("unknown-money" if alert.measure == "unknown_money" else "waiting")
        query |= {"currency": alert.currency} | _FILTERS.get(alert.measure, {})
    return f"{path}?{urlencode({name: value for name, value in query.items() if value})}".removesuffix("?")


_FILTERS = {"late": {"due": "late"}, "awaiting_approval": {"kind": Approvals.kind, "order": "amount"}}


def _days(now: datetime) -> Step:
    today = timezone.localdate(now)
    return Step(today - timedelta(days=METRIC_DAYS - 1), today)


def _value(alert: Alert, now: datetime) -> Decimal | None:
    measure = MEASURES[alert.measure]
    if measure.metric:
        period = MetricsQuery(alert.person, *_days(now).bounds, workflow=alert.workflow, origin=Origin.LIVE)
        if measure.is_money:
            return period.usage.costs.get(alert.currency)
        rate = period.figure(measure.metric).rate
        return None if rate is None else Decimal(f"{rate:.6f}")
    todos.catch_up_fully(seconds=CATCH_UP_SECONDS)
    present = Now(alert.person, alert.workflow)
    match measure.key:
        case "longest_wait":
            return Decimal(f"{(present.longest_wait or timedelta()) / timedelta(hours=1):.6f}")
        case "awaiting_approval":
            return present.awaiting_approval.get(alert.currency, Total()).amount
        case "unknown_money":
            return present.unknown.get(alert.currency, Total()).amount
    return Decimal(present.backlog.counts()[measure.key])
