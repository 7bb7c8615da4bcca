"""The page of money totals, and the list that each of its figures leads to."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django import forms
from django.core.paginator import Page, Paginator
from django.db.models import Count, QuerySet, Sum
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from casekeep.dashboard.metrics.bars import Bar, Total, highest, scaled
from casekeep.dashboard.metrics.changes import change
from casekeep.dashboard.metrics.forms import FilterForm, cleaned
from casekeep.dashboard.metrics.money import queries
from casekeep.dashboard.metrics.money.queries import BREAKDOWNS, STANDINGS, Group
from casekeep.dashboard.metrics.periods import Step, midnight
from cases.models import Case
from core.db import clock
from core.rules.roles import Role
from core.web.pages import PageRequest, page
from retention.queries.access import Reader

PER_PAGE, GROUPS_SHOWN = 50, 8
# In an address, for the writes that have no amount.
NO_CURRENCY = "none"


class Selection(forms.Form):
    """Which of a period's writes are meant."""

    currency = forms.CharField(required=False, max_length=4)
    standing = forms.ChoiceField(required=False, choices=list(STANDINGS.items()))
    by = forms.ChoiceField(required=False, choices=[(key, key) for key in BREAKDOWNS])
    group = forms.CharField(required=False, strip=False)


@dataclass(frozen=True)
class Charts:
    """Draws the writes of one currency and standing."""

    filters: FilterForm
    currency: str
    standing: str

    def whole(self, total: Total, before: Total | None) -> Bar:
        return self._bar(STANDINGS[self.standing], total, before, self.filters.period)

    def trend(self, by_step: list[list[Group]]) -> list[Bar]:
        steps = zip(self.filters.steps, by_step, strict=True)
        return scaled([self._bar(str(step), queries.total(self._drawn(each)), None, step) for step, each in steps])

    def breakdown(self, key: str, found: list[Group], earlier: list[Group]) -> list[Bar]:
        breakdown, period = BREAKDOWNS[key], self.filters.period
        totals, before = (queries.by_group(self._drawn(each), breakdown) for each in (found, earlier))
        bars = [
            self._bar(
                breakdown.label(name), each, before.get(name, Total()) if earlier else None, period, by=key, group=name
            )
            for name, each in totals.items()
        ]
        return scaled(bars)

    def _drawn(self, found: list[Group]) -> list[Group]:
        return queries.only(found, currency=self.currency, standing=self.standing)

    def _bar(self, label: str, total: Total, before: Total | None, days: Step, **group: str) -> Bar:
        query = self.filters.query_for(days, currency=self.currency or NO_CURRENCY, standing=self.standing, **group)
        moved = None
        if before and (before.count or total.count):
            sizes = before.size(self.currency), total.size(self.currency)
            moved = change(*sizes, more_is_better=None if self.standing == "confirmed" else False)
        return Bar(label, total, f"{reverse('money-effects')}?{query}", self.currency, change=moved)


@page(Role.MANAGER)
def money(request: PageRequest) -> HttpResponse:
    filters, asked = FilterForm(request.GET, request.user), cleaned(Selection(request.GET))
    context: dict[str, Any] = {"title": "Metrics", "filters": filters, "query": filters.query}
    if filters.is_valid():
        context |= _charts(filters, asked)
    return render(request, "metrics/money.html", context)


