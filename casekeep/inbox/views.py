from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import reverse

from casekeep.inbox.contents import piles_for
from casekeep.inbox.sections import ROLES, SECTIONS
from cases.models import Attempt
from cases.queries import cases
from core import clock, keys
from core.errors import NotFound
from core.pages import PageRequest, page, posted, submit
from core.rules.roles import Role
from reconciliation.actions.duplicates import dismiss_duplicate_flag
from retention.queries.access import Reader


@page(*ROLES)
def inbox(request: PageRequest) -> HttpResponse:
    only, now = request.GET.get("section") or None, clock.now()
    if only and only not in {section.key for section in SECTIONS}:
        raise NotFound("The inbox has no such section. Choose Inbox in the menu to see them all.")
    piles = piles_for(Reader(request.user, now), only=only, page=request.GET.get("page"))
    shown = {"piles": piles, "only": only, "now": now, "anything": any(pile.items for pile in piles)}
    body = render_to_string("casekeep/inbox/piles.html", shown, request)
    version = keys.pseudonym("inbox", body)
    # Leaving an unchanged page alone keeps the reader's selection and their place in it.
    if request.htmx and request.headers.get("Inbox-Version") == version:
        return HttpResponse(status=204)
    template = "casekeep/inbox/live.html" if request.htmx else "casekeep/inbox/page.html"
    return render(request, template, {"title": "Inbox", "body": body, "version": version})


class DismissForm(forms.Form):
    reason = forms.CharField(
        label="What did you find?",
        help_text="Say whether it happened twice and, if so, what was done about it. This is kept with the case.",
        max_length=2000,
        widget=forms.Textarea(attrs={"rows": 3}),
    )


@page(Role.REVIEWER)
def dismiss_duplicate(request: PageRequest, attempt_id: UUID) -> HttpResponse:
    case = cases.load(cases.case_id_of(Attempt, attempt_id), request.user)
    form = DismissForm(posted(request))
    if submit(form, lambda: dismiss_duplicate_flag(attempt_id=attempt_id, by=request.user, **form.cleaned_data)):
        messages.success(request, f"The flag on case {case.number} is dismissed. Its history keeps what you found.")
        return redirect("inbox")
    attempt = Attempt.objects.select_related("revision").get(pk=attempt_id)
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
    return render(request, "casekeep/inbox/dismiss.html", context)
