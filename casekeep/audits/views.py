"""A manager's samples and results, and a reviewer's audit."""

from collections import defaultdict
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from casekeep.audits import actions, queries
from casekeep.audits.forms import AuditForm, SampleForm, WithdrawalForm
from casekeep.audits.hints import hints_for
from casekeep.audits.models import Audit, Sample
from casekeep.audits.questions import CONCERNS, ELEMENTS
from casekeep.audits.results import results_of
from core import clock
from core.display.quantities import duration
from core.errors import NotFound
from core.pages import PageRequest, page, posted, submit
from core.rules.roles import Role
from retention.queries.access import Reader

PER_PAGE = 25


@page(Role.MANAGER)
def overview(request: PageRequest) -> HttpResponse:
    audits, by_sample = list(queries.visible_to(request.user)), defaultdict(list)
    for each in audits:
        by_sample[each.sample_id].append(each)
    samples = Sample.objects.filter(pk__in=list(by_sample)).select_related("drawn_by").order_by("-drawn_at")
    listed = Paginator(samples, PER_PAGE).get_page(request.GET.get("page"))
    rows = [(each, len(by_sample[each.pk]), results_of(by_sample[each.pk])) for each in listed]
    context = {"title": "Audits", "page": listed, "rows": rows, **_figures(audits)}
    return render(request, "casekeep/audits/overview.html", context)


@page(Role.MANAGER)
def draw(request: PageRequest) -> HttpResponse:
    form = SampleForm(posted(request), request.user)
    if done := submit(form, lambda: actions.draw_sample(by=request.user, **form.cleaned_data)):
        messages.success(request, "The sample is drawn. Each case is in the inbox of reviewers who had no part in it.")
        return redirect("audit-sample", done.value.pk)
    context = {"title": "Sample cases", "form": form, "submit": "Draw the sample", "cancel_url": reverse("audits")}
    return render(request, "core/form_page.html", context)


@page(Role.MANAGER)
def sample(request: PageRequest, sample_id: UUID) -> HttpResponse:
    visible = queries.visible_to(request.user).filter(sample=sample_id)
    audits = list(visible.select_related("case", "reviewer").order_by("case__number"))
    if not audits:
        raise NotFound("There is no such sample, or you are not entitled to its cases.")
    context = {"sample": audits[0].sample, "audits": audits, "possible": queries.with_a_possible_reviewer(sample_id)}
    return render(request, "casekeep/audits/sample.html", {"title": "Audit sample", **context, **_figures(audits)})


@page(Role.MANAGER)
def withdraw(request: PageRequest, sample_id: UUID) -> HttpResponse:
    form, back = WithdrawalForm(posted(request)), reverse("audit-sample", args=[sample_id])
    if submit(form, lambda: actions.withdraw_rest(sample_id=sample_id, by=request.user)):
        messages.success(request, "The unfinished audits are withdrawn.")
        return redirect(back)
    context = {"title": "Withdraw audits", "form": form, "submit": "Withdraw", "destructive": True, "cancel_url": back}
    return render(request, "core/form_page.html", context)


@page(Role.REVIEWER, Role.MANAGER)
def audit(request: PageRequest, audit_id: UUID) -> HttpResponse:
    found, reader = queries.load(audit_id, request.user), Reader(request.user, clock.now())
    context: dict[str, Any] = {"title": f"Audit of case {found.case.number}", "audit": found}
    form = AuditForm(posted(request))
    # A form that was sent is always drawn again, so that a refusal loses nothing that was typed.
    if not form.is_bound:
        if found.finished_at:
            return render(request, "casekeep/audits/result.html", context | _findings(found, reader))
        actions.require_open_to(found, request.user)
        if found.reviewer_id != request.user.pk:
            return render(request, "casekeep/audits/start.html", context)
    if submit(form, lambda: actions.finish(audit_id=audit_id, answers=form.answers(), by=request.user)):
        messages.success(request, "The audit is finished.")
        return redirect("audit", audit_id)
    return render(request, "casekeep/audits/form.html", context | {"form": form})


@page(Role.REVIEWER)
@require_POST
def start(request: PageRequest, audit_id: UUID) -> HttpResponse:
    actions.start(audit_id=audit_id, by=request.user)
    return redirect("audit", audit_id)


@page(Role.REVIEWER)
def hints(request: PageRequest, audit_id: UUID) -> HttpResponse:
    """Fetched after the form, which a large case would otherwise hold up."""
    found = hints_for(queries.load(audit_id, request.user).case, Reader(request.user, clock.now()))
    return render(request, "casekeep/audits/hints.html", {"hints": found})


def _figures(audits: list[Audit]) -> dict[str, Any]:
    results = results_of(audits)
    return {
        "results": results,
        "median": None if results.median is None else duration(results.median),
        "slowest": "" if results.p90 is None else f"90th percentile: {duration(results.p90)}",
    }


def _findings(found: Audit, reader: Reader) -> dict[str, Any]:
    words = reader.read_many([found.record_id]).fields(found.record_id)
    return {
        "has_words": bool(words),
        "elements": [(key, key in found.gaps, words.get(key)) for key in ELEMENTS],
        "concerns": [(key, key in found.concerns, words.get(key)) for key in CONCERNS],
    }


urlpatterns = [
    path("", overview, name="audits"),
    path("samples/new/", draw, name="draw-sample"),
    path("samples/<uuid:sample_id>/", sample, name="audit-sample"),
    path("samples/<uuid:sample_id>/withdraw/", withdraw, name="withdraw-sample"),
    path("<uuid:audit_id>/", audit, name="audit"),
    path("<uuid:audit_id>/start/", start, name="start-audit"),
    path("<uuid:audit_id>/hints/", hints, name="audit-hints"),
]
