"""Starting a wait, giving it more time, and ending it."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse

from cases.actions.waits import end_wait, start_wait
from cases.forms.by_hand import WaitEndForm, WaitForm, WaitTimeForm
from cases.models import Wait
from cases.queries.cases import case_id_of
from cases.queries.schemas import WaitView
from cases.queries.waits import records_of, view_wait
from cases.views.binding import lock_case_of_route
from cases.views.case_page import CasePage
from core.errors import Conflict
from core.rules.roles import Role
from core.web.binding import form_page, shows
from core.web.display.values import label
from core.web.pages import PageRequest, posted


@form_page(Role.REVIEWER, lock=lock_case_of_route)
def start(request: PageRequest, case_id: UUID) -> HttpResponse:
    case_page = CasePage.of(request, case_id)
    form = WaitForm(posted(request), case_page.record)
    state = {"Case": label(case_page.case.status), "Waits": case_page.case.waits.filter(ended_at=None).count()}
    if shows(request, state).submit(
        form, lambda: start_wait(case_id=case_id, lease=case_page.lease, by=request.user, **form.cleaned_data)
    ):
        return case_page.done("The case is waiting. You can hand it back.", to="by-hand")
    effects = [
        "Writes stop until someone ends the wait. Reads and undos go on.",
        "The case does not count as abandoned.",
    ]
    return case_page.render_form(form, "Wait for something", "Start waiting", effects=effects, leased=True)


@form_page(Role.REVIEWER, lock=lock_case_of_route)
def extend(request: PageRequest, wait_id: UUID) -> HttpResponse:
    (case_page, wait), form = _load(request, wait_id), WaitTimeForm(posted(request))

    def move() -> None:
        _require_open(wait)
        if wait.description is None:
            raise Conflict("What it waits for is erased or withheld. End it, and start another.")
        asked: dict[str, Any] = form.cleaned_data | {"description": wait.description, "outcome": wait.outcome}
        start_wait(case_id=case_page.case.pk, lease=case_page.lease, by=request.user, **asked)

    if shows(request, _wait_state(wait)).submit(form, move):
        return case_page.done("You changed how long the case waits.", to="by-hand")
    return case_page.render_form(form, "Give the wait more time", "Keep waiting", wait=wait, leased=True)


@form_page(Role.REVIEWER, lock=lock_case_of_route)
def end(request: PageRequest, wait_id: UUID) -> HttpResponse:
    (case_page, wait), form = _load(request, wait_id), WaitEndForm(posted(request))

    def end_open_wait() -> None:
        _require_open(wait)
        end_wait(wait_id=wait_id, note=form.cleaned_data["note"] or None, by=request.user)

    if shows(request, _wait_state(wait)).submit(form, end_open_wait):
        return case_page.done("You ended the wait.")
    return case_page.render_form(form, "End the wait", "End the wait", wait=wait)


def _load(request: PageRequest, wait_id: UUID) -> tuple[CasePage, WaitView]:
    case_page = CasePage.of(request, case_id_of(Wait, wait_id))
    row = Wait.objects.select_related("by", "ended_by").get(pk=wait_id)
    return case_page, view_wait(row, case_page.reader.read_many(records_of([row])), case_page.reader.now)


def _wait_state(wait: WaitView) -> dict[str, object]:
    return {"Until": wait.until, "Ended": wait.ended_at}


def _require_open(wait: WaitView) -> None:
    if wait.ended_at:
        raise Conflict("This wait has already ended, so what you typed was not kept.")
