from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import path, reverse
from django.utils.http import content_disposition_header

from casekeep.metrics import sheets, snapshots
from casekeep.metrics.actions import remove_prior_figure, set_prior_figures
from casekeep.metrics.catalogue import METRICS
from casekeep.metrics.forms import Filters, PriorForm, UploadForm, WhichFigure
from casekeep.metrics.panels import as_csv, panels
from casekeep.metrics.queries import prior_figures
from core.errors import Invalid, NotFound
from core.pages import PageRequest, page, submit
from core.rules.roles import Role
from core.tables.sheets import LARGEST_FILE
from core.tables.writing import CONTENT_TYPES

CASES_ON_A_PAGE = 50


@page(Role.MANAGER)
def dashboard(request: PageRequest) -> HttpResponse:
    filters = Filters(request.GET, request.user)
    context = _filtered("Dashboard", filters)
    if filters.is_valid():
        if request.method == "POST":
            snapshots.take(filters)
            return redirect(f"{reverse('metrics')}?{context['query']}")
        kept = snapshots.recent(filters)
        tally = kept or snapshots.take(filters)
        shown, others = panels(filters, tally), list(tally.usage.costs.items())[1:]
        context |= {"panels": shown, "usage": tally.usage, "other_costs": others, "counted_at": kept and kept.at}
        context |= {"compared": [panel for panel in shown if panel.prior]}
        context |= {"anything": any(panel.whole.observed for panel in shown)}
    return render(request, "metrics/dashboard.html", context)


@page(Role.MANAGER)
def behind(request: PageRequest, key: str) -> HttpResponse:
    if (metric := METRICS.get(key)) is None:
        raise NotFound("There is no such metric. Choose Dashboard in the menu to see them all.")
    filters = Filters(request.GET, request.user)
    context = _filtered(metric.title, filters) | {"metric": metric}
    if filters.is_valid():
        survey = filters.survey()
        whole = survey.figure(metric)
        shown = Paginator(range(whole.cases), CASES_ON_A_PAGE).get_page(request.GET.get("page"))
        lines = survey.behind(metric, skip=(shown.number - 1) * CASES_ON_A_PAGE, most=CASES_ON_A_PAGE)
        context |= {"whole": whole, "lines": lines, "page": shown}
    return render(request, "metrics/behind.html", context)


@page(Role.MANAGER)
def download(request: PageRequest) -> HttpResponse:
    filters = Filters(request.GET, request.user)
    if not filters.is_valid():
        raise Invalid({name: str(said[0]) for name, said in filters.errors.items()})
    given, tally = filters.cleaned_data, filters.tally()
    table = as_csv(panels(filters, tally), tally.usage, workflow=given["workflow"], origin=given["origin"])
    return _csv(table, f"metrics-{given['from']}-to-{given['to']}.csv")


@page(Role.MANAGER)
def prior(request: PageRequest) -> HttpResponse:
    by, doing = request.user, request.POST.get("do")
    form = PriorForm(request.POST if doing == "enter" else None, by)
    upload = UploadForm(request.POST, request.FILES) if doing == "upload" else UploadForm()
    which = WhichFigure(request.POST if doing == "remove" else None, by)

    def take_file() -> int:
        figures = sheets.read_figures(upload.cleaned_data["file"].read(LARGEST_FILE + 1), by)
        set_prior_figures(figures=figures, by=by)
        return len(figures)

    if submit(form, lambda: set_prior_figures(figures=[form.measured()], by=by)):
        messages.success(request, "The figure is saved.")
    elif taken := submit(upload, take_file):
        messages.success(request, f"Saved {taken.value} figure{pluralize(taken.value)}.")
    elif submit(which, lambda: remove_prior_figure(by=by, **which.cleaned_data)):
        messages.success(request, "The figure is removed.")
    else:
        context = {"title": "The prior process", "form": form, "upload": upload, "figures": prior_figures(by)}
        return render(request, "metrics/prior.html", context)
    return redirect("prior-figures")


@page(Role.MANAGER)
def prior_template(request: PageRequest) -> HttpResponse:
    return _csv(sheets.template(request.user), "prior-process.csv")


def _filtered(title: str, filters: Filters) -> dict[str, Any]:
    query = urlencode({name: filters.data[name] for name in filters.fields if name in filters.data})
    return {"title": title, "filters": filters, "query": query}


def _csv(table: bytes, name: str) -> HttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=name)
    return HttpResponse(table, content_type=CONTENT_TYPES["csv"], headers={"Content-Disposition": disposition})


urlpatterns = [
    path("", dashboard, name="metrics"),
    path("figures.csv", download, name="metrics-csv"),
    path("prior/", prior, name="prior-figures"),
    path("prior/template.csv", prior_template, name="prior-template"),
    path("<str:key>/", behind, name="metric"),
]
