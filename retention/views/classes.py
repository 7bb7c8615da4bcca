"""Retention classes: the schedule, each class's page, and changing one."""

from uuid import UUID

from django.contrib import messages
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from core.db import clock
from core.rules.roles import Role
from core.web.binding import shows
from core.web.display.quantities import counted
from core.web.pages import PageRequest, page, posted
from retention.actions.classes import lock_classes
from retention.actions.events import MATCHES_NOTHING
from retention.display.wording import loss_words, rule_words
from retention.forms.classes import AddClass, ChangeClass, EventForm
from retention.forms.previews import preview_or_submit
from retention.models import Hold, RetentionClass
from retention.queries import forecasts, obstacles
from retention.rules.vocabulary import Disposal
from retention.views.desk import desk_form, paged

READERS = (Role.PRIVACY, Role.REVIEWER, Role.MANAGER)


@page(*READERS)
def class_list(request: PageRequest) -> HttpResponse:
    search = request.GET.get("q", "").replace("\x00", "")[:200]
    rows = RetentionClass.objects.select_related("owner").order_by("code")
    unset = rows.filter(period="", action=Disposal.REVIEW)
    only_unset = request.GET.get("period") == "needed"
    rows = unset if only_unset else rows
    for word in search.split():
        rows = rows.filter(Q(code__icontains=word) | Q(name__icontains=word) | Q(reason__icontains=word))
    context = {
        "title": "Retention classes",
        "search": search,
        "unset": unset.count(),
        "only_unset": only_unset,
        "page": paged(request, rows),
        "manages": _manages(request),
    }
    return render(request, "retention/classes/list.html", context)


@page(*READERS)
def class_page(request: PageRequest, class_id: UUID) -> HttpResponse:
    row, now = get_object_or_404(RetentionClass, pk=class_id), clock.now()
    context = {"title": row.name, "class": row, "manages": _manages(request)}
    if _manages(request):
        records, events = forecasts.live(now).filter(retention_class=row), row.events.order_by("-pk")
        context |= {
            "kept": records.count(),
            "unstarted": records.filter(due_at=None).count(),
            "due": obstacles.due_for_review(now).filter(retention_class=row).count(),
            "review_url": reverse("disposition-review", query={"class": row.code}),
            "held": Hold.objects.filter(retention_class=row, released_at=None).exists(),
            "events": events.select_related("by")[:10],
        }
    return render(request, "retention/classes/class.html", context)


@desk_form(lock=None)
def add(request: PageRequest) -> HttpResponse:
    form = AddClass(posted(request), by=request.user)
    if done := shows(request).submit(form, form.perform):
        messages.success(request, f"The class is added. Workers can file records under “{done.value.code}”.")
        return redirect("retention-class", done.value.pk)
    context = {"title": "Add a class", "form": form, "submit": "Add", "cancel_url": reverse("retention-classes")}
    return render(request, "retention/classes/form.html", context)


@desk_form(lock=lambda **_: lock_classes())
def change(request: PageRequest, class_id: UUID) -> HttpResponse:
    row = get_object_or_404(RetentionClass, pk=class_id)
    form = ChangeClass(posted(request), by=request.user, row=row)
    effect, done = preview_or_submit(request, form, form.forecast, form.perform, opened=form.state())
    if effect and done:
        moved, destroyed = counted(effect.moved, "record"), f"{effect.destroyed:,}"
        messages.success(request, f"The class is changed: {moved} moved, and {destroyed} to be destroyed at once.")
        return redirect("retention-class", row.pk)
    context = {"title": "Change the class", "counted": "In this class", "confirm": "Change the class"}
    return render(request, "retention/classes/change.html", context | {"class": row, "form": form, "effect": effect})


@desk_form(lock=lambda **_: lock_classes())
def record_event(request: PageRequest, class_id: UUID) -> HttpResponse:
    row = get_object_or_404(RetentionClass, pk=class_id)
    form = EventForm(posted(request), by=request.user, row=row)
    rule = {"Rule": rule_words(row.rule)}
    effect, done = preview_or_submit(request, form, form.forecast, form.perform, opened=rule, rename=form.rename)
    warning = MATCHES_NOTHING if effect and not effect.records else None
    if effect and done:
        if warning:
            messages.warning(request, f"The event is recorded. {warning}")
        else:
            started = f"The event is recorded, and the period of {counted(effect.records, 'record')} has started."
            messages.success(request, f"{started} {loss_words(effect)}".strip())
        return redirect("retention-class", row.pk)
    context = {"title": "Record an event", "counted": "Concerned", "confirm": "Record it", "warning": warning}
    return render(request, "retention/classes/change.html", context | {"class": row, "form": form, "effect": effect})


def _manages(request: PageRequest) -> bool:
    return request.user.has(Role.PRIVACY) and not request.user.workflows
