"""What a request would do, and doing it."""

from typing import Any
from uuid import UUID

from django import forms
from django.db.models import Count, Min
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from core import clock
from core.pages import PageRequest, submit
from retention.actions.requests import execute_request
from retention.models import PrivacyRequest, Record
from retention.queries import packages, reports, requests
from retention.queries.access import Reader
from retention.rules.vocabulary import RequestKind, RequestStatus
from retention.views.desk import PER_PAGE, desk_page, excerpts, ids_in

VERBS: dict[str, str] = {
    RequestKind.ACCESS: "Release the package",
    RequestKind.ERASURE: "Erase their records",
    RequestKind.RECTIFICATION: "Complete the rectification",
    RequestKind.RESTRICTION: "Restrict their records",
}
CASES_LISTED = 20


def preview_context(request: PageRequest, row: PrivacyRequest, reader: Reader, *, subject: str) -> dict[str, Any]:
    """Matches that were ticked stay listed through another search."""
    text, ticked = request.POST.get("q", "").strip()[:500], ids_in(request.POST.getlist("also"))
    found = requests.untagged_matches(row, reader, text).order_by("-created_at")
    listed = Record.objects.filter(pk__in=[*ticked, *found.values_list("pk", flat=True)[:PER_PAGE]])
    return {
        "effect": _effect(row, [], reader),
        "q": text,
        "ticked": ticked,
        "matches": excerpts(listed.order_by("-created_at"), reader, around=text or subject.split(":", 1)[-1]),
        "unlisted": max(found.count() - PER_PAGE, 0),
    }


@desk_page
def execute(request: PageRequest, request_id: UUID) -> HttpResponse:
    row, also = requests.load(request_id, request.user), ids_in(request.POST.getlist("also"))
    form = forms.Form(request.POST if "confirm" in request.POST else None)
    if row.status != RequestStatus.OPEN or submit(
        form, lambda: execute_request(request_id=row.pk, also=also, by=request.user)
    ):
        return redirect("privacy-request", row.pk)
    reader = Reader(request.user, clock.now())
    context = {
        "title": VERBS[row.kind],
        "form": form,
        "asked": reports.summarise([row], reader)[0],
        "also": also,
        "effect": _effect(row, also, reader),
        "destructive": row.kind == RequestKind.ERASURE,
        "cancel_url": reverse("privacy-request", args=[row.pk]),
    }
    return render(request, "retention/desk/execute.html", context)


def _effect(row: PrivacyRequest, also: list[UUID], reader: Reader) -> dict[str, Any]:
    tagged = packages.contents(row) if row.kind == RequestKind.ACCESS else requests.records_about(row)
    records = requests.with_kin(tagged, row, also)
    by_kind = list(records.order_by("kind").values_list("kind").annotate(Count("pk")))
    cases = (
        records.filter(folder__kind="case").values_list("folder").annotate(first=Min("created_at")).order_by("first")
    )
    kept = requests.kept(records, reader.now) if row.kind == RequestKind.ERASURE else []
    total, delayed = sum(count for _, count in by_kind), sum(each.records for each in kept)
    return {
        "records": total,
        "by_kind": by_kind,
        "cases": [case for case, _ in cases[:CASES_LISTED]],
        "case_count": cases.count(),
        "kept": kept,
        "delayed": delayed,
        "to_erase": total - delayed,
        "holds": [hold.pk for hold in requests.holds_on(records)] if kept else [],
        "shared": packages.shared(records, row).count(),
        "left_out": len(row.left_out),
    }
