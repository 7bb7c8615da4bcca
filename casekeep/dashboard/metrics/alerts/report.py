"""The weekly report: last week's figures beside those of the week before."""

from collections.abc import Iterator
from datetime import datetime, time, timedelta
from urllib.parse import urlencode

from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from casekeep.dashboard.metrics.bars import Total
from casekeep.dashboard.metrics.changes import Change, change, metric_change
from casekeep.dashboard.metrics.models import WeeklyReport
from casekeep.dashboard.metrics.money.queries import STANDINGS, by_currency, groups
from casekeep.dashboard.metrics.now.queries import Now
from casekeep.dashboard.metrics.periods import Step, midnight
from casekeep.dashboard.metrics.queries import MetricsQuery
from casekeep.dashboard.notices.creation import tell
from casekeep.dashboard.notices.kinds import Kind
from cases.rules.vocabulary import Origin
from core.db import clock
from core.db.transactions import action
from core.models import Actor
from core.rules.roles import Role
from core.web.display.quantities import money

SENT_AT = time(7)
# If the executor dies while it counts, another tries after this.
CLAIMED_FOR = timedelta(minutes=15)


def next_report_at(now: datetime) -> datetime:
    """The next Monday morning, in the current time zone."""
    monday = last_week(now).last + timedelta(days=1)
    mornings = (timezone.make_aware(datetime.combine(monday + timedelta(weeks=n), SENT_AT)) for n in (0, 1))
    return next(each for each in mornings if each > now)


def last_week(now: datetime) -> Step:
    today = timezone.localdate(now)
    sunday = today - timedelta(days=today.isoweekday())
    return Step(sunday - timedelta(days=6), sunday)


def due(now: datetime) -> QuerySet[WeeklyReport]:
    return WeeklyReport.objects.filter(due_at__lte=now, person__is_active=True, person__roles__contains=[Role.MANAGER])


def send_one() -> int:
    """After an outage, only the latest week is reported."""
    now = clock.now()
    if (report := due(now).select_related("person").order_by("due_at").first()) is None:
        return 0
    if due(now).filter(pk=report.pk).update(due_at=now + CLAIMED_FOR):
        with timezone.override(report.zone):
            week = last_week(now)
            _send(report.person, week, "\n".join(lines(report.person, week)), next_at=next_report_at(now))
    return 1


@action
def _send(person: Actor, week: Step, detail: str, *, next_at: datetime) -> None:
    if WeeklyReport.objects.filter(person=person).update(due_at=next_at):
        path = f"{reverse('metrics')}?{urlencode({'from': week.first, 'to': week.last})}"
        tell(person, Kind.REPORT, occasion=str(week.first), title=str(week), path=path, detail=detail)


def lines(by: Actor, week: Step) -> Iterator[str]:
    this, earlier = (MetricsQuery(by, *each.bounds, workflow=None, origin=Origin.LIVE) for each in (week, week.before))
    before = by_currency(groups(earlier))
    for currency, totals in by_currency(groups(this)).items():
        for key, total in totals.items():
            if currency and total.count:
                was = before.get(currency, {}).get(key, Total()).amount
                yield _line(
                    STANDINGS[key], money(total.amount, currency), change(was, total.amount) if before else None
                )
    tally = this.tally([], midnight(week.before.first))
    for key, (whole, _) in tally.trends.items():
        if whole.words:
            yield _line(whole.metric.title, whole.words, metric_change(tally.before[key], whole))
    for currency, cost in list(tally.usage.costs.items())[1:]:
        yield _line(f"Model cost in {currency}", money(cost, currency), None)
    counts = Now(by).backlog.counts()
    yield f"Waiting now: {counts['waiting']:,}, of which {counts['late']:,} late"


def _line(title: str, words: str, moved: Change | None) -> str:
    return f"{title}: {words}" + (f" ({moved.words.lower()})" if moved else "")
