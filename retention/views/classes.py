"""Retention classes: the schedule, each class's page, and changing one."""

from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from core import clock
from core.pages import PageRequest, page, posted, submit
from core.rules.roles import Role
from retention.display.wording import counted
from retention.forms.classes import AddClass, ChangeClass, EventForm
from retention.models import Hold, RetentionClass
from retention.queries import forecasts, obstacles
from retention.queries.requests import require_desk

PER_PAGE = 50
READERS = (Role.PRIVACY, Role.REVIEWER, Role.MANAGER)


@page(*READERS)
def class_list(request: PageRequest) -> HttpResponse:
    search = request.GET.get("q", "").replace("\x00", "")[:200]
    rows = RetentionClass.objects.select_related("owner").order_by("code")
    for word in search.split():
        rows = rows.filter(Q(code__icontains=word) | Q(name__icontains=word) | Q(reason__icontains=word))
    context = {
        "title": "Retention classes",
        "search": search,
        "page": Paginator(rows, PER_PAGE).get_page(request.GET.get("page")),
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


@page(Role.PRIVACY)
def add(request: PageRequest) -> HttpResponse:
    require_desk(request.user)
    form = AddClass(posted(request), by=request.user)
    if done := submit(form, form.perform):
        messages.success(request, f"The class is added. Workers can file records under “{done.value.code}”.")
        return redirect("retention-class", done.value.pk)
    context = {"title": "Add a class", "form": form, "submit": "Add", "cancel_url": reverse("retention-classes")}
    return render(request, "retention/classes/form.html", context)


@page(Role.PRIVACY)
def change(request: PageRequest, class_id: UUID) -> HttpResponse:
    require_desk(request.user)
    row = get_object_or_404(RetentionClass, pk=class_id)
    form = ChangeClass(posted(request), by=request.user, row=row)
    seen = submit(form, form.forecast)
    changed = submit(form, form.perform) if seen and form.confirmed() else None
    if seen and changed:
        moved, destroyed = counted(seen.value.moved, "record"), f"{seen.value.destroyed:,}"
        messages.success(request, f"The class is changed: {moved} moved, and {destroyed} to be destroyed at once.")
        return redirect("retention-class", row.pk)
    context = {"title": "Change the class", "class": row, "form": form, "effect": seen and seen.value}
    return render(request, "retention/classes/change.html", context)


@page(Role.PRIVACY)
def record_event(request: PageRequest, class_id: UUID) -> HttpResponse:
    require_desk(request.user)
    row = get_object_or_404(RetentionClass, pk=class_id)
    form = EventForm(posted(request), by=request.user, row=row)
    if submit(form, form.perform, rename=form.rename):
        messages.success(request, "The event is recorded, and the period of the records that it concerns has started.")
        return redirect("retention-class", row.pk)
    back = reverse("retention-class", args=[row.pk])
    context = {"title": "Record an event", "class": row, "form": form, "submit": "Record it", "cancel_url": back}
    return render(request, "retention/classes/form.html", context)


def _manages(request: PageRequest) -> bool:
    return request.user.has(Role.PRIVACY) and not request.user.workflows
