"""Verifying the journal, with the progress and the results."""

from django.http import HttpResponse
from django.shortcuts import redirect, render

from core.db.transactions import lock_names
from core.web.binding import form_page, shows
from core.web.pages import PageRequest
from retention.actions.journal_checks import LOCK, ROLES, require_checker, start_check
from retention.models import JournalCheck
from retention.views.desk import paged

PER_PAGE = 20


@form_page(*ROLES, lock=lambda: lock_names([LOCK]))
def checks(request: PageRequest) -> HttpResponse:
    require_checker(request.user)
    rows = JournalCheck.objects.select_related("by").order_by("-id")
    latest = rows.first()
    shown = shows(request, {"Last started": latest and latest.started_at})
    if request.method == "POST":
        shown.press(lambda: start_check(by=request.user))
        return redirect("journal-checks")
    context = {"title": "Verify the journal", "latest": latest, "page": paged(request, rows, PER_PAGE)}
    return render(request, "retention/journal_checks.html", context)
