"""The record of processing: its page, its spreadsheet and its forms."""

from collections.abc import Callable

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header

from casekeep.dashboard.accountability import record, sheets
from casekeep.dashboard.accountability.forms import LABELS, ControllerForm, DeclarationForm, PurposeForm
from core.db.transactions import lock_names
from core.errors import Invalid
from core.rules.types import validate
from core.tables import writing
from core.web.binding import shows
from core.web.pages import PageRequest, posted
from retention.actions.purposes import LOCK, checked_purpose, declare_purpose, set_controller
from retention.queries import purposes
from retention.rules.processing import GENERAL, MAX_RECIPIENTS, ControllerDetails, PurposeTerms
from retention.views.desk import desk_form, desk_page

PER_PAGE = 20

_declaration = desk_form(lock=lambda: lock_names([LOCK]))


@desk_page
def overview(request: PageRequest) -> HttpResponse:
    made = record.make(request.user)
    unfinished = [each for each in made.activities if each.gaps]
    context = {
        "title": "Record of processing",
        "record": made,
        "labels": LABELS,
        "page": Paginator(made.activities, PER_PAGE).get_page(request.GET.get("page")),
        "controller_gaps": [LABELS[name] for name in made.controller.gaps],
        "gaps": [(each, [LABELS[name] for name in each.gaps]) for each in unfinished[:PER_PAGE]],
        "more_gaps": len(unfinished[PER_PAGE:]),
    }
    return render(request, "accountability/record.html", context)


@desk_page
def export(request: PageRequest) -> HttpResponse:
    if (kind := request.GET.get("format", "xlsx")) not in writing.CONTENT_TYPES:
        raise Invalid({"format": "Choose csv or xlsx."})
    made = record.make(request.user)
    table = sheets.HEADINGS, sheets.rows(made)
    data = writing.write_csv(*table) if kind == "csv" else writing.write_xlsx(*table, title="Record of processing")
    disposition = content_disposition_header(True, f"record-of-processing-{made.made_at:%Y-%m-%d}.{kind}")
    return HttpResponse(data, writing.CONTENT_TYPES[kind], headers={"Content-Disposition": str(disposition)})


@_declaration
def purpose(request: PageRequest) -> HttpResponse:
    [row] = purposes.declared([checked_purpose(request.GET.get("name", GENERAL))])
    form = PurposeForm(posted(request), initial=row.terms.model_dump(mode="json"))

    def save() -> None:
        declare_purpose(name=row.name, terms=validate(PurposeTerms, form.cleaned_data), by=request.user)

    return _edit(request, form, save, title=f"Purpose: {row}")


@_declaration
def controller(request: PageRequest) -> HttpResponse:
    form = ControllerForm(posted(request), initial=purposes.controller().details.model_dump())

    def save() -> None:
        set_controller(details=validate(ControllerDetails, form.cleaned_data), by=request.user)

    return _edit(request, form, save, title="Controller")


def _edit(request: PageRequest, form: DeclarationForm, save: Callable[[], None], *, title: str) -> HttpResponse:
    lines = {f"recipients.{index}": "recipients" for index in range(MAX_RECIPIENTS)}
    if shows(request, form.state()).submit(form, save, rename=lines):
        messages.success(request, "The record of processing is updated.")
        return redirect("processing-record")
    context = {"title": title, "form": form, "cancel_url": reverse("processing-record")}
    return render(request, "accountability/form.html", context)
