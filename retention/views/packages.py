"""A subject's records: read through to correct them or to check a package, and downloaded as one."""

from collections.abc import Iterator
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.utils.http import content_disposition_header

from core import clock
from core.pages import PageRequest
from retention.actions.requests import leave_out
from retention.models import Record
from retention.queries import packages, reports
from retention.queries.access import Reader
from retention.queries.requests import load, records_about
from retention.rules.vocabulary import RequestKind, RequestStatus
from retention.views.desk import desk_page, excerpts, ids_in, paged


@desk_page
def records(request: PageRequest, request_id: UUID) -> HttpResponse:
    row, reader = load(request_id, request.user), Reader(request.user, clock.now())
    if among := ids_in(request.POST.getlist("shown")):
        leave_out(request_id=row.pk, records=ids_in(request.POST.getlist("out")), among=among, by=request.user)
        messages.success(request, "Your choice of what to leave out is saved.")
        return redirect(request.get_full_path())
    checking = row.kind == RequestKind.ACCESS and row.status != RequestStatus.REJECTED
    theirs = packages.candidates(row) if checking else records_about(row)
    shared, only_shared = packages.shared(theirs, row), "shared" in request.GET
    listed = paged(
        request, (shared if only_shared else theirs).order_by("created_at", "pk").values_list("pk", flat=True)
    )
    context = {
        "title": "Check the package" if checking else "Their records",
        "asked": reports.summarise([row], reader)[0],
        "checking": checking,
        "only_shared": only_shared,
        "counts": {"all": theirs.count(), "shared": shared.count()},
        "page": listed,
        "excerpts": excerpts(Record.objects.filter(pk__in=list(listed)).order_by("created_at", "pk"), reader),
        "shared": set(shared.filter(pk__in=list(listed)).values_list("pk", flat=True)),
        "left_out": set(row.left_out),
    }
    return render(request, "retention/desk/records.html", context)


@desk_page
def download(request: PageRequest, request_id: UUID, suffix: str) -> StreamingHttpResponse:
    row = load(request_id, request.user)
    cover = packages.cover(row, Reader(request.user, clock.now()))
    write, media_type = (_as_html, "text/html") if suffix == "html" else (packages.as_json, "application/json")
    name = f"personal-data-{str(row.pk)[:8]}.{suffix}"
    return StreamingHttpResponse(
        write(cover, packages.batches(row, request.user)),
        content_type=f"{media_type}; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, name)},
    )


def _as_html(front: packages.Cover, records: Iterator[list[packages.PackagedRecord]]) -> Iterator[str]:
    yield render_to_string("retention/package/cover.html", {"cover": front})
    count = 0
    for batch in records:
        count += len(batch)
        yield render_to_string("retention/package/records.html", {"records": batch})
    yield render_to_string("retention/package/end.html", {"count": count})
