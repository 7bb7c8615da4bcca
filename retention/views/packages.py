"""A subject's records: read through to correct them or to check a package."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import Case, QuerySet, When
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from core.db import clock
from core.web.binding import digest, shows
from core.web.pages import PageRequest, posted
from retention.actions.choices import leave_out, note_checked
from retention.models import Record
from retention.queries import blackouts, packages, reports
from retention.queries.access import Reader
from retention.queries.other_people import Requester, suggestions
from retention.queries.plans import Plan
from retention.queries.requests import load
from retention.rules.vocabulary import PACKAGE_KINDS, RequestStatus
from retention.views.desk import Excerpt, desk_form, excerpts, ids_in, lock_request, paged


@desk_form(lock=lock_request)
def records(request: PageRequest, request_id: UUID) -> HttpResponse:
    row, reader = load(request_id, request.user), Reader(request.user, clock.now())
    plan, form = Plan(row, reader.now), forms.Form(posted(request))
    checking = row.kind in PACKAGE_KINDS and row.status != RequestStatus.REJECTED
    tabs = {"all": plan.candidates, "shared": plan.shared(plan.candidates)}
    tab = "shared" if "shared" in request.GET else "all"
    # What has come since the last check goes first, so that it cannot hide on a later page.
    new = list(plan.unchecked.values_list("pk", flat=True)) if checking else []
    order = (Case(When(pk__any=new, then=0), default=1), "created_at", "pk")
    listed = paged(request, tabs[tab].order_by(*order).values_list("pk", flat=True))
    ids, out, among = list(listed), ids_in(request.POST.getlist("out")), ids_in(request.POST.getlist("shown"))
    shown = shows(request, {"What is left out": digest(row.left_out)})
    if shown.submit(form, lambda: leave_out(request_id=row.pk, records=out, among=among, by=request.user)):
        # "Black out words" sends the form, so that leaving the page for it loses no tick.
        black_out = ids_in(request.POST.getlist("black_out"))
        if out or not black_out:
            messages.success(request, "Your choice of what to leave out is saved.")
        if black_out:
            query = {"record": str(black_out[0]), "page": str(listed.number if tab == "all" else 1)}
            return redirect(reverse("request-blackouts", args=[row.pk], query=query))
        return redirect(request.get_full_path())
    found = excerpts(Record.objects.filter(pk__in=ids).order_by(*order), reader)
    context = {
        "title": "Check the package" if checking else "Their records",
        "asked": reports.summarise([row], reader)[0],
        "form": form,
        "checking": checking,
        "tab": tab,
        "counts": {name: found.count() for name, found in tabs.items()},
        "page": listed,
        "excerpts": found,
        "folder_ids": {each.reading.record.folder_id for each in found},
        "shared": _among(ids, tabs["shared"]),
        "unchecked": set(new),
        "ticked": set(out if form.is_bound else row.left_out),
        "follows": set(ids) - _among(ids, plan.records) - set(row.left_out) if checking else set(),
    }
    if checking:
        context |= _as_delivered(plan, found, reader)
        # The first look vouches for all that is there. What comes later must have been on the page.
        seen = plan.to_check if row.checked is None else plan.to_check.filter(pk__in=ids)
        note_checked(request_id=row.pk, records=list(seen.values_list("pk", flat=True)), by=request.user)
    return render(request, "retention/desk/records.html", context)


def _as_delivered(plan: Plan, found: list[Excerpt], reader: Reader) -> dict[str, Any]:
    """The records under their black-outs, with what else staff may want to hide."""
    readings = packages.as_delivered(plan.request, plan.subjects, (each.reading for each in found), reader)
    made = blackouts.listed(plan.request, reader)
    suggested = suggestions(readings, Requester(plan.subjects), reader, hidden=filter(None, (e.words for e in made)))
    own = set(plan.subjects)
    return {
        "excerpts": [
            {
                "reading": each,
                "suggested": suggested[each.record.pk],
                "others_case": (subjects := each.record.folder.subjects) and own.isdisjoint(subjects),
            }
            for each in readings
        ],
        "blackouts": len(made),
    }


def _among(ids: list[UUID], found: QuerySet[Record]) -> set[UUID]:
    return set(found.filter(pk__in=ids).values_list("pk", flat=True))
