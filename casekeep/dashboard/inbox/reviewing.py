"""The pages that take a reviewer through the queue: the next item, skipping and snoozing."""

from contextlib import suppress
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import dateformat, timezone

from casekeep.dashboard.inbox import actions, memory
from casekeep.dashboard.inbox.filters import Filters
from casekeep.dashboard.inbox.forms import FilterForm, SnoozeForm
from casekeep.dashboard.inbox.models import Claim, Snooze
from casekeep.dashboard.inbox.queue import Entry, Queue
from casekeep.dashboard.inbox.rows import load_rows
from casekeep.dashboard.inbox.sections import ROLES
from cases.actions import todos
from core.db import clock
from core.errors import NotFound
from core.models import Actor
from core.rules.roles import Role
from core.web.binding import digest, form_page, shows
from core.web.pages import PageRequest, page, posted
from retention.queries.access import Reader

# Enough for the latest changes. A backlog is worked through only before saying that nothing is left.
CATCH_UP_SECONDS = 0.2
# The kinds of item whose form, given `queue` in its address, leads straight to the next item.
LEADING_ON = {"approval", "question", "mention", "spot_check"}

GONE = "This no longer waits for you. Choose Inbox in the menu to see what does."
NONE_LEFT = "Nothing is left for you to review. Anything still listed is claimed, skipped, or not yours to decide."


@page(Role.REVIEWER)
def next_item(request: PageRequest) -> HttpResponse:
    """Claim the next item and open it. It is a GET, so that a decision can redirect here; a claim changes no case."""
    person, starting = request.user, "start" in request.GET
    form = FilterForm(request.GET) if starting else memory.remembered_filters(request)
    if not form.is_valid():
        return redirect(f"{reverse('inbox')}?{request.GET.urlencode()}")
    todos.catch_up_fully(seconds=CATCH_UP_SECONDS)
    # A decision that leaves the item waiting, such as a question, must not lead back to it.
    left = _uuid_in(request.GET.get("skip", "")) or (None if starting else memory.served_item(request))
    if left and (entry := _find(left, person, to_serve=True)):
        actions.skip(entry=entry, by=person)

    while entry := _serve(form.filters(), person, left):
        for item, _ in load_rows(Reader(person, clock.now(), logged=False), [(entry.section, entry.pk)]):
            response: HttpResponse = redirect(f"{item.url}?queue=1" if entry.kind in LEADING_ON else item.url)
            memory.remember(request, response, form, served=entry.id)
            return response
    messages.info(request, NONE_LEFT)
    response = redirect("inbox-back")
    memory.remember(request, response, form)
    return response


def _serve(filters: Filters, person: Actor, left: UUID | None) -> Entry | None:
    held = actions.resume(filters=filters, by=person, other_than=left)
    if entry := held or actions.claim_next(filters=filters, by=person):
        return entry
    todos.catch_up_fully()
    return actions.claim_next(filters=filters, by=person)


@page(*ROLES)
def stop(request: PageRequest) -> HttpResponse:
    """Free the item in hand for colleagues, and return to the inbox."""
    if served := memory.served_item(request):
        actions.release(item_id=served, by=request.user)
    return redirect("inbox-back")


@form_page(*ROLES, lock=None, atomic=False)
def snooze(request: PageRequest, item_id: UUID) -> HttpResponse:
    person = request.user
    todos.catch_up()
    reader, entry = Reader(person, clock.now()), _find(item_id, person)
    if entry is None or not (rows := load_rows(reader, [(entry.section, entry.pk)])):
        raise NotFound(GONE)
    form, shown = SnoozeForm(posted(request), reader.now), shows(request, {"The item": digest(entry.state)})
    if "end" in request.POST:
        shown.press(lambda: actions.end_snooze(item_id=item_id, by=person))
        messages.success(request, "It is back in your inbox.")
        return redirect("inbox")
    if done := shown.submit(form, lambda: actions.snooze(entry=entry, until=form.cleaned_data["until"], by=person)):
        until = dateformat.format(timezone.localtime(done.value), "l, H:i")
        messages.success(request, f"{rows[0][0].case} is snoozed until {until}, unless it changes first.")
        return redirect("inbox-next" if "queue" in request.GET else "inbox-back")
    snoozes = Snooze.objects.filter(person=person, item=item_id, state=entry.state, until__gt=reader.now, skipped=False)
    context = {"title": "Snooze", "form": form, "item": rows[0][0], "details": rows[0][1], "snoozed": snoozes.first()}
    return render(request, "inbox/snooze.html", context)


def _find(item_id: UUID, person: Actor, *, to_serve: bool = False) -> Entry | None:
    filters = Filters(kind=Claim.objects.filter(item=item_id, person=person).values_list("kind", flat=True).first())
    queue = Queue(Reader(person, clock.now()), filters, snoozed=False if to_serve else None, to_serve=to_serve)
    return next(iter(queue.with_ids([item_id])), None)


def _uuid_in(text: str) -> UUID | None:
    with suppress(ValueError):
        return UUID(text)
    return None
