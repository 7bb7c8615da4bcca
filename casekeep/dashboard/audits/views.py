"""Audit pages: samples and results for managers, and the audit form for reviewers."""

from collections import defaultdict
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from casekeep.dashboard.audits import actions, queries
from casekeep.dashboard.audits.forms import AuditForm, SampleForm, WithdrawalForm
from casekeep.dashboard.audits.hints import hints_for
from casekeep.dashboard.audits.models import Audit, Sample
from casekeep.dashboard.audits.questions import CONCERNS, ELEMENTS
from casekeep.dashboard.audits.results import results_of
from cases.queries.cases import case_id_of
from cases.views.binding import lock_case_of_route
from core.db import clock
from core.errors import Conflict, NotFound
from core.models import Actor
from core.rules.roles import Role
from core.web.binding import form_page, row_lock, shows
from core.web.display.quantities import duration
from core.web.pages import PageRequest, page, posted
from retention.queries.access import Reader

PER_PAGE = 25


def _lock_audit(audit_id: UUID) -> None:
    lock_case_of_route(case_id_of(Audit, audit_id))
    row_lock(Audit, "audit_id")(audit_id=audit_id)


@page(Role.MANAGER)
def overview(request: PageRequest) -> HttpResponse:
    audits, by_sample = list(queries.visible_to(request.user)), defaultdict(list)
    for each in audits:
        by_sample[each.sample_id].append(each)
    samples = Sample.objects.filter(pk__in=list(by_sample)).select_related("drawn_by").order_by("-drawn_at")
    paged = Paginator(samples, PER_PAGE).get_page(request.GET.get("page"))
    rows = [(each, len(by_sample[each.pk]), results_of(by_sample[each.pk])) for each in paged]
    context = {"title": "Audits", "page": paged, "rows": rows, **_summary_context(audits)}
    return render(request, "audits/overview.html", context)


@form_page(Role.MANAGER, lock=None)
def draw(request: PageRequest) -> HttpResponse:
    form = SampleForm(posted(request), request.user)
    if done := shows(request).submit(form, lambda: actions.draw_sample(by=request.user, **form.cleaned_data)):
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
    return render(request, "audits/sample.html", {"title": "Audit sample", **context, **_summary_context(audits)})


@form_page(Role.MANAGER, lock=row_lock(Audit, "sample_id", field="sample"))
def withdraw(request: PageRequest, sample_id: UUID) -> HttpResponse:
    form, back = WithdrawalForm(posted(request)), reverse("audit-sample", args=[sample_id])
    unfinished = queries.waiting().filter(pk__in=queries.visible_to(request.user).filter(sample=sample_id).values("pk"))

    def withdraw_unfinished() -> None:
        if not actions.withdraw_unfinished(sample_id=sample_id, by=request.user):
            raise Conflict("No audit of this sample is unfinished, so nothing was done.")

    state = {"Unfinished audits": unfinished.count(), "Started": unfinished.exclude(reviewer=None).count()}
    if shows(request, state).submit(form, withdraw_unfinished):
        messages.success(request, "The unfinished audits are withdrawn.")
        return redirect(back)
    context = {"title": "Withdraw audits", "form": form, "submit": "Withdraw", "destructive": True, "cancel_url": back}
    return render(request, "core/form_page.html", context)


@form_page(Role.REVIEWER, Role.MANAGER, lock=_lock_audit)
def audit(request: PageRequest, audit_id: UUID) -> HttpResponse:
    found, reader = queries.load(audit_id, request.user), Reader(request.user, clock.now())
    context: dict[str, Any] = {"title": f"Audit of case {found.case.number}", "audit": found}
    form, shown = AuditForm(posted(request)), shows(request, _state_of(found))
    # A form that was sent is always shown again, so that a refusal loses nothing that was typed.
    if not form.is_bound:
        if found.finished_at:
            return render(request, "audits/result.html", context | _result_context(found, reader))
        if _holds(found, request.user) and not queries.independent(request.user).filter(pk=audit_id).exists():
            return render(request, "audits/involved.html", context)
        actions.require_open_to(found, request.user)
        if found.reviewer_id != request.user.pk:
            return render(request, "audits/start.html", context)
    if shown.submit(form, lambda: actions.finish(audit_id=audit_id, answers=form.answers(), by=request.user)):
        messages.success(request, "The audit is finished.")
        return redirect("audit", audit_id)
    return render(request, "audits/form.html", context | {"form": form, "holds": _holds(found, request.user)})


@form_page(Role.REVIEWER, lock=_lock_audit)
@require_POST
def start(request: PageRequest, audit_id: UUID) -> HttpResponse:
    shown = shows(request, _state_of(queries.load(audit_id, request.user)))
    shown.press(lambda: actions.start(audit_id=audit_id, by=request.user))
    return redirect("audit", audit_id)


@form_page(Role.REVIEWER, lock=_lock_audit)
@require_POST
def give_up(request: PageRequest, audit_id: UUID) -> HttpResponse:
    shown = shows(request, _state_of(queries.load(audit_id, request.user)))
    shown.press(lambda: actions.give_up(audit_id=audit_id, by=request.user))
    messages.success(request, "You gave the audit up. Another reviewer can start it.")
    return redirect("inbox")


@page(Role.REVIEWER)
def hints(request: PageRequest, audit_id: UUID) -> HttpResponse:
    """Fetched after the form, which a large case would otherwise hold up."""
    found = hints_for(queries.load(audit_id, request.user).case, Reader(request.user, clock.now()))
    return render(request, "audits/hints.html", {"hints": found})


def _holds(found: Audit, person: Actor) -> bool:
    return found.is_waiting and found.reviewer_id == person.pk


def _state_of(found: Audit) -> dict[str, object]:
    return {"Auditor": found.reviewer, "Finished": found.finished_at, "Withdrawn": found.withdrawn_at}


def _summary_context(audits: list[Audit]) -> dict[str, Any]:
    results = results_of(audits)
    return {
        "results": results,
        "median": None if results.median is None else duration(results.median),
        "slowest": "" if results.p90 is None else f"90th percentile: {duration(results.p90)}",
    }


def _result_context(found: Audit, reader: Reader) -> dict[str, Any]:
    answers = reader.read_many([found.record_id]).fields(found.record_id)
    return {
        "has_answers": bool(answers),
        "elements": [(key, key in found.gaps, answers.get(key)) for key in ELEMENTS],
        "concerns": [(key, key in found.concerns, answers.get(key)) for key in CONCERNS],
    }


urlpatterns = [
    path("", overview, name="audits"),
    path("samples/new/", draw, name="draw-sample"),
    path("samples/<uuid:sample_id>/", sample, name="audit-sample"),
    path("samples/<uuid:sample_id>/withdraw/", withdraw, name="withdraw-sample"),
    path("<uuid:audit_id>/", audit, name="audit"),
    path("<uuid:audit_id>/start/", start, name="start-audit"),
    path("<uuid:audit_id>/give-up/", give_up, name="give-up-audit"),
    path("<uuid:audit_id>/hints/", hints, name="audit-hints"),
]
