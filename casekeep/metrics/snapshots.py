"""Figures kept for the dashboard. Medians and counts of cases cannot be added up, so counting reads a whole period.

A view that covers many cases is counted when it is first opened, and from then on by a job, for as long as it is used.
"""

from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.db.models import QuerySet
from django.http import QueryDict
from django.utils import timezone

from casekeep.metrics.catalogue import METRICS
from casekeep.metrics.figures import Figure
from casekeep.metrics.forms import Filters
from casekeep.metrics.models import Snapshot
from casekeep.metrics.queries import Tally, Usage
from core import clock, keys
from core.rules.roles import Role
from retention.queries.access import folders_open_to

# A view of fewer cases than this is counted each time.
MANY_CASES = 500
# Older than the second of these, a snapshot is not shown, so a stopped worker costs only time.
COUNT_EVERY, SHOWN_FOR = timedelta(minutes=10), timedelta(minutes=15)
# After the last look. The usual period outlasts a weekend, and chosen dates are seldom wanted again.
USUAL_WANTED_FOR, CHOSEN_WANTED_FOR = timedelta(days=4), timedelta(hours=1)


def recent(filters: Filters) -> Tally | None:
    now, rows = clock.now(), Snapshot.objects.filter(key=_key(filters), **_days(filters))
    if (snapshot := rows.filter(counted_at__range=(now - SHOWN_FOR, now)).first()) is None:
        return None
    if snapshot.wanted_until < (until := _wanted_until(filters, now)) - COUNT_EVERY:
        rows.update(wanted_until=until)
    return _unpacked(snapshot)


def take(filters: Filters) -> Tally:
    """Count now, and keep the figures if they cover many cases."""
    tally, key = filters.tally(), _key(filters)
    if any(whole.cases >= MANY_CASES for whole, _ in tally.trends.values()):
        view = {"by": filters.by, "filters": filters.chosen, "zone": timezone.get_current_timezone_name()}
        wanted = {"wanted_until": _wanted_until(filters, tally.at)}
        Snapshot.objects.update_or_create(key=key, defaults=view | wanted | _counted(filters, tally))
    else:
        Snapshot.objects.filter(key=key).delete()
    return tally


def due(now: datetime) -> QuerySet[Snapshot]:
    return Snapshot.objects.filter(due_at__lte=now)


def refresh_one() -> int:
    now = clock.now()
    if (snapshot := due(now).select_related("by").order_by("due_at").first()) is None:
        return 0
    # The date is the claim, so that no transaction stays open while it counts.
    if not due(now).filter(pk=snapshot.pk).update(due_at=now + COUNT_EVERY):
        return 1
    unchanged, by = Snapshot.objects.filter(pk=snapshot.pk, counted_at=snapshot.counted_at), snapshot.by
    with timezone.override(snapshot.zone):
        filters = Filters(QueryDict(urlencode(snapshot.filters)), by)
        wanted = snapshot.wanted_until > now and by.has(Role.MANAGER)
        if wanted and filters.is_valid() and _key(filters) == snapshot.key:
            unchanged.update(**_counted(filters, filters.tally()))
        else:
            unchanged.delete()
    return 1


def _key(filters: Filters) -> str:
    view = (folders_open_to(filters.by), filters.chosen, timezone.get_current_timezone_name())
    return keys.pseudonym("dashboard", *map(str, (*view, settings.IDLE_DAYS, *METRICS)))


def _days(filters: Filters) -> dict[str, Any]:
    return {"first_day": filters.cleaned_data["from"], "last_day": filters.cleaned_data["to"]}


def _wanted_until(filters: Filters, now: datetime) -> datetime:
    return now + (CHOSEN_WANTED_FOR if filters.chosen.keys() & {"from", "to"} else USUAL_WANTED_FOR)


def _counted(filters: Filters, tally: Tally) -> dict[str, Any]:
    usage = tally.usage
    figures = {
        # Lists, since jsonb reorders an object's keys.
        "costs": [(currency, str(total)) for currency, total in usage.costs.items()],
        "tokens": [usage.input_tokens, usage.output_tokens],
        "trends": {key: [_packed(each) for each in (whole, *steps)] for key, (whole, steps) in tally.trends.items()},
    }
    return _days(filters) | {"figures": figures, "counted_at": tally.at, "due_at": tally.at + COUNT_EVERY}


def _packed(figure: Figure) -> dict[str, Any]:
    values = {name: value for name, value in vars(figure).items() if name != "metric" and value is not None}
    return values | ({"total": str(figure.total)} if "total" in values else {})


def _unpacked(snapshot: Snapshot) -> Tally:
    kept, trends = snapshot.figures, {}
    for key, metric in METRICS.items():
        whole, *steps = (
            Figure(metric, **values | ({"total": Decimal(values["total"])} if "total" in values else {}))
            for values in kept["trends"][key]
        )
        trends[key] = whole, steps
    usage = Usage({currency: Decimal(total) for currency, total in kept["costs"]}, *kept["tokens"])
    return Tally(snapshot.counted_at, usage, trends)
