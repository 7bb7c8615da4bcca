"""The forms for service levels and working hours."""

from datetime import time, timedelta
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone

from casekeep.dashboard.team import actions
from casekeep.dashboard.team.forms import HoursForm, LevelForm
from casekeep.dashboard.team.models import ServiceLevel, WorkingHours
from core.rules.roles import Role
from core.web.binding import form_page, shows
from core.web.display.quantities import duration
from core.web.display.values import label
from core.web.pages import PageRequest, posted

_AT_ONCE = "It applies at once, to what already waits too."


@form_page(Role.MANAGER, lock=actions.lock_settings)
def set_level(request: PageRequest, level_id: UUID | None = None) -> HttpResponse:
    by = request.user
    saved = _level_values(actions.load_level(level_id, by)) if level_id else {}
    form = LevelForm(posted(request), by, saved or {"within": timedelta(hours=4), "warn_before": timedelta(hours=1)})
    shown = shows(request, _state(saved))
    if shown.submit(form, lambda: actions.set_level(level_id=level_id, by=by, **form.cleaned_data)):
        return _done(request, f"The service level is saved. {_AT_ONCE}")
    if level_id:
        return _render(
            request, form, "Change a service level", _AT_ONCE, reverse("remove-service-level", args=[level_id])
        )
    return _render(request, form, "Add a service level", _AT_ONCE)


@form_page(Role.MANAGER, lock=actions.lock_settings)
def remove_level(request: PageRequest, level_id: UUID) -> HttpResponse:
    level, form = actions.load_level(level_id, request.user), forms.Form(posted(request))
    shown = shows(request, _state(_level_values(level)))
    if shown.submit(form, lambda: actions.remove_level(level_id=level_id, by=request.user)):
        return _done(request, "The service level is removed.")
    where = level.workflow_id or "every workflow"
    effect = f"{level.kind_label} in {where} lose this due time, with its warning and escalation. {_AT_ONCE}"
    return _render(request, form, "Remove a service level", effect, submit="Remove it", destructive=True)


@form_page(Role.MANAGER, lock=actions.lock_settings)
def set_hours(request: PageRequest, hours_id: UUID | None = None) -> HttpResponse:
    saved = _hours_values(actions.load_hours(hours_id, request.user)) if hours_id else {}
    zone = timezone.get_current_timezone_name()
    usual = {"zone": zone, "weekdays": [1, 2, 3, 4, 5], "opens": time(9), "closes": time(17)}
    form = HoursForm(posted(request), initial=saved or usual)
    shown = shows(request, _state(saved))
    if shown.submit(form, lambda: actions.set_hours(hours_id=hours_id, by=request.user, **form.cleaned_data)):
        return _done(request, "The working hours are saved.")
    if hours_id:
        return _render(
            request, form, "Change working hours", _AT_ONCE, reverse("remove-working-hours", args=[hours_id])
        )
    return _render(request, form, "Add working hours", "A service level that uses them counts only this time.")


@form_page(Role.MANAGER, lock=actions.lock_settings)
def remove_hours(request: PageRequest, hours_id: UUID) -> HttpResponse:
    hours, form = actions.load_hours(hours_id, request.user), forms.Form(posted(request))
    shown = shows(request, _state(_hours_values(hours)))
    if shown.submit(form, lambda: actions.remove_hours(hours_id=hours_id, by=request.user)):
        return _done(request, "The working hours are removed.")
    effect = f"“{hours.name}” is removed with its days off, unless a service level uses it."
    return _render(request, form, "Remove working hours", effect, submit="Remove them", destructive=True)


def _level_values(level: ServiceLevel) -> dict[str, Any]:
    plain = {name: getattr(level, name) for name in ("workflow", "kind", "within", "hours", "escalate_to")}
    return plain | {"warn_before": level.warn_before}


def _hours_values(hours: WorkingHours) -> dict[str, Any]:
    return {name: getattr(hours, name) for name in HoursForm.base_fields}


def _state(values: dict[str, Any]) -> dict[str, object]:
    return {
        label(name): duration(each, units=4) if isinstance(each, timedelta) else each for name, each in values.items()
    }


def _done(request: PageRequest, receipt: str) -> HttpResponse:
    messages.success(request, receipt)
    return redirect("team")


def _render(
    request: PageRequest, form: forms.Form, title: str, effect: str, remove_url: str = "", **more: object
) -> HttpResponse:
    context = {"form": form, "title": title, "effect": effect, "remove_url": remove_url, "cancel_url": reverse("team")}
    return render(request, "team/form.html", context | more)
