from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render

from casekeep.browse import conversations
from casekeep.browse.filters import CaseFilters, position
from casekeep.browse.listing import lines_of, window
from cases.queries import cases
from core import clock
from core.errors import NotFound
from core.pages import PageRequest, page
from core.rules.roles import READERS
from retention.queries.access import Reader


@page(*READERS)
def case_list(request: PageRequest) -> HttpResponse:
    reader = Reader(request.user, clock.now())
    form = CaseFilters(request.GET, reader)
    shown = window(form.matching(), before=position(request.GET, "before"), after=position(request.GET, "after"))
    found = shown.cases
    if shown.newer is None and (numbered := form.numbered()):
        found = [numbered, *(case for case in found if case != numbered)]
    context = {"title": "Cases", "form": form, "window": shown, "lines": lines_of(found, reader), "now": reader.now}
    return render(request, "casekeep/browse/cases.html", context, status=200 if form.is_valid() else 400)


@page(*READERS)
def conversation_list(request: PageRequest) -> HttpResponse:
    before = position(request.GET, "before")
    found, older = conversations.recent(Reader(request.user, clock.now()), before=before)
    context = {"title": "Conversations", "conversations": found, "older": older, "before": before}
    return render(request, "casekeep/browse/conversations.html", context)


@page(*READERS)
def conversation(request: PageRequest, case_id: UUID) -> HttpResponse:
    """The address names any one of its cases, because the conversation's own name is content."""
    reader = Reader(request.user, clock.now())
    name = reader.read(cases.load(case_id, request.user).task_id).content.get("conversation")
    if not name:
        raise NotFound("This case is not part of a conversation.")
    together = cases.find(reader, conversation=name)
    shown = window(together, before=position(request.GET, "before"), after=position(request.GET, "after"))
    context = {"title": "Conversation", "name": name, "window": shown, "lines": lines_of(shown.cases, reader)}
    return render(request, "casekeep/browse/conversation.html", {**context, "now": reader.now})
