"""Handoff pages: offering cases, reading a brief, and accepting or declining."""

from collections.abc import Iterable
from itertools import groupby
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.http import require_POST

from cases.actions import handoffs
from cases.forms.fields import ReasonForm
from cases.forms.handoffs import OfferForm, ShiftForm
from cases.models import Handoff
from cases.queries import ownership
from cases.queries.case_state import can_review
from cases.queries.cases import case_id_of
from cases.queries.handoffs import MAX_CHANGES, changes_since, view_handoffs
from cases.queries.recovery import summarise
from cases.rules.vocabulary import HandoffStatus
from cases.views.binding import case_state, lock_case_of_route
from cases.views.brief import brief_sections
from cases.views.case_page import CASE_READERS, CasePage
from cases.views.timeline import timeline_entries
from core.db import clock
from core.errors import Conflict
from core.rules.roles import Role
from core.web.binding import form_page, shows
from core.web.display.values import label
from core.web.pages import PageRequest, page, posted
from core.web.paging import bounded_page
from retention.queries.access import Reader

PER_PAGE = 50
MAX_SHIFT_CASES = 200
_NOT_YET = "Nothing changes hands until they accept."


def _lock_shift(handoff_id: UUID) -> None:
    shift = Handoff.objects.filter(shift__in=Handoff.objects.filter(pk=handoff_id).values("shift"))
    for case_id in shift.order_by("case_id").values_list("case_id", flat=True):
        lock_case_of_route(case_id)


@page(*CASE_READERS)
def handoff_list(request: PageRequest) -> HttpResponse:
    by, now = request.user, clock.now()
    waiting = ownership.offered_to(by)
    mine = list(waiting.order_by("due_at", "shift", "case__number"))
    rest = ownership.handoffs_open_to(by).exclude(pk__in=waiting.values("pk")).order_by("-offered_at", "pk")
    shown = bounded_page(rest, request.GET.get("page"), PER_PAGE)
    tasks = Reader(by, now).read_many(each.case.task_id for each in (*mine, *shown))

    def with_objectives(offers: Iterable[Handoff]) -> list[tuple[Handoff, str | None]]:
        return [(each, tasks.text(each.case.task_id, "objective")) for each in offers]

    shifts = [list(group) for _, group in groupby(mine, key=lambda each: each.shift)]
    shows(request)
    context = {
        "title": "Handoffs",
        "now": now,
        "decides": by.has(Role.REVIEWER),
        "shifts": [(with_objectives(shift), _shift_state(shift)) for shift in shifts],
        "rows": with_objectives(shown),
        "page": shown,
    }
    return render(request, "cases/handoffs/list.html", context)


@form_page(Role.REVIEWER, lock=None)
def offer_shift(request: PageRequest) -> HttpResponse:
    by = request.user
    offerable = ownership.offerable_by(by).select_related("owner", "opened_by")
    owned = list(offerable.order_by("number")[: MAX_SHIFT_CASES + 1])
    summaries = summarise(owned[:MAX_SHIFT_CASES], Reader(by, clock.now()))
    form = ShiftForm(posted(request), ownership.colleagues_of(by), summaries)
    if request.GET.get("tick") == "all":
        form.initial["case_ids"] = [str(case.id) for case in summaries]

    def offer_selected() -> list[Handoff]:
        data = dict(form.cleaned_data)
        return handoffs.offer(case_ids=list(map(UUID, data.pop("case_ids"))), by=by, **data)

    # It acts only on the cases that are ticked, and checks that each can still be offered.
    if done := shows(request).submit(form, offer_selected):
        messages.success(request, f"You offered {_count_cases(done.value)} to {done.value[0].to.name}. {_NOT_YET}")
        return redirect("handoffs")
    context = {"title": "Hand off a shift", "submit": "Offer the cases", "cancel_url": reverse("handoffs")}
    counts = {"owned": len(summaries), "more": len(owned) > MAX_SHIFT_CASES}
    return render(request, "cases/handoffs/shift.html", {"form": form, **context, **counts})


@form_page(Role.REVIEWER, lock=lock_case_of_route)
def offer_case(request: PageRequest, case_id: UUID) -> HttpResponse:
    case_page = CasePage.of(request, case_id)
    eligible = (each for each in ownership.colleagues_of(request.user) if can_review(each, case_page.case))
    form = OfferForm(posted(request), eligible)
    shown = shows(request, _ownership_state(case_page))
    if done := shown.submit(form, lambda: handoffs.offer(case_ids=[case_id], by=request.user, **form.cleaned_data)):
        messages.success(request, f"You offered the case to {done.value[0].to.name}. {_NOT_YET}")
        return redirect("handoff", done.value[0].pk)
    effects = ["They get the case's brief, with your note and what has changed.", _NOT_YET]
    return case_page.render_form(form, "Hand off", "Offer the case", effects=effects)


