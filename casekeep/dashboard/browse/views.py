from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render

from casekeep.dashboard.browse import conversations
from casekeep.dashboard.browse.filters import CaseFilters, cursor_from
from casekeep.dashboard.browse.listing import paginate, rows_for
from cases.queries import cases
from core.db import clock
from core.errors import NotFound
from core.rules.roles import READERS
from core.web.pages import PageRequest, page
from retention.queries.access import Reader


@page(*READERS)
def case_list(request: PageRequest) -> HttpResponse:
    reader = Reader(request.user, clock.now())
    form = CaseFilters(request.GET, reader)
    shown = paginate(form.matching(), request.GET)
    found = shown.cases
    if shown.newer is None and (case_by_number := form.case_by_number()):
        found = [case_by_number, *(case for case in found if case != case_by_number)]
    context = {"title": "Cases", "form": form, "page": shown, "rows": rows_for(found, reader), "now": reader.now}
    return render(request, "browse/cases.html", context, status=200 if form.is_valid() else 400)


@page(*READERS)
def conversation_list(request: PageRequest) -> HttpResponse:
    before = cursor_from(request.GET, "before")
    found, older = conversations.recent(Reader(request.user, clock.now()), before=before)
    context = {"title": "Conversations", "conversations": found, "older": older, "before": before}
    return render(request, "browse/conversations.html", context)


@page(*READERS)
def conversation(request: PageRequest, case_id: UUID) -> HttpResponse:
    """The URL names any one of its cases, because the conversation's own name is content."""
    reader = Reader(request.user, clock.now())
    name = reader.read(cases.load(case_id, request.user).task_id).content.get("conversation")
    if not name:
        raise NotFound("This case is not part of a conversation.")
    shown = paginate(cases.find(reader, conversation=name), request.GET)
    context = {"title": "Conversation", "name": name, "page": shown, "rows": rows_for(shown.cases, reader)}
    return render(request, "browse/conversation.html", {**context, "now": reader.now})
