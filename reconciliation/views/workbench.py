"""Every unsettled effect that a person may see, by age and amount."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.db.models import F, QuerySet
from django.http import HttpResponse, QueryDict
from django.shortcuts import render

from cases.models import Attempt, Destination
from cases.queries.attempts import acting_owner, name_of
from cases.rules.vocabulary import AttemptStatus
from cases.views.case_page import CASE_READERS
from core.db import clock
from core.models import Actor
from core.web.display.values import label
from core.web.pages import PageRequest, page
from reconciliation.queries import workbench as effects
from reconciliation.views import looks
from retention.queries.access import Reader, Readings

PER_PAGE = 50
ANY = ("", "Any")
_STATUSES = (AttemptStatus.DISPUTED, AttemptStatus.UNKNOWN, AttemptStatus.ACKNOWLEDGED, AttemptStatus.IN_FLIGHT)
_ORDERS = {
    "oldest": F("dispatched_at").asc(),
    "newest": F("dispatched_at").desc(),
    "largest": F("amount").desc(nulls_last=True),
    "smallest": F("amount").asc(nulls_last=True),
}


class Filters(forms.Form):
    status = forms.ChoiceField(required=False, choices=[ANY, *((each.value, label(each)) for each in _STATUSES)])
    destination = forms.ChoiceField(required=False)
    currency = forms.ChoiceField(required=False)
    only = forms.ChoiceField(
        label="Show", required=False, choices=[("", "All"), ("overdue", "Overdue"), ("mine", "My cases")]
    )
    sort = forms.ChoiceField(required=False, choices=[(name, f"{label(name)} first") for name in _ORDERS])

    def __init__(self, query: QueryDict, attempts: QuerySet[Attempt], now: datetime) -> None:
        super().__init__(query)
        self.attempts = attempts
        fields: dict[str, Any] = self.fields
        self.all_totals = effects.totals(attempts, now)
        offered = {
            "destination": list(Destination.objects.values_list("name", flat=True)),
            "currency": [each["currency"] for each in self.all_totals],
        }
        for name, known in offered.items():
            # A saved address keeps working once the last effect that it matched has settled.
            values = {*known, query.get(name, "")}
            fields[name].choices = [ANY, *((value, value) for value in sorted(values) if value and "\0" not in value)]

    @property
    def narrows(self) -> bool:
        return bool(set(self.changed_data) - {"sort"})

    def matching(self, by: Actor, now: datetime) -> QuerySet[Attempt]:
        if not self.is_valid():
            return self.attempts.none().order_by("pk")
        chosen, attempts = self.cleaned_data, self.attempts
        if chosen["status"]:
            attempts = attempts.filter(effects.with_status(chosen["status"], now))
        if chosen["destination"]:
            attempts = attempts.filter(revision__destination=chosen["destination"])
        if chosen["currency"]:
            attempts = attempts.filter(currency=chosen["currency"])
        if chosen["only"] == "overdue":
            attempts = attempts.filter(effects.overdue(now))
        if chosen["only"] == "mine":
            attempts = attempts.filter(case__owner=by)
        return attempts.order_by(_ORDERS[chosen["sort"] or "oldest"], "dispatched_at", "pk")


@dataclass(frozen=True)
class WorkbenchRow:
    attempt: Attempt
    subject: str | None
    status: AttemptStatus
    overdue: bool
    tried: str
    trouble: str | None
    next: str


@page(*CASE_READERS)
def workbench(request: PageRequest) -> HttpResponse:
    by, now = request.user, clock.now()
    form = Filters(request.GET, effects.unsettled(by, now), now)
    matching = form.matching(by, now)
    totals = effects.totals(matching, now) if form.narrows or form.errors else form.all_totals
    shown = Paginator(range(sum(each["count"] for each in totals)), PER_PAGE).get_page(request.GET.get("page"))
    # Only the page's own rows are joined to their cases.
    ids = list(matching.values_list("pk", flat=True)[(shown.number - 1) * PER_PAGE : shown.number * PER_PAGE])
    found = effects.with_looks(Attempt.objects.all()).select_related("case__owner", "case__folder__scope").in_bulk(ids)
    attempts = [found[id] for id in ids]
    readings = Reader(by, now).read_as_written(each.revision.record_id for each in attempts)
    context = {
        "title": "Workbench",
        "form": form,
        "page": shown,
        "sort": request.GET.get("sort") or "oldest",
        "rows": [_row(row, readings, now) for row in attempts],
        "totals": [each for each in totals if each["total"] is not None],
        "overdue": sum(each["overdue"] for each in totals),
    }
    return render(request, "reconciliation/workbench.html", context, status=200 if form.is_valid() else 400)


def _row(attempt: Attempt, readings: Readings, now: datetime) -> WorkbenchRow:
    status, person = attempt.status_at(now), name_of(acting_owner(attempt.case)) or "A reviewer"
    if status == AttemptStatus.DISPUTED:
        next_step = f"{person} resolves it"
    elif attempt.is_postponed(now):
        next_step = "It waits, because the destination asked Casekeep to slow down"
    elif status == AttemptStatus.IN_FLIGHT:
        next_step = "Casekeep sends it" if attempt.brokered else "The sender reports"
    else:
        next_step = "Casekeep looks again" if attempt.is_left_to_connector(now) else f"{person} looks for it"
    subject = readings.text(attempt.revision.record_id, "subject")
    return WorkbenchRow(
        attempt,
        subject,
        status,
        attempt.is_overdue(now),
        looks.looks_summary(attempt),
        looks.connector_problem(attempt, now),
        next_step,
    )
