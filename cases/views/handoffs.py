"""Offering cases, reading a brief, and answering."""

from itertools import groupby
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.http import require_POST

from cases.actions import handoffs
from cases.forms.fields import ReasonForm
from cases.forms.handoffs import OfferForm, ShiftForm
from cases.models import Handoff
from cases.queries import history, ownership
from cases.queries.briefs import read_brief
from cases.queries.cases import case_id_of
from cases.queries.recovery import summarise
from cases.queries.standing import can_review
from cases.rules.vocabulary import HandoffStatus
from cases.views import steps
from cases.views.sight import CASE_READERS, Sight
from cases.views.timeline import tell
from core import clock
from core.pages import PageRequest, page, posted, submit
from core.rules.roles import Role
from retention.queries.access import Reader

PER_PAGE, LARGEST_SHIFT = 50, 200
_STAYS = "Nothing changes hands until they accept."


@page(*CASE_READERS)
def listing(request: PageRequest) -> HttpResponse:
    by, now = request.user, clock.now()
    waiting = ownership.offered_to(by)
    mine = list(waiting.order_by("due_at", "shift", "case__number"))
    rest = ownership.handoffs_open_to(by).exclude(pk__in=waiting.values("pk")).order_by("-offered_at", "pk")
    shown = Paginator(rest, PER_PAGE).get_page(request.GET.get("page"))
    tasks = Reader(by, now).read_many(each.case.task_id for each in (*mine, *shown))

    def line(handoff: Handoff) -> tuple[Handoff, str | None]:
        return handoff, tasks.text(handoff.case.task_id, "objective")

    context = {
        "title": "Handoffs",
        "now": now,
        "decides": by.has(Role.REVIEWER),
        "shifts": [list(map(line, together)) for _, together in groupby(mine, key=lambda each: each.shift)],
        "lines": list(map(line, shown)),
        "page": shown,
    }
    return render(request, "cases/handoffs/list.html", context)


@page(Role.REVIEWER)
def offer_shift(request: PageRequest) -> HttpResponse:
    by = request.user
    offerable = ownership.offerable_by(by).select_related("owner", "opened_by")
    owned = list(offerable.order_by("number")[: LARGEST_SHIFT + 1])
    summaries = summarise(owned[:LARGEST_SHIFT], Reader(by, clock.now()))
    form = ShiftForm(posted(request), ownership.colleagues_of(by), summaries)
    if request.GET.get("tick") == "all":
        form.initial["case_ids"] = [str(case.id) for case in summaries]

    def offer_those_ticked() -> list[Handoff]:
        typed = dict(form.cleaned_data)
        return handoffs.offer(case_ids=list(map(UUID, typed.pop("case_ids"))), by=by, **typed)

    if done := submit(form, offer_those_ticked):
        messages.success(request, f"You offered {_cases(done.value)} to {done.value[0].to.name}. {_STAYS}")
        return redirect("handoffs")
    context = {"form": form, "owned": len(summaries), "more": len(owned) > LARGEST_SHIFT}
    words = {"title": "Hand off a shift", "submit": "Offer the cases", "cancel_url": reverse("handoffs")}
    return render(request, "cases/handoffs/shift.html", context | words)


@page(Role.REVIEWER)
def offer_case(request: PageRequest, case_id: UUID) -> HttpResponse:
    sight = Sight.of(request, case_id)
    able = (each for each in ownership.colleagues_of(request.user) if can_review(each, sight.case))
    form = OfferForm(posted(request), able)
    if done := submit(form, lambda: handoffs.offer(case_ids=[case_id], by=request.user, **form.cleaned_data)):
        messages.success(request, f"You offered the case to {done.value[0].to.name}. {_STAYS}")
        return redirect("handoff", done.value[0].pk)
    effects = ["They get a brief of what changed, what is unresolved, what is prohibited and what is due.", _STAYS]
    return sight.render("cases/decision.html", title="Hand off", effects=effects, form=form, submit="Offer the case")


@page(*CASE_READERS)
def handoff(request: PageRequest, handoff_id: UUID) -> HttpResponse:
    sight, by = Sight.of(request, case_id_of(Handoff, handoff_id)), request.user
    brief = read_brief(handoff_id, sight.reader)
    waits = brief.status == HandoffStatus.OFFERED
    changed = history.events_of(sight.case.pk).filter(number__in=[event.number for event in brief.changed])
    unresolved = {outcome.key for outcome in brief.unresolved}
    return sight.render(
        "cases/handoffs/handoff.html",
        title="Handoff",
        brief=brief,
        record=sight.record,
        overdue=waits and brief.due_at <= sight.reader.now,
        may_answer=waits and sight.decides and brief.to == by.name,
        may_withdraw=waits and sight.decides and by.name in (brief.offered_by, sight.record.owner),
        shift_size=ownership.offered_to(by).filter(shift=brief.shift).count(),
        steps=[step for step in steps.steps(sight.record) if step.outcome.key in unresolved],
        entries=tell(changed.order_by("-number"), sight),
    )


@page(Role.REVIEWER)
@require_POST
def accept(request: PageRequest, handoff_id: UUID) -> HttpResponse:
    accepted = handoffs.accept(handoff_id=handoff_id, by=request.user)
    messages.success(request, "You accepted the case, and now own it.")
    return redirect("case", accepted.case_id)


@page(Role.REVIEWER)
@require_POST
def accept_shift(request: PageRequest, handoff_id: UUID) -> HttpResponse:
    accepted = handoffs.accept_shift(handoff_id=handoff_id, by=request.user)
    messages.success(request, f"You accepted {_cases(accepted)} from {accepted[0].offered_by.name}.")
    return redirect("handoffs")


@page(Role.REVIEWER)
def decline(request: PageRequest, handoff_id: UUID) -> HttpResponse:
    sight, form = Sight.of(request, case_id_of(Handoff, handoff_id)), ReasonForm(posted(request))
    if submit(form, lambda: handoffs.decline(handoff_id=handoff_id, by=request.user, **form.cleaned_data)):
        messages.success(request, f"You declined case {sight.case.number}. It stays with its owner.")
        return redirect("handoffs")
    effects = ["The case stays with its owner, who can offer it to someone else."]
    return sight.render("cases/decision.html", title="Decline the case", effects=effects, form=form, submit="Decline")


@page(Role.REVIEWER)
@require_POST
def withdraw(request: PageRequest, handoff_id: UUID) -> HttpResponse:
    withdrawn = handoffs.withdraw_offer(handoff_id=handoff_id, by=request.user)
    messages.success(request, "You withdrew the offer.")
    return redirect("case", withdrawn.case_id)


@page(Role.REVIEWER)
def take_on(request: PageRequest, case_id: UUID) -> HttpResponse:
    sight, form = Sight.of(request, case_id), forms.Form(posted(request))
    if submit(form, lambda: handoffs.take_on(case_id=case_id, by=request.user)):
        return sight.done("You took the case on, and now own it.")
    effects = [
        "You become its owner: its conflicts and overdue effects come to you.",
        "Any offer or escalation of it ends. A worker that holds it carries on.",
    ]
    return sight.render("cases/decision.html", title="Take it on", effects=effects, form=form, submit="Take it on")


def _cases(together: list[Handoff]) -> str:
    return f"{len(together)} case{pluralize(len(together))}"
