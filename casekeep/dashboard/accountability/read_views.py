"""The people whom some reads affected, and the read log's exports."""

from collections.abc import Iterable, Sequence

from django.core.paginator import Paginator
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header

from casekeep.dashboard.accountability import read_exports
from core.db import clock
from core.errors import Invalid
from core.tables import writing
from core.web.pages import PageRequest
from retention.forms.reads import ReadFilters, Selection
from retention.queries import affected
from retention.queries.access import Reader
from retention.views.desk import PER_PAGE, desk_page


@desk_page
def people(request: PageRequest) -> HttpResponse:
    form = ReadFilters(request.GET)
    found = form.selection(request.user)
    exposures = affected.exposures(found.reads, found.records)
    listed = Paginator([(each.subject, each) for each in exposures if each.subject], PER_PAGE).get_page(
        request.GET.get("page")
    )
    identities = affected.identify([subject for subject, _ in listed], Reader(request.user, clock.now()))
    context = {
        "title": "Read log",
        "form": form,
        "found": found,
        "page": listed,
        "people": [(identities[subject], each) for subject, each in listed],
        "untagged": sum(each.records for each in exposures if not each.subject),
    }
    return render(request, "accountability/people.html", context)


@desk_page
def export_reads(request: PageRequest) -> StreamingHttpResponse:
    return _csv("reads", read_exports.READ_HEADINGS, read_exports.read_rows(_asked(request), request.user))


@desk_page
def export_people(request: PageRequest) -> StreamingHttpResponse:
    rows = read_exports.people_rows(_asked(request), request.user)
    return _csv("people-affected", read_exports.PEOPLE_HEADINGS, rows)


def _asked(request: PageRequest) -> Selection:
    """A bad filter is refused, since an empty file would say that nothing was read."""
    form = ReadFilters(request.GET)
    if not form.is_valid():
        raise Invalid({name: [str(text) for text in texts] for name, texts in form.errors.items()})
    return form.selection(request.user)


def _csv(name: str, headings: Sequence[str], rows: Iterable[Sequence[writing.Value]]) -> StreamingHttpResponse:
    disposition = content_disposition_header(True, f"{name}-{clock.now():%Y-%m-%d}.csv")
    return StreamingHttpResponse(
        writing.stream_csv(headings, rows), writing.CONTENT_TYPES["csv"], headers={"Content-Disposition": disposition}
    )
