"""Every unsettled effect that a person may see, by age and amount."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.db.models import F, QuerySet
from django.http import HttpResponse, QueryDict
from django.shortcuts import render

from cases.models import Attempt
from cases.rules.vocabulary import AttemptStatus
from cases.views.sight import CASE_READERS
from core import clock
from core.display.values import label
from core.models import Actor
from core.pages import PageRequest, page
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

    def __init__(self, query: QueryDict, attempts: QuerySet[Attempt]) -> None:
        super().__init__(query)
        self.attempts = attempts
        fields: dict[str, Any] = self.fields
        for name, column in (("destination", "revision__destination"), ("currency", "currency")):
            # A saved address keeps working once the last effect that it matched has settled.
            values = {*attempts.order_by().values_list(column, flat=True).distinct(), query.get(name, "")}
            fields[name].choices = [ANY, *((value, value) for value in sorted(values) if value and "\0" not in value)]

    @property
    def narrows(self) -> bool:
        return bool(set(self.changed_data) - {"sort"})

    def matching(self, by: Actor, now: datetime) -> QuerySet[Attempt]:
        if not self.is_valid():
            return self.attempts.none().order_by("pk")
        asked, attempts = self.cleaned_data, self.attempts
        if asked["status"]:
            attempts = attempts.filter(effects.with_status(asked["status"], now))
        if asked["destination"]:
            attempts = attempts.filter(revision__destination=asked["destination"])
        if asked["currency"]:
            attempts = attempts.filter(currency=asked["currency"])
        if asked["only"] == "overdue":
            attempts = attempts.filter(effects.overdue(now))
        if asked["only"] == "mine":
            attempts = attempts.filter(case__owner=by)
        return attempts.order_by(_ORDERS[asked["sort"] or "oldest"], "dispatched_at", "pk")


@dataclass(frozen=True)
class Line:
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
    form = Filters(request.GET, effects.unsettled(by, now))
    matching = form.matching(by, now)
    rows = effects.with_looks(matching).select_related("case__owner")
    shown = Paginator(rows, PER_PAGE).get_page(request.GET.get("page"))
    readings = Reader(by, now).read_as_written(row.revision.record_id for row in shown)
    context = {
        "title": "Workbench",
        "form": form,
        "page": shown,
        "sort": request.GET.get("sort") or "oldest",
        "lines": [_line(row, readings, now) for row in shown],
        "totals": effects.totals(matching),
        "overdue": matching.filter(effects.overdue(now)).count(),
    }
    return render(request, "reconciliation/workbench.html", context, status=200 if form.is_valid() else 400)


def _line(attempt: Attempt, readings: Readings, now: datetime) -> Line:
    status, person = attempt.status_at(now), attempt.case.owner.name if attempt.case.owner else "A reviewer"
    if status == AttemptStatus.DISPUTED:
        step = f"{person} resolves it"
    elif status == AttemptStatus.IN_FLIGHT:
        step = "Casekeep sends it" if attempt.brokered else "The sender reports"
    else:
        step = "Casekeep looks again" if attempt.is_left_to_connector(now) else f"{person} looks for it"
    subject = readings.text(attempt.revision.record_id, "subject")
    return Line(
        attempt, subject, status, attempt.is_overdue(now), looks.tried(attempt), looks.trouble(attempt, now), step
    )
