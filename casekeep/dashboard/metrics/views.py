from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import path
from django.utils.http import content_disposition_header

from casekeep.dashboard.metrics import sheets
from casekeep.dashboard.metrics.actions import PRIOR_LOCK, remove_prior_figure, set_prior_figures
from casekeep.dashboard.metrics.alerts import views as alert_views
from casekeep.dashboard.metrics.catalogue import METRICS
from casekeep.dashboard.metrics.forms import FilterForm, PriorFigureKeyForm, PriorForm, UploadForm, cleaned
from casekeep.dashboard.metrics.money import views as money_views
from casekeep.dashboard.metrics.now import views as now_views
from casekeep.dashboard.metrics.panels import as_csv, panels
from casekeep.dashboard.metrics.queries import prior_figures
from casekeep.dashboard.metrics.spot_checks import by_tier, check_list
from core.db.transactions import lock_names
from core.errors import Conflict, NotFound
from core.rules.roles import Role
from core.tables.sheets import MAX_FILE_BYTES
from core.tables.writing import CONTENT_TYPES
from core.web.binding import form_page, shows
from core.web.pages import PageRequest, page

PER_PAGE = 50


@page(Role.MANAGER)
def dashboard(request: PageRequest) -> HttpResponse:
    filters = FilterForm(request.GET, request.user)
    context = _filtered("Metrics", filters)
    if filters.is_valid():
        tally = filters.tally()
        all_panels, others = panels(filters, tally), list(tally.usage.costs.items())[1:]
        context |= {"panels": all_panels, "usage": tally.usage, "other_costs": others}
        context |= {"before_query": filters.query_for(filters.period.before)}
        context |= {"compared": [panel for panel in all_panels if panel.prior]}
        context |= {"has_data": any(panel.whole.observed for panel in all_panels)}
        context |= {"tiers": Paginator(by_tier(filters.metrics_query()), PER_PAGE).get_page(request.GET.get("page"))}
    return render(request, "metrics/dashboard.html", context)


@page(Role.MANAGER)
def metric_cases(request: PageRequest, key: str) -> HttpResponse:
    if (metric := METRICS.get(key)) is None:
        raise NotFound("There is no such metric. Choose Metrics in the menu to see them all.")
    filters = FilterForm(request.GET, request.user)
    context = _filtered(metric.title, filters) | {"metric": metric}
    if filters.is_valid():
        metrics_query = filters.metrics_query()
        whole = metrics_query.figure(metric)
        shown = Paginator(range(whole.cases), PER_PAGE).get_page(request.GET.get("page"))
        rows = metrics_query.by_case(whole, offset=(shown.number - 1) * PER_PAGE, limit=PER_PAGE)
        context |= {"whole": whole, "rows": rows, "page": shown}
    return render(request, "metrics/cases.html", context)


@page(Role.MANAGER)
def download(request: PageRequest) -> HttpResponse:
    filters = FilterForm(request.GET, request.user)
    given, tally = cleaned(filters), filters.tally()
    table = as_csv(panels(filters, tally), tally.usage, workflow=given["workflow"], origin=given["origin"])
    return _csv(table, f"metrics-{given['from']}-to-{given['to']}.csv")


@form_page(Role.MANAGER, lock=lambda: lock_names([PRIOR_LOCK]))
def prior(request: PageRequest) -> HttpResponse:
    by, operation = request.user, request.POST.get("do")
    form = PriorForm(request.POST if operation == "enter" else None, by)
    upload = UploadForm(request.POST, request.FILES) if operation == "upload" else UploadForm()
    which = PriorFigureKeyForm(request.POST if operation == "remove" else None, by)

    def import_file() -> int:
        figures = sheets.read_figures(upload.cleaned_data["file"].read(MAX_FILE_BYTES + 1), by)
        set_prior_figures(figures=figures, by=by)
        return len(figures)

    def remove() -> None:
        if not remove_prior_figure(by=by, **which.cleaned_data):
            raise Conflict("There is no such figure, so nothing was removed.")

    saved = list(prior_figures(by))
    figures = {f"{each.title}, {each.workflow or 'all together'}": each.words for each in saved}
    shown = shows(request, {"Saved figures": figures})
    if shown.submit(form, lambda: set_prior_figures(figures=[form.new_figure()], by=by)):
        messages.success(request, "The figure is saved.")
    elif imported := shown.submit(upload, import_file):
        messages.success(request, f"Saved {imported.value} figure{pluralize(imported.value)}.")
    elif shown.submit(which, remove):
        messages.success(request, "The figure is removed.")
    elif chosen := next((each for each in saved if str(each.pk) == request.GET.get("remove")), None):
        return render(request, "metrics/remove.html", {"title": "Remove this figure?", "figure": chosen})
    else:
        context = {"title": "The prior process", "form": form, "upload": upload, "which": which, "figures": saved}
        return render(request, "metrics/prior.html", context)
    return redirect("prior-figures")


@page(Role.MANAGER)
def prior_template(request: PageRequest) -> HttpResponse:
    return _csv(sheets.template(request.user), "prior-process.csv")


def _filtered(title: str, filters: FilterForm) -> dict[str, Any]:
    return {"title": title, "filters": filters, "query": filters.query}


def _csv(table: bytes, name: str) -> HttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=name)
    return HttpResponse(table, content_type=CONTENT_TYPES["csv"], headers={"Content-Disposition": disposition})


urlpatterns = [
    path("", dashboard, name="metrics"),
    path("figures.csv", download, name="metrics-csv"),
    path("now/", now_views.now, name="now"),
    path("now/waiting/", now_views.waiting, name="waiting"),
    path("now/unknown/", now_views.unknown_money, name="unknown-money"),
    path("now/decisions/", now_views.decisions, name="decisions-today"),
    path("now/agents/", now_views.agents_at_work, name="agents-at-work"),
    path("money/", money_views.money, name="money"),
    path("money/effects/", money_views.effects, name="money-effects"),
    path("spot-checks/", check_list, name="spot-checks"),
    path("alerts/", alert_views.alerts, name="alerts"),
    path("prior/", prior, name="prior-figures"),
    path("prior/template.csv", prior_template, name="prior-template"),
    path("<str:key>/", metric_cases, name="metric"),
]
