"""What a request would do, and doing it."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from core.db import clock
from core.web.binding import digest, shows
from core.web.pages import PageRequest
from retention.actions.execution import execute_request
from retention.models import PrivacyRequest, Record, Subject
from retention.queries import certificates, discovery, previews, reports, requests
from retention.queries.access import Reader
from retention.queries.plans import Plan
from retention.queries.subjects import hashes_of, parse
from retention.rules.snippets import snippet
from retention.rules.vocabulary import GRAPH_KINDS, RequestKind, RequestStatus
from retention.views.desk import PER_PAGE, Excerpt, desk_form, excerpts, ids_in, lock_request, paged

VERBS: dict[str, str] = {
    RequestKind.ACCESS: "Release the package",
    RequestKind.ERASURE: "Erase their records",
    RequestKind.RECTIFICATION: "Complete the rectification",
    RequestKind.RESTRICTION: "Restrict their records",
    RequestKind.OBJECTION: "Uphold the objection",
    RequestKind.PORTABILITY: "Release the package",
}
SHARED_SHOWN = 20
# How many characters of a record are looked through for the place to start its excerpt.
MAX_SEARCHED = 20_000


class ExecutionForm(forms.Form):
    before_access = forms.BooleanField(
        label="Erase first, although their access request will then have nothing to give",
        error_messages={"required": "Answer their access request first, or tick this to erase first."},
    )

    def __init__(self, request: PageRequest, plan: Plan) -> None:
        super().__init__(request.POST if "confirm" in request.POST else None)
        if not plan.access_requests:
            del self.fields["before_access"]


def preview_context(request: PageRequest, row: PrivacyRequest, reader: Reader) -> dict[str, Any]:
    """Matches that were ticked stay listed through another search."""
    text, ticked = request.POST.get("q", "").strip()[:500], ids_in(request.POST.getlist("also"))
    plan = Plan(row, reader.now)
    found = previews.matches(plan, text)
    if plan.spreads:
        found = _one_for_each_thread(found)
    ids = list(dict.fromkeys([*ticked, *found.values_list("pk", flat=True)[:PER_PAGE]]))
    listed = _around(Record.objects.filter(pk__in=ids), reader, [text] if text else plan.identifiers)
    return {
        **_effect(plan, reader),
        "q": text,
        "ticked": ticked,
        "every_mention": "every_mention" in request.POST,
        "spreads": plan.spreads,
        "certain": set(plan.untagged.certain),
        "threads": GRAPH_KINDS,
        "cases": _cases_of(listed),
        "matches": sorted(listed, key=lambda each: ids.index(each.reading.record.pk)),
        "unlisted": max(found.count() - PER_PAGE, 0),
    }


def left_context(request: PageRequest, row: PrivacyRequest, reader: Reader) -> dict[str, Any]:
    """The mentions that a request left when it ran, and what it may have missed."""
    listed = paged(request, certificates.mentions_left(row).order_by("-created_at", "pk").values_list("pk", flat=True))
    records = Record.objects.filter(pk__in=list(listed)).order_by("-created_at", "pk")
    left = _around(records, reader, requests.identifiers_of(row), row.subjects)
    return {"page": listed, "left": left, "cases": _cases_of(left), "limits": certificates.limits(row)}


@desk_form(lock=lock_request)
def execute(request: PageRequest, request_id: UUID) -> HttpResponse:
    row, also = requests.load(request_id, request.user), ids_in(request.POST.getlist("also"))
    if row.status != RequestStatus.OPEN:
        messages.info(request, "This request is no longer open, so nothing more was done.")
        return redirect("privacy-request", row.pk)
    reader = Reader(request.user, clock.now())
    plan = Plan(row, reader.now, also)
    chosen, every_mention = also, "every_mention" in request.POST and plan.spreads
    if every_mention:
        also = [*chosen, *plan.untagged.certain]
        plan = Plan(row, reader.now, also)
    form, effect = ExecutionForm(request, plan), _effect(plan, reader)
    shown = shows(request, {"Records": effect["effect"].records, "What it would do": digest(plan.digest)})
    if shown.submit(
        form,
        lambda: execute_request(
            request_id=row.pk, by=request.user, also=also, preview=plan.digest, **form.cleaned_data
        ),
    ):
        return redirect("privacy-request", row.pk)
    shared = plan.shared(plan.records)
    others = shared.exclude(pk__in=also).order_by("-created_at")
    listed = excerpts(others[:SHARED_SHOWN], reader) if row.kind != RequestKind.RECTIFICATION else []
    shown_in_full = also[: len(chosen) + SHARED_SHOWN]
    context = {
        **effect,
        "title": VERBS[row.kind],
        "form": form,
        "asked": reports.summarise([row], reader)[0],
        "also": chosen,
        "every_mention": every_mention,
        "ticked": excerpts(plan.records.filter(pk__in=shown_in_full).order_by("created_at"), reader),
        "ticked_unlisted": len(also) - len(shown_in_full),
        "threads": len(set(plan.ticked)) > len(set(also)),
        "shared": set(shared.filter(pk__in=also).values_list("pk", flat=True)),
        "shared_count": shared.count(),
        "others": listed,
        "others_unlisted": others.count() - len(listed),
        "destructive": row.kind == RequestKind.ERASURE,
        "cancel_url": reverse("privacy-request", args=[row.pk]),
    }
    return render(request, "retention/desk/execute.html", context)


def _effect(plan: Plan, reader: Reader) -> dict[str, Any]:
    effect = previews.preview(plan, reader)
    return {"effect": effect, "by_kind": effect.by_kind.items(), "delayed": effect.records - effect.to_erase}


def _cases_of(listed: list[Excerpt]) -> list[UUID]:
    return [each.reading.record.folder_id for each in listed]


def _one_for_each_thread(found: QuerySet[Record]) -> QuerySet[Record]:
    pieces = found.filter(kind__in=GRAPH_KINDS).order_by("folder", "-created_at").distinct("folder")
    return found.filter(~Q(kind__in=GRAPH_KINDS) | Q(pk__in=pieces.values("pk")))


def _around(
    records: QuerySet[Record], reader: Reader, wanted: Sequence[str], subjects: Sequence[int] = ()
) -> list[Excerpt]:
    """Each excerpt starts near the first place that has one of `wanted`, however it is spelt there.

    An erasure destroys the identifiers, so a mention is also known by the hashes of `subjects`.
    """
    families = set(Subject.objects.filter(pk__in=subjects).values_list("family", flat=True))
    parsed = [parse(each) for each in wanted]
    exact, values = {each.exact for each in parsed}, [each.value for each in parsed]
    listed = []
    for reading in reader.read_all(records).values():
        text = snippet(reading.content, length=MAX_SEARCHED).lower()
        found = discovery.found_in(text) if not any(value.lower() in text for value in values) else []
        written = [
            each.written
            for each in found
            if parse(each.identifier).exact in exact or families.intersection(hashes_of(each.identifier).family)
        ]
        around = next((each for each in (*written, *values) if each.lower() in text), " ".join(values))
        listed.append(Excerpt(reading, snippet(reading.content, around=around)))
    return listed
