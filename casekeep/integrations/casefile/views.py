"""The whole case on one page, for reading and printing, the file itself, and confirming a move."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from casekeep.integrations.casefile import api, moves
from cases.forms.fields import ReasonForm
from cases.models import Case
from cases.queries import history, review
from cases.views import steps
from cases.views.case_page import CASE_READERS, CasePage
from cases.views.timeline import timeline_entries
from core.rules.roles import Role
from core.web.binding import form_page, row_lock, shows
from core.web.pages import PageRequest, page, posted


@page(*CASE_READERS)
def readable(request: PageRequest, case_id: UUID) -> HttpResponse:
    case_page = CasePage.of(request, case_id)
    record = case_page.record
    lead = steps.lead(record)
    blockers = [*record.blockers, *(blocker for outcome in record.outcomes for blocker in outcome.blockers)]
    others = (blocker.message for blocker in blockers if blocker.message.rstrip(".") not in lead.sentence)
    entries = timeline_entries(history.events_of(case_id).order_by("number"), case_page)
    return case_page.render(
        "casefile/readable.html",
        record=record,
        lead=lead,
        others=list(dict.fromkeys(others)),
        steps=steps.steps(record),
        grants=review.grants_in(case_page.case, case_page.reader),
        refusals=record.refusals,
        pinned=[kept for kept in record.context if kept.pinned],
        entries=entries,
        head=entries[-1].event,
    )


@page(*CASE_READERS)
def download(request: PageRequest, case_id: UUID) -> HttpResponse:
    return api.export(case_id, request.user)


@form_page(Role.REVIEWER, lock=row_lock(Case, "case_id"))
def confirm_move(request: PageRequest, case_id: UUID) -> HttpResponse:
    case_page, form = CasePage.of(request, case_id), ReasonForm(posted(request))
    if not case_page.case.move_unconfirmed:
        messages.info(request, "This case has no move that waits to be confirmed.")
        return redirect("case", case_id)
    shown = shows(request, {"Status": case_page.case.status})
    if shown.submit(form, lambda: moves.confirm_move(case_id=case_id, by=request.user, **form.cleaned_data)):
        return case_page.done("You confirmed the move. The case can now go on here.")
    effects = [
        "This case came from another installation. If both work on it, the same payment can be sent twice.",
        "First cancel it there. Then compare its timeline there with the one here: "
        "record anything that was sent after the export as done by hand.",
        "Once you confirm, workers can send from here.",
    ]
    title, submit = "Confirm the move", "The other installation has stopped"
    return case_page.render("cases/decision.html", title=title, effects=effects, form=form, submit=submit)
