"""What is kept, and what has been destroyed."""

from django import forms
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import render

from core import jobs
from core.db import clock
from core.errors import NotFound
from core.fields import choices
from core.models import Heartbeat
from core.web.pages import PageRequest
from core.web.paging import bounded_page
from retention.forms.fields import CaseField
from retention.models import Destruction, PendingDisposal
from retention.queries import inventory
from retention.queries.access import about_a_restricted_subject
from retention.queries.requests import WHY_KEPT
from retention.rules.vocabulary import Cause, Obstacle
from retention.views.desk import PER_PAGE, desk_page


class RowFilters(forms.Form):
    code = forms.CharField(required=False)
    purpose = forms.CharField(required=False)
    age = forms.ChoiceField(required=False, choices=[(key, age.label) for key, age in inventory.AGES.items()])
    obstacle = forms.ChoiceField(required=False, choices=choices(Obstacle))


class DisposalFilters(forms.Form):
    cause = forms.ChoiceField(required=False, choices=[("", "Any"), *choices(Cause)])
    case = CaseField(required=False)
    request = forms.UUIDField(required=False, widget=forms.HiddenInput)


@desk_page
def overview(request: PageRequest) -> HttpResponse:
    classes, purposes = inventory.take(clock.now())
    tables = [("Class", "code", classes), ("Purpose", "purpose", purposes)] if classes else []
    context = {"title": "Inventory", "ages": inventory.AGES.values(), "tables": tables}
    return render(request, "retention/desk/inventory.html", context)


@desk_page
def rows(request: PageRequest) -> HttpResponse:
    form, now = RowFilters(request.GET), clock.now()
    if not form.is_valid():
        raise NotFound("The inventory has no such count. Choose Inventory in the menu, and follow one from there.")
    asked = form.cleaned_data
    purpose = asked["purpose"] if "purpose" in request.GET else None
    records = inventory.rows(now, code=asked["code"], purpose=purpose, age=asked["age"])
    if asked["obstacle"]:
        records = records.filter(pending_disposal__obstacle=asked["obstacle"])
    described = records.defer("body").annotate(subject_restricted=about_a_restricted_subject())
    context = {
        "title": "Records kept",
        "asked": asked,
        "unlimited": purpose == "",
        "age": inventory.AGES.get(asked["age"]),
        "page": bounded_page(described.order_by("created_at", "pk"), request.GET.get("page"), PER_PAGE),
    }
    return render(request, "retention/desk/inventory_rows.html", context)


@desk_page
def disposals(request: PageRequest) -> HttpResponse:
    form, entries = DisposalFilters(request.GET), Destruction.objects.none()
    if form.is_valid():
        asked = {
            "record__folder" if name == "case" else name: value for name, value in form.cleaned_data.items() if value
        }
        entries = Destruction.objects.filter(**asked).select_related("record", "by").defer("record__search")
    waiting = (
        PendingDisposal.objects.exclude(obstacle="").order_by("obstacle").values_list("obstacle").annotate(Count("pk"))
    )
    beats, now = Heartbeat.objects.in_bulk(), clock.now()
    disposing = [(jobs.registered()[name], beats.get(name)) for name in ("expiry", "propagation")]
    context = {
        "title": "Disposal log",
        "form": form,
        "page": bounded_page(entries.order_by("-id"), request.GET.get("page"), PER_PAGE),
        "jobs": [(job.name, job.backlog_label(beat, now), beat and beat.ran_at) for job, beat in disposing],
        "waiting": [{"obstacle": name, "records": count, "why": WHY_KEPT[Obstacle(name)]} for name, count in waiting],
    }
    return render(request, "retention/desk/disposals.html", context)