@page(Role.MANAGER)
def effects(request: PageRequest) -> HttpResponse:
    filters, asked = FilterForm(request.GET, request.user), cleaned(Selection(request.GET))
    workflow, period, currency = cleaned(filters)["workflow"], filters.metrics_query(), asked["currency"]
    writes, about = queries.sent(period), [str(filters.period), *filter(None, [workflow])]
    names = {"standing": asked["standing"]} if asked["standing"] else {}
    if currency:
        names["currency"] = "" if currency == NO_CURRENCY else currency
    writes = writes.filter(**names)
    if breakdown := BREAKDOWNS.get(asked["by"]):
        writes = queries.grouped(writes, breakdown).filter(group=asked["group"])
        names[breakdown.key] = asked["group"]
        about.append(f"{breakdown.key.title()}: {breakdown.label(asked['group'])}")
    found = queries.only(queries.groups(period), **names)
    shown = _page(request, total := queries.total(found))
    writes = queries.leading(period, writes, found, shown.end_index())
    context = {"title": STANDINGS.get(asked["standing"], "Actions sent"), "about": about, "query": filters.query}
    return render(
        request, "metrics/effects.html", context | _listed(request, writes, shown, total, currency, period.now)
    )


def writes_context(request: PageRequest, writes: QuerySet[Any], currency: str, now: datetime) -> dict[str, Any]:
    """The context for `metrics/effects.html`, for writes of which no totals are kept."""
    total = Total(*writes.aggregate(count=Count("*"), total=Sum("amount", default=0)).values())
    return _listed(request, writes, _page(request, total), total, currency, now)


def _page(request: PageRequest, total: Total) -> Page[int]:
    return Paginator(range(total.count), PER_PAGE).get_page(request.GET.get("page"))


def _listed(
    request: PageRequest, writes: QuerySet[Any], shown: Page[int], total: Total, currency: str, now: datetime
) -> dict[str, Any]:
    """A page of writes, the largest first. They have a total only if they are all in `currency`."""
    in_order = writes.select_related("case", "revision__by").order_by("currency", "-amount", "-dispatched_at", "pk")
    # Whole rows are too wide to sort quickly.
    ids = list(in_order.values_list("pk", flat=True)[(shown.number - 1) * PER_PAGE : shown.end_index()])
    rows = list(in_order.filter(pk__any=ids))
    return {
        "page": shown,
        "rows": [(attempt, attempt.status_at(now)) for attempt in rows],
        "currency": currency,
        "total": total if currency not in ("", NO_CURRENCY) else None,
        **objectives(request, [attempt.case for attempt in rows]),
    }


def objectives(request: PageRequest, cases: list[Case]) -> dict[str, Any]:
    """The context for `metrics/case_cell.html`: what each case is about, where the manager may read that."""
    tasks = Reader(request.user, clock.now()).read_many(case.task_id for case in cases)
    return {"objectives": {case.pk: tasks.text(case.task_id, "objective") for case in cases}}


def _charts(filters: FilterForm, asked: dict[str, str]) -> dict[str, Any]:
    period, starts = filters.metrics_query(), [midnight(each.first) for each in (filters.period.before, *filters.steps)]
    earlier, *by_step = queries.groups_between(period, [*starts, period.end])
    found = [group for step in by_step for group in step]
    totals, before = queries.by_currency(found), queries.by_currency(earlier)
    # A currency that was used only in the period before has fallen to zero.
    totals |= {currency: dict.fromkeys(STANDINGS, Total()) for currency in before if currency not in totals}
    if not totals:
        return {}
    rows = {
        currency or NO_CURRENCY: [
            Charts(filters, currency, key).whole(total, before.get(currency, {}).get(key, Total()) if before else None)
            for key, total in standings.items()
        ]
        for currency, standings in totals.items()
    }
    currency = asked["currency"] if asked["currency"] in rows else next(iter(rows))
    charts = Charts(filters, "" if currency == NO_CURRENCY else currency, asked["standing"] or "confirmed")
    trend = charts.trend(by_step)
    breakdowns = [(each, charts.breakdown(key, found, earlier)) for key, each in BREAKDOWNS.items()]
    return {
        "totals": rows,
        "standings": STANDINGS,
        "currency": currency,
        "standing": charts.standing,
        "standing_title": STANDINGS[charts.standing],
        "trend": trend,
        "highest": highest(trend),
        "breakdowns": [(each, bars[:GROUPS_SHOWN], bars[GROUPS_SHOWN:]) for each, bars in breakdowns if bars],
    }
