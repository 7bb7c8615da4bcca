"""The form on which a reviewer does a spot check."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from casekeep.dashboard.spot_checks import actions, queries
from cases.models import SpotCheck
from cases.queries.cases import case_id_of
from cases.rules.spot_checks import CheckResult
from cases.views.binding import lock_case_of_route
from core.db import clock
from core.rules.roles import Role
from core.web.binding import form_page, shows
from core.web.display.values import label
from core.web.pages import PageRequest, posted
from retention.queries.access import Reader


class CheckForm(forms.Form):
    result = forms.TypedChoiceField(
        label="Would you have approved it?",
        choices=[
            (CheckResult.RIGHT.value, "Yes, it was right"),
            (CheckResult.WRONG.value, "No, it was wrong"),
            (CheckResult.UNCLEAR.value, "I cannot tell from the record"),
        ],
        coerce=CheckResult,
        widget=forms.RadioSelect,
        error_messages={"required": "Choose an answer."},
    )
    note = forms.CharField(
        label="Why?",
        help_text="Needed unless it was right. It is kept with the case.",
        required=False,
        max_length=2000,
        widget=forms.Textarea({"rows": 3}),
    )


def _lock_case(check_id: UUID) -> None:
    lock_case_of_route(case_id_of(SpotCheck, check_id))


@form_page(Role.REVIEWER, Role.MANAGER, lock=_lock_case)
def check(request: PageRequest, check_id: UUID) -> HttpResponse:
    by, now, form = request.user, clock.now(), CheckForm(posted(request))
    found = queries.load(check_id, by)
    attempt, revision, status = found.attempt, found.attempt.revision, found.attempt.status_at(now)
    state = {"Checked by": found.reviewer, "Effect": label(status), "Amount": f"{attempt.amount} {attempt.currency}"}
    if shows(request, state).submit(form, lambda: actions.finish(check_id=check_id, by=by, **form.cleaned_data)):
        if form.cleaned_data["result"] == CheckResult.WRONG:
            messages.success(request, "The check is saved.")
            return redirect("spot-check", check_id)
        messages.success(request, f"The check of case {found.case.number} is saved.")
        return redirect("inbox-next" if "queue" in request.GET else "inbox-back")
    may_check = by.has(Role.REVIEWER) and queries.open_to(by).filter(pk=check_id).exists()
    readings = Reader(by, now).read_many([found.case.task_id, revision.record_id, revision.rationale_id, found.note_id])
    context = {
        "title": f"Spot check in case {found.case.number}",
        "check": found,
        "attempt": attempt,
        "revision": revision,
        "status": status,
        "objective": readings.text(found.case.task_id, "objective"),
        "sent": readings.fields(revision.record_id),
        "rationale": readings.text(revision.rationale_id, "rationale"),
        "note": readings.text(found.note_id, "note"),
        # A form that was sent is always shown again, so that a refusal loses nothing that was typed.
        "form": form if may_check or form.is_bound else None,
        "is_waiting": queries.waiting().filter(pk=check_id).exists(),
    }
    return render(request, "spot_checks/check.html", context)


urlpatterns = [
    path("<uuid:check_id>/", check, name="spot-check"),
]