@page(*CASE_READERS)
def handoff(request: PageRequest, handoff_id: UUID) -> HttpResponse:
    case_page, by = CasePage.of(request, case_id_of(Handoff, handoff_id)), request.user
    row = Handoff.objects.select_related("offered_by", "to").get(pk=handoff_id)
    [offer] = view_handoffs([row], case_page.reader)
    is_offered = offer.status == HandoffStatus.OFFERED
    changed = changes_since(row).order_by("-number")[:MAX_CHANGES]
    shows(request, _handoff_state(offer.status) | case_state(case_page))
    return case_page.render(
        "cases/handoffs/handoff.html",
        handoff_state=_handoff_state(offer.status),
        title="Handoff",
        offer=offer,
        record=case_page.record,
        brief=brief_sections(case_page),
        overdue=is_offered and offer.due_at <= case_page.reader.now,
        may_answer=is_offered and case_page.decides and offer.to == by.name,
        may_withdraw=is_offered and case_page.decides and by.name in (offer.offered_by, case_page.record.owner),
        shift_size=ownership.offered_to(by).filter(shift=offer.shift).count(),
        entries=timeline_entries(changed, case_page),
    )


@form_page(Role.REVIEWER, lock=lock_case_of_route)
@require_POST
def accept(request: PageRequest, handoff_id: UUID) -> HttpResponse:
    case_page, status = _load(request, handoff_id)
    shown = shows(request, _handoff_state(status) | case_state(case_page))
    accepted = shown.press(lambda: handoffs.accept(handoff_id=handoff_id, by=request.user))
    messages.success(request, "You accepted the case, and now own it.")
    return redirect("case", accepted.case_id)


@form_page(Role.REVIEWER, lock=_lock_shift)
@require_POST
def accept_shift(request: PageRequest, handoff_id: UUID) -> HttpResponse:
    _load(request, handoff_id)
    waiting = ownership.offered_to(request.user).filter(shift=Handoff.objects.get(pk=handoff_id).shift)
    shown = shows(request, _shift_state(waiting))
    accepted = shown.press(lambda: handoffs.accept_shift(handoff_id=handoff_id, by=request.user))
    messages.success(request, f"You accepted {_count_cases(accepted)} from {accepted[0].offered_by.name}.")
    return redirect("handoffs")


@form_page(Role.REVIEWER, lock=lock_case_of_route)
def decline(request: PageRequest, handoff_id: UUID) -> HttpResponse:
    (case_page, status), form = _load(request, handoff_id), ReasonForm(posted(request))
    if not form.is_bound:
        handoffs.require_unanswered(status)
    shown, owner = shows(request, _handoff_state(status)), case_page.case.owner
    stays = f"It stays with {owner.name}" if owner else "It still has no owner"
    if shown.submit(form, lambda: handoffs.decline(handoff_id=handoff_id, by=request.user, **form.cleaned_data)):
        messages.success(request, f"You declined case {case_page.case.number}. {stays}.")
        return redirect("handoffs")
    effects = [f"{stays}.", "It escalates, so that any of its reviewers can become its owner."]
    return case_page.render_form(form, "Decline the case", "Decline", effects=effects)


@form_page(Role.REVIEWER, lock=lock_case_of_route)
@require_POST
def withdraw(request: PageRequest, handoff_id: UUID) -> HttpResponse:
    _, status = _load(request, handoff_id)
    shown = shows(request, _handoff_state(status))
    withdrawn = shown.press(lambda: handoffs.withdraw_offer(handoff_id=handoff_id, by=request.user))
    messages.success(request, "You withdrew the offer.")
    return redirect("case", withdrawn.case_id)


@form_page(Role.REVIEWER, lock=lock_case_of_route)
def take_on(request: PageRequest, case_id: UUID) -> HttpResponse:
    case_page, form = CasePage.of(request, case_id), forms.Form(posted(request))

    def take_ownership() -> None:
        if case_page.case.owner == request.user and not case_page.case.escalations.filter(ended_at=None).exists():
            raise Conflict("You own this case already, so nothing was done.")
        handoffs.take_on(case_id=case_id, by=request.user)

    owns = case_page.case.owner == request.user
    if shows(request, _ownership_state(case_page)).submit(form, take_ownership):
        return case_page.done("You kept the case." if owns else "You took the case on, and now own it.")
    title = "Keep the case" if owns else "Become the owner"
    effects = [
        f"You {'remain' if owns else 'become'} its owner: its conflicts and overdue effects come to you.",
        "Any offer or escalation of it ends. A worker that holds it carries on.",
    ]
    return case_page.render_form(form, title, title, effects=effects)


def _load(request: PageRequest, handoff_id: UUID) -> tuple[CasePage, str]:
    """The page context of the handoff's case, and the handoff's status."""
    return CasePage.of(request, case_id_of(Handoff, handoff_id)), Handoff.objects.get(pk=handoff_id).status


def _handoff_state(status: str) -> dict[str, object]:
    return {"Handoff": label(status)}


def _shift_state(waiting: Iterable[Handoff]) -> dict[str, object]:
    return {str(each.case): "Offered to you" for each in waiting}


def _ownership_state(case_page: CasePage) -> dict[str, object]:
    offer = ownership.ownership_of(case_page.case, case_page.reader.by).offer
    return {"Case": label(case_page.case.status), "Owner": case_page.case.owner, "Offered to": offer and offer.to}


def _count_cases(offers: list[Handoff]) -> str:
    return f"{len(offers)} case{pluralize(offers)}"
