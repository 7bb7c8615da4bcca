"""Opening a case by hand."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render

from cases.actions.opening import open_case
from cases.forms.opening import OpeningForm
from cases.forms.task import FIELD_RENAMES
from cases.models import Case
from core.errors import Invalid
from core.rules.roles import Role
from core.web.binding import form_page, shows
from core.web.pages import PageRequest, posted


@form_page(Role.REVIEWER, lock=None)
def new_case(request: PageRequest) -> HttpResponse:
    form = OpeningForm(posted(request))

    @transaction.atomic
    def open_new_case() -> Case:
        case, is_new = open_case(asked=form.case(), by=request.user)
        if not is_new:
            # This rolls back the limits and subjects that opening it again would add to a case that was not shown.
            raise Invalid({"reference": f"Case {case.number} has this reference. Work there, or give another."})
        return case

    if done := shows(request).submit(form, open_new_case, rename=FIELD_RENAMES):
        messages.success(request, f"You opened case {done.value.number}.")
        return redirect("case", done.value.pk)
    return render(request, "cases/open.html", {"form": form, "title": "Open a case", "submit": "Open the case"})
