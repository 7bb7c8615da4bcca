"""The sources that cases cite, with their current versions."""

from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from casekeep.dashboard.browse.listing import paginate, rows_for
from cases.queries import source_list
from core.api.paging import Paged, page_of
from core.db import clock
from core.errors import NotFound
from core.rules.roles import READERS, Role
from core.web.pages import PageRequest, page
from retention.queries.access import Reader


class SourceFilter(forms.Form):
    uri = forms.CharField(
        label="Source",
        required=False,
        widget=forms.SearchInput(attrs={"placeholder": "Its whole URI, such as wiki://returns"}),
    )


@page(*READERS, Role.SOURCE)
def list_sources(request: PageRequest) -> HttpResponse:
    reader, form = Reader(request.user, clock.now()), SourceFilter(request.GET)
    uri = form.cleaned_data["uri"] if form.is_valid() else None
    shown = page_of(
        source_list.find(reader, uri),
        order=source_list.ORDER,
        asked=Paged(cursor=request.GET.get("cursor")),
        request=request,
        show=lambda found: source_list.describe(found, reader, uri),
    )
    context = {"title": "Sources", "form": form, "uri": uri, "page": shown, "reads_cases": request.user.has(*READERS)}
    return render(request, "browse/sources.html", context, status=200 if form.is_valid() else 400)


@page(*READERS)
def show_source(request: PageRequest, source_id: UUID) -> HttpResponse:
    reader = Reader(request.user, clock.now())
    if not (found := source_list.describe(list(source_list.find(reader).filter(pk=source_id)), reader)):
        raise NotFound("There is no such source, or no case that you may read cites it.")
    shown = paginate(source_list.cases_citing(reader, found[0].uri), request.GET)
    context = {"title": "Source", "source": found[0], "page": shown, "rows": rows_for(shown.cases, reader)}
    return render(request, "browse/source.html", {**context, "now": reader.now})
