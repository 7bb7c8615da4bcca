"""The status page, and freezing dispatch from it."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from casekeep.backup import review
from cases.actions import freezes
from cases.models import Destination, Freeze
from core import clock, jobs
from core.errors import NotFound
from core.models import Actor, Heartbeat
from core.pages import PageRequest, page, posted, submit
from core.rules.roles import STAFF, Role
from reconciliation.queries import conditions
from retention.queries.pauses import expiry_pauses

LISTED = 20


class ReasonForm(forms.Form):
    reason = forms.CharField(
        help_text="All staff can read this, and it is never erased. Put no personal data in it.",
        max_length=2000,
        widget=forms.Textarea(attrs={"rows": 3}),
    )


@page(*STAFF)
def overview(request: PageRequest) -> HttpResponse:
    now, beats = clock.now(), Heartbeat.objects.in_bulk()
    in_force = Freeze.objects.filter(lifted_at=None).select_related("by").order_by("at")
    destinations = Paginator(conditions.overview(), 50).get_page(request.GET.get("page"))
    context = {
        "title": "Status",
        "jobs": [_job(job, beats.get(name), now) for name, job in jobs.registered().items()],
        "freezes": [(each, _unrecalled(each, request.user)) for each in in_force],
        "page": destinations,
        "conditions": [conditions.condition_of(each) for each in destinations],
        "may_administer": request.user.has(Role.ADMIN),
    }
    return render(request, "casekeep/status/page.html", context)


@page(Role.ADMIN)
def freeze(request: PageRequest) -> HttpResponse:
    name = request.GET.get("destination")
    if name is not None and ("\x00" in name or not Destination.objects.filter(name=name).exists()):
        raise NotFound("There is no such destination. Choose one on the status page.")
    form = ReasonForm(posted(request))
    if submit(form, lambda: freezes.freeze(destination=name, by=request.user, **form.cleaned_data)):
        messages.success(request, f"Dispatch to {name or 'every destination'} is frozen.")
        return redirect("status")
    context = {
        "title": f"Freeze dispatch to {name or 'every destination'}",
        "submit": "Freeze dispatch",
        "destructive": True,
        "cancel_url": reverse("status"),
        "form": form,
        "unrecalled": _unrecalled(Freeze(destination_id=name), request.user),
    }
    return render(request, "casekeep/status/freeze.html", context)


@page(Role.ADMIN)
def lift(request: PageRequest, freeze_id: UUID) -> HttpResponse:
    found = Freeze.objects.select_related("by").filter(pk=freeze_id).first()
    if found is None:
        raise NotFound("There is no such freeze.")
    if found.lifted_at:
        messages.info(request, "That freeze has already been lifted.")
        return redirect("status")
    form = ReasonForm(posted(request))
    if submit(form, lambda: freezes.lift_freeze(freeze_id=freeze_id, by=request.user, **form.cleaned_data)):
        messages.success(request, "The freeze is lifted.")
        return redirect("status")
    context = {
        "title": f"Lift the freeze on {found.destination_id or 'every destination'}",
        "submit": "Lift the freeze",
        "cancel_url": reverse("status"),
        "form": form,
        "freeze": found,
    }
    if found.pk in expiry_pauses():
        context |= {"title": "Review the restore", **review.open_work(request, found)}
        return render(request, "casekeep/status/restored.html", context)
    return render(request, "casekeep/status/lift.html", context)


def _job(job: jobs.Job, beat: Heartbeat | None, now: datetime) -> dict[str, Any]:
    idle = now - beat.ran_at if beat else None
    late = job.is_late(idle)
    return {
        "name": job.name,
        "every": job.every,
        "beat": beat,
        "backlog": job.backlog(),
        "late": late,
        "late_by": idle - job.every if late and idle else None,
        # A late run that began and never finished did no work.
        "ran_late": beat and beat.late_at and beat.late_at <= beat.ran_at,
    }


def _unrecalled(frozen: Freeze, person: Actor) -> dict[str, Any]:
    """Anyone may know how many. They are listed for an administrator, within that person's workflows."""
    attempts = freezes.unrecalled(frozen)
    listed = attempts.filter(case__workflow__in=person.workflows) if person.workflows else attempts
    listed = listed.select_related("case", "revision").order_by("dispatched_at")
    return {"count": attempts.count(), "listed": listed[:LISTED] if person.has(Role.ADMIN) else []}
