"""Amending a case, naming its subjects, and cancelling, closing and reopening it."""

from collections.abc import Callable
from uuid import UUID

from django import forms
from django.http import HttpResponse

from cases.actions import lifecycle, opening, reopening
from cases.forms.by_hand import ClosingForm, SubjectsForm
from cases.forms.fields import ReasonForm
from cases.forms.task import FIELD_RENAMES, AmendForm
from cases.queries import review
from cases.rules.vocabulary import CaseStatus, OutcomeStatus
from cases.views.binding import case_state, lease_state, lock_case_of_route
from cases.views.case_page import CasePage
from core.errors import Conflict
from core.rules.roles import Role
from core.web.binding import digest, form_page, shows
from core.web.display.values import label
from core.web.pages import PageRequest, posted


@form_page(Role.REVIEWER, lock=lock_case_of_route)
def amend(request: PageRequest, case_id: UUID) -> HttpResponse:
    case_page = CasePage.of(request, case_id)
    form = AmendForm(posted(request), case_page.record)
    checkpoint = case_page.record.checkpoint and case_page.record.checkpoint.number
    shown = shows(request, {"Case": label(case_page.case.status), "Checkpoint": checkpoint, **form.current})
    if shown.submit(
        form, lambda: lifecycle.amend(case_id=case_id, asked=form.amendment(), by=request.user), rename=FIELD_RENAMES
    ):
        return case_page.done("You amended the task. Workers see the change when they next resume or send.")
    return case_page.render("cases/amend.html", form=form, record=case_page.record)


@form_page(Role.REVIEWER, lock=lock_case_of_route)
def add_subjects(request: PageRequest, case_id: UUID) -> HttpResponse:
    case_page, form = CasePage.of(request, case_id), SubjectsForm(posted(request))
    shown = shows(request, {"About": digest(case_page.record.subjects)})
    if shown.submit(form, lambda: opening.add_subjects(case_id=case_id, by=request.user, **form.cleaned_data)):
        return case_page.done("You said whom the case is about.")
    effects = ["Their privacy requests will reach all that this case holds. A person cannot be taken off it again."]
    return case_page.render_form(form, "Say whom the case is about", "Add them", effects=effects)


@form_page(Role.REVIEWER, lock=lock_case_of_route)
def cancel(request: PageRequest, case_id: UUID) -> HttpResponse:
    case_page = CasePage.of(request, case_id)
    form = ReasonForm(posted(request))
    done = _change_status(CaseStatus.CANCELLED, case_page, form, lifecycle.cancel)
    unrecalled = review.unsettled_among(review.unrecallable_attempts().filter(case=case_id), case_page.reader)
    if done:
        warning = " What was sent must still be settled." if unrecalled else ""
        return case_page.done(f"You cancelled the case.{warning}")
    effects = ["No new work starts. What is done is not undone.", *_effects_of_ending(case_page)]
    return case_page.render_form(
        form, "Cancel the case", "Cancel the case", effects=effects, unrecalled=unrecalled, destructive=True
    )


@form_page(Role.REVIEWER, lock=lock_case_of_route)
def close(request: PageRequest, case_id: UUID) -> HttpResponse:
    case_page = CasePage.of(request, case_id)
    form = ClosingForm(posted(request), list(case_page.undos))
    if _change_status(CaseStatus.CLOSED, case_page, form, lifecycle.close):
        return case_page.done("You closed the case.")
    effects = [*_effects_of_ending(case_page), "Tokens made for this case are revoked."]
    return case_page.render_form(
        form,
        "Close the case",
        "Close the case",
        effects=effects,
        unrecalled=review.unsettled_among(case_page.case.attempts.all(), case_page.reader),
        not_undone=case_page.undos.items(),
        unrecalled_title="Settle these before you close it",
        destructive=True,
    )


@form_page(Role.REVIEWER, lock=lock_case_of_route)
def reopen(request: PageRequest, case_id: UUID) -> HttpResponse:
    case_page = CasePage.of(request, case_id)
    form = ReasonForm(posted(request))
    if _change_status(CaseStatus.OPEN, case_page, form, reopening.reopen):
        return case_page.done("You reopened the case.")
    effects = ["Workers can take it up again.", "No approval or token comes back, and nothing that was erased."]
    return case_page.render_form(form, "Reopen the case", "Reopen", effects=effects)


def _change_status(status: CaseStatus, case_page: CasePage, form: forms.Form, action: Callable[..., object]) -> bool:
    def change() -> None:
        # The action would succeed without saving anything, and the page would claim someone else's decision.
        if case_page.case.status == status:
            raise Conflict(f"This case is already {status}, so nothing was done.")
        action(case_id=case_page.case.pk, by=case_page.reader.by, **form.cleaned_data)

    return bool(shows(case_page.request, case_state(case_page) | lease_state(case_page)).submit(form, change))


def _effects_of_ending(case_page: CasePage) -> list[str]:
    record = case_page.record
    undone = ", ".join(f"“{each.key}”" for each in record.outcomes if each.status == OutcomeStatus.OPEN)
    return [
        *([] if case_page.is_open else [f"This case is {record.status} now."]),
        *([f"These outcomes are left undone: {undone}."] if undone else []),
        *([f"{record.lease_holder} is working on it, and is stopped."] if record.lease_holder else []),
        "Every approval ends, and does not come back if the case is reopened.",
        "Retention periods that run from the end of the case begin.",
    ]
