"""The page that managers open on, and the lists that its figures lead to."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone

from casekeep.dashboard.inbox import queue
from casekeep.dashboard.inbox.approvals import Approvals
from casekeep.dashboard.inbox.sections import SECTIONS
from casekeep.dashboard.metrics import bars
from casekeep.dashboard.metrics.bars import Bar, Total
from casekeep.dashboard.metrics.forms import cleaned, workflow_choices
from casekeep.dashboard.metrics.models import Alert
from casekeep.dashboard.metrics.money.views import objectives, writes_context
from casekeep.dashboard.metrics.now.queries import Now
from cases.actions import todos
from cases.models import Case
from core.rules.roles import Role
from core.web.display.quantities import duration
from core.web.pages import PageRequest, page
from core.web.paging import BoundedPaginator, bound_for

PER_PAGE = 50
# The inbox speaks to the person whose items these are.
_TITLES = {each.kind: re.sub(r" (to|for|of) you$", "", each.title) for each in SECTIONS}
_DUE = {"late": "Late", "soon": "About to be late"}
_ORDERS = {"age": "Oldest first", "due": "Due first", "amount": "Largest first"}


class WorkflowForm(forms.Form):
    def __init__(self, request: PageRequest) -> None:
        super().__init__(request.GET)
        self.fields["workflow"] = forms.ChoiceField(
            choices=[("", "All"), *workflow_choices(request.user)], required=False
        )


class WaitingForm(WorkflowForm):
    kind = forms.ChoiceField(required=False, choices=[("", "All"), *_TITLES.items()])
    due = forms.ChoiceField(required=False, choices=[("", "Any time"), *_DUE.items()])
    order = forms.ChoiceField(required=False, choices=list(_ORDERS.items()))
    currency = forms.RegexField(r"^[A-Za-z]{3}$", required=False, error_messages={"invalid": "Give three letters."})


class ActivityForm(WorkflowForm):
    name = forms.CharField(required=False, strip=False)
    hour = forms.IntegerField(required=False, min_value=0, max_value=23)


@dataclass(frozen=True)
class Row:
    entry: queue.Entry
    case: Case
    late: bool
    due_soon: bool
    claimed_by: str


@page(Role.MANAGER)
def now(request: PageRequest) -> HttpResponse:
    form = WorkflowForm(request)
    todos.catch_up()
    present = Now(request.user, cleaned(form)["workflow"])
    hours, people = list(_hours(present)), present.people()
    reviewed = present.cases_by_id([entry.case for person in people for entry in person.reviewing])
    context = {
        "title": "Now",
        "filters": form,
        "now": present,
        "scope": urlencode({"workflow": present.workflow}),
        "firing": Alert.objects.filter(person=request.user, firing_since__isnull=False).order_by("firing_since"),
        "unstaffed": present.unstaffed_checks(),
        "counts": present.backlog.counts(),
        "longest_wait": duration(present.longest_wait, units=1) if present.longest_wait else "None",
        "kinds": list(_kinds(present)),
        "awaiting": _money(present, present.awaiting_approval, "waiting", kind=Approvals.kind, order="amount"),
        "unknown": _money(present, present.unknown, "unknown-money"),
        "oldest": _rows(present, present.backlog.oldest),
        "due_next": _rows(present, present.backlog.due_next),
        "decisions": sum(each.total.count for each in hours),
        "hours": bars.scaled(hours),
        "busiest": bars.highest(hours),
        "people": [(each, [reviewed[one.case] for one in each.reviewing if one.case in reviewed]) for each in people],
        "agents": present.agents(),
    }
    return render(request, "metrics/now.html", context)


@page(Role.MANAGER)
def waiting(request: PageRequest) -> HttpResponse:
    form = WaitingForm(request)
    if not form.is_valid():
        return render(request, "metrics/waiting.html", {"title": "Waiting", "filters": form}, status=400)
    asked = dict(form.cleaned_data)
    todos.catch_up()
    present = Now(request.user, asked.pop("workflow"))
    items = present.items(**asked | {"order": asked["order"] or "age"})
    bound = bound_for(number := request.GET.get("page"), PER_PAGE)
    shown = BoundedPaginator(range(items.count(bound + 1)), PER_PAGE, bound).get_page(number)
    rows = _rows(present, items.entries(offset=(shown.number - 1) * PER_PAGE, limit=PER_PAGE))
    title = _DUE.get(asked["due"]) or (_TITLES.get(asked["kind"], "Waiting"))
    context = {"title": title, "filters": form, "page": shown, "rows": rows}
    return render(request, "metrics/waiting.html", context | objectives(request, [row.case for row in rows]))


@page(Role.MANAGER)
def unknown_money(request: PageRequest) -> HttpResponse:
    asked = cleaned(WaitingForm(request))
    present, currency = Now(request.user, asked["workflow"]), asked["currency"].upper()
    writes = present.unknown_writes().filter(currency=currency) if currency else present.unknown_writes()
    about = ["Each may have gone through", *filter(None, [present.workflow])]
    context = {"title": "Outcome unknown", "about": about, **writes_context(request, writes, currency, present.at)}
    return render(request, "metrics/effects.html", context)


@page(Role.MANAGER)
def decisions(request: PageRequest) -> HttpResponse:
    asked = cleaned(ActivityForm(request))
    present = Now(request.user, asked["workflow"])
    events, about = present.decisions(), [asked["name"], present.workflow]
    if asked["name"]:
        events = events.filter(actor__name=asked["name"])
    if asked["hour"] is not None:
        events = events.filter(hour=asked["hour"])
        about.append(f"From {asked['hour']:02}:00, for an hour")
    shown = Paginator(events.select_related("actor").order_by("-at", "-pk"), PER_PAGE).get_page(request.GET.get("page"))
    cases = present.cases_by_id([event.stream for event in shown])
    context = {
        "page": shown,
        "rows": [(event, cases[event.stream]) for event in shown],
        "about": list(filter(None, about)),
    }
    context |= objectives(request, list(cases.values()))
    return render(request, "metrics/decisions.html", {"title": "Decisions today", **context})


@page(Role.MANAGER)
def agents_at_work(request: PageRequest) -> HttpResponse:
    asked = cleaned(ActivityForm(request))
    cases = Now(request.user, asked["workflow"]).held_by_agents().select_related("lease_holder").order_by("-number")
    if asked["name"]:
        cases = cases.filter(lease_holder__name=asked["name"])
    shown = Paginator(cases, PER_PAGE).get_page(request.GET.get("page"))
    return render(request, "metrics/agents.html", {"title": "Agents at work", "page": shown})


def _link(present: Now, route: str, **query: object) -> str:
    return f"{reverse(route)}?{urlencode({'workflow': present.workflow, **query})}"


def _kinds(present: Now) -> Iterator[dict[str, Any]]:
    for section in SECTIONS:
        if totals := [each for each in present.backlog.groups if each.kind == section.kind]:
            yield {
                "section": section,
                "title": _TITLES[section.kind],
                "url": _link(present, "waiting", kind=section.kind),
                **present.backlog.counts(section.kind),
                "oldest": min(each.oldest for each in totals),
            }


def _money(present: Now, totals: dict[str, Total], route: str, **query: str) -> list[Bar]:
    return [Bar(code, each, _link(present, route, currency=code, **query), code) for code, each in totals.items()]


def _hours(present: Now) -> Iterator[Bar]:
    counts: Counter[int] = Counter()
    for row in present.decisions_by_hour:
        counts[row["hour"]] += row["count"]
    for hour in range(max([timezone.localtime(present.at).hour, *counts]) + 1):
        yield Bar(f"{hour:02}:00", Total(counts[hour]), _link(present, "decisions-today", hour=hour), noun="decision")


def _rows(present: Now, entries: list[queue.Entry]) -> list[Row]:
    cases, claims = present.cases_by_id([each.case for each in entries]), queue.claims_on(entries, present.at)
    return [
        Row(
            each,
            cases[each.case],
            late=bool(each.due and each.due <= present.at),
            due_soon=bool(each.warn and each.warn <= present.at),
            claimed_by=claims[each].person.name if each in claims else "",
        )
        for each in entries
        if each.case in cases
    ]
