"""The records that a case keeps, and where each came from."""

from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect

from cases.models import Case
from cases.queries.cases import NO_SUCH_CASE
from cases.views.sight import CASE_READERS, Sight
from core.errors import NotFound
from core.models import Actor
from core.pages import PageRequest, page
from retention.models import Folder, Record
from retention.queries.access import barred_from
from retention.record_pages import DASHBOARD, record_context
from retention.rules.vocabulary import GRAPH_KINDS

PER_PAGE = 50


@page(*CASE_READERS)
def records(request: PageRequest, case_id: UUID) -> HttpResponse:
    sight = Sight.of(request, case_id)
    ids = (
        sight.case.folder.records.exclude(kind__in=GRAPH_KINDS)
        .order_by("-created_at", "pk")
        .values_list("pk", flat=True)
    )
    listed = Paginator(ids, PER_PAGE).get_page(request.GET.get("page"))
    found = sight.reader.read_all(Record.objects.filter(pk__in=list(listed)).select_related("author").defer("body"))
    return sight.render("cases/records.html", tab="records", page=listed, readings=[found[id] for id in listed])


@page(*CASE_READERS)
def record(request: PageRequest, record_id: UUID) -> HttpResponse:
    case_id = Case.objects.filter(folder__records=record_id).values_list("pk", flat=True).first()
    if case_id is None:
        return _to_its_paper(record_id, request.user)
    sight = Sight.of(request, case_id)
    related = Record.objects.select_related("author").defer("body").order_by("created_at")
    lineage = {
        "Made from": related.filter(child_edges__child=record_id),
        "Used to make": related.filter(parent_edges__parent=record_id),
    }
    return sight.render(
        "cases/record.html",
        **record_context(request, record_id, DASHBOARD),
        lineage=[
            (title, list(sight.reader.read_all(rows[:PER_PAGE]).values()), rows.count())
            for title, rows in lineage.items()
        ],
    )


def _to_its_paper(record_id: UUID, by: Actor) -> HttpResponse:
    """The privacy desk lists a request's and a hold's own records too, and those have pages of their own."""
    folder = Folder.objects.filter(records=record_id, kind__in=["request", "hold"]).first()
    if folder is None or barred_from(folder, by):
        raise NotFound(NO_SUCH_CASE)
    return redirect("privacy-request", folder.pk) if folder.kind == "request" else redirect("holds")
