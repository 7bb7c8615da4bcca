"""Dismissing the flag on a possible duplicate."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from cases.models import Attempt
from cases.queries import cases
from cases.views.binding import lock_case_of_route
from core.db import clock
from core.rules.roles import Role
from core.web.binding import form_page, shows
from core.web.pages import PageRequest, posted
from reconciliation.actions.duplicates import dismiss_duplicate_flag
from retention.queries.access import Reader


class DismissForm(forms.Form):
    reason = forms.CharField(
        label="What did you find?",
        help_text="Say whether it happened twice and, if so, what was done about it. This is kept with the case.",
        max_length=2000,
        widget=forms.Textarea(attrs={"rows": 3}),
    )


@form_page(Role.REVIEWER, lock=lock_case_of_route)
def dismiss_duplicate(request: PageRequest, attempt_id: UUID) -> HttpResponse:
    case = cases.load(cases.case_id_of(Attempt, attempt_id), request.user)
    form = DismissForm(posted(request))
    attempt = Attempt.objects.select_related("revision").get(pk=attempt_id)
    shown = shows(request, {"Flagged as a possible duplicate": attempt.possible_duplicate})
    if shown.submit(form, lambda: dismiss_duplicate_flag(attempt_id=attempt_id, by=request.user, **form.cleaned_data)):
        messages.success(request, f"The flag on case {case.number} is dismissed. Its history keeps what you found.")
        return redirect("inbox")
    readings = Reader(request.user, clock.now()).read_many([attempt.revision.record_id])
    context = {
        "title": "Check a possible duplicate",
        "submit": "Dismiss the flag",
        "cancel_url": reverse("inbox"),
        "form": form,
        "case": case,
        "attempt": attempt,
        "sent": readings.fields(attempt.revision.record_id),
    }
    return render(request, "inbox/dismiss.html", context)
