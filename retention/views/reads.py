"""Who read what."""

from django.http import HttpResponse
from django.shortcuts import render

from core.web.pages import PageRequest
from retention.forms.reads import ReadFilters
from retention.queries import reads
from retention.views.desk import desk_page, paged

RECORDS_LISTED = 8


@desk_page
def log(request: PageRequest) -> HttpResponse:
    form = ReadFilters(request.GET)
    found = form.selection(request.user)
    listed = paged(request, found.reads)
    wanted = found.records.filter(pk__any=list({id for row in listed for id in row.records}))
    records = {record["id"]: record for record in wanted.values("id", "kind", "folder")}
    entries = []
    for row in listed:
        served = [records[id] for id in row.records if id in records]
        shown = sorted(served[:RECORDS_LISTED], key=lambda record: (record["folder"], record["kind"]))
        entries.append((row, shown, served[RECORDS_LISTED:]))
    context = {
        "title": "Read log",
        "form": form,
        "found": found,
        "page": listed,
        "entries": entries,
        "folders": {record["folder"] for _, shown, _ in entries for record in shown},
        "kept_for": reads.KEPT_FOR.days,
    }
    return render(request, "retention/desk/reads.html", context)
