"""The records that a case keeps: finding, adding and pinning them, and where each came from."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect

from cases.actions.pins import pin_record, unpin_record
from cases.actions.records import write_record
from cases.forms.fields import filled
from cases.forms.records import RecordFilter, RecordForm
from cases.models import Case
from cases.queries.cases import NO_SUCH_CASE
from cases.queries.context import OWN_KINDS
from cases.queries.records import is_context, is_pinned, search_records, view_records
from cases.views.binding import lock_case_of_route
from cases.views.case_page import CASE_READERS, CasePage
from core.errors import NotFound
from core.models import Actor
from core.rules.roles import Role
from core.web.binding import digest, form_page, shows
from core.web.display.values import label
from core.web.pages import PageRequest, page, posted
from retention.models import Folder, Record
from retention.queries.access import barred_from
from retention.queries.lineage import children_of, parents_of
from retention.rules.vocabulary import GRAPH_KINDS, MEMORY_FOLDER
from retention.views.record_page import ADMIN, DASHBOARD, record_context

PER_PAGE = 50
MAX_KINDS = 200
_PIN = ("Pin", "It will be in every brief, whole, and no agent can unpin it. It is kept no longer than before.")
_UNPIN = ("Unpin", "It stays in the case, but newer records may push it out of the brief.")


@page(*CASE_READERS)
def records(request: PageRequest, case_id: UUID) -> HttpResponse:
    case_page = CasePage.of(request, case_id)
    rows = case_page.case.folder.records.exclude(kind__in=GRAPH_KINDS)
    kinds = rows.exclude(kind__in=OWN_KINDS).order_by("kind").values_list("kind", flat=True).distinct()
    form = RecordFilter(request.GET, list(kinds[:MAX_KINDS]))
    if not form.is_valid():
        rows = rows.none()
    elif any(form.cleaned_data.values()):
        rows = search_records(case_page.case, case_page.reader, **filled(form.cleaned_data))
    ids = rows.order_by("-created_at", "pk").values_list("pk", flat=True)
    paged = Paginator(ids, PER_PAGE).get_page(request.GET.get("page"))
    found = case_page.reader.read_all(Record.objects.filter(pk__in=list(paged)).select_related("author").defer("body"))
    by_workers = list(search_records(case_page.case, case_page.reader).filter(pk__in=list(found)))
    kept = {each.id: each for each in view_records(case_page.case, by_workers, case_page.reader)}
    return case_page.render(
        "cases/records.html", tab="records", form=form, page=paged, rows=[(found[id], kept.get(id)) for id in paged]
    )


@form_page(Role.REVIEWER, lock=lock_case_of_route)
def add(request: PageRequest, case_id: UUID) -> HttpResponse:
    case_page = CasePage.of(request, case_id)
    form = RecordForm(posted(request), case_page.record, lease=case_page.lease)
    # A summary is taken to rest on the findings that stand, so it must not be kept over ones that were not shown.
    findings = digest([(each.id, each.status) for each in case_page.record.findings])
    shown = shows(request, {"Case": label(case_page.case.status), "Findings": findings})
    if done := shown.submit(form, lambda: write_record(case_id=case_id, asked=form.record(), by=request.user)):
        messages.success(request, "You kept the record.")
        return redirect("case-record", done.value.pk)
    return case_page.render("cases/record_form.html", form=form, title="Add a record", submit="Keep the record")


@page(*CASE_READERS)
def record(request: PageRequest, record_id: UUID) -> HttpResponse:
    if (case_id := _case_of(record_id)) is None:
        return _redirect_outside_cases(record_id, request.user)
    case_page = CasePage.of(request, case_id)
    related = Record.objects.select_related("author").defer("body").order_by("created_at")
    lineage = {
        "Made from": related.filter(pk__in=parents_of([record_id])),
        "Used to make": related.filter(pk__in=children_of([record_id])),
    }
    context = record_context(request, record_id, DASHBOARD)
    row = context["reading"].record
    return case_page.render(
        "cases/record.html",
        **context,
        pinned=is_pinned(row),
        may_pin=case_page.decides and is_context(row) and not (row.replaced_at or context["reading"].withheld),
        lineage=[
            (title, [(each, None) for each in case_page.reader.read_all(rows[:PER_PAGE]).values()], rows.count())
            for title, rows in lineage.items()
        ],
    )


def _case_of(record_id: UUID) -> UUID | None:
    return Case.objects.filter(folder__records=record_id).values_list("pk", flat=True).first()


def _lock_case_of(record_id: UUID) -> None:
    if case_id := _case_of(record_id):
        lock_case_of_route(case_id)


@form_page(Role.REVIEWER, lock=_lock_case_of)
def pin(request: PageRequest, record_id: UUID) -> HttpResponse:
    """Pin a record, or unpin one that is pinned."""
    if (case_id := _case_of(record_id)) is None:
        raise NotFound(NO_SUCH_CASE)
    case_page, form = CasePage.of(request, case_id), forms.Form(posted(request))
    row = case_page.reader.read(record_id)
    pinned = is_pinned(row)
    change = unpin_record if pinned else pin_record
    shown = shows(request, {"Pinned": pinned, "Status": label(row.status)})
    if shown.submit(form, lambda: change(record_id=record_id, by=request.user)):
        messages.success(request, f"You {'unpinned' if pinned else 'pinned'} the record.")
        return redirect("case-record", record_id)
    verb, effect = _UNPIN if pinned else _PIN
    return case_page.render_form(form, f"{verb} the record", f"{verb} it", effects=[effect], content=row.content)


def _redirect_outside_cases(record_id: UUID, by: Actor) -> HttpResponse:
    """For a record of a privacy request, a hold or an agent's memory. The privacy desk links to these."""
    folder = Folder.objects.filter(records=record_id, kind__in=["request", "hold", MEMORY_FOLDER]).first()
    if folder is None or barred_from(folder, by):
        raise NotFound(NO_SUCH_CASE)
    if folder.kind == MEMORY_FOLDER:
        return redirect(ADMIN.record, record_id)
    return redirect("privacy-request", folder.pk) if folder.kind == "request" else redirect("holds")
