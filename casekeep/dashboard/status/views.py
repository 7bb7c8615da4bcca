"""The status page, and freezing dispatch from it."""

from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from casekeep.operations.backup import review
from casekeep.operations.monitoring import backup_status
from cases.actions import freezes
from cases.models import Destination, Freeze
from core import jobs
from core.db import clock
from core.db.transactions import lock_names
from core.errors import NotFound
from core.models import Actor, Heartbeat
from core.models.jobs import StepFailure
from core.rules.roles import STAFF, Role
from core.web.binding import form_page, row_lock, shows
from core.web.pages import PageRequest, page, posted
from reconciliation.queries import conditions
from retention.queries.pauses import expiry_pauses

MAX_ATTEMPTS_LISTED = 20
FREEZES_LISTED = 10
FAILURES_SHOWN_FOR = timedelta(days=1)


class FreezeReasonForm(forms.Form):
    reason = forms.CharField(
        help_text="All staff can read this, and it is never erased. Put no personal data in it.",
        max_length=2000,
        widget=forms.Textarea(attrs={"rows": 3}),
    )


@page(*STAFF)
def overview(request: PageRequest) -> HttpResponse:
    now, heartbeats = clock.now(), Heartbeat.objects.in_bulk()
    in_force = Freeze.objects.filter(lifted_at=None).select_related("by").order_by("at")
    lifted = Freeze.objects.exclude(lifted_at=None).select_related("by", "lifted_by").order_by("-lifted_at")
    destinations = Paginator(conditions.overview(), 50).get_page(request.GET.get("page"))
    rows = [_job_row(job, heartbeats.get(name), now) for name, job in jobs.registered().items()]
    recent = StepFailure.objects.filter(Q(recovered=False) | Q(failed_at__gt=now - FAILURES_SHOWN_FOR))
    failures = [each for each in recent.order_by("recovered", "-failed_at") if jobs.has_step(each.job, each.step)]
    context = {
        "title": "Status",
        "jobs": rows,
        "failures": failures,
        "backups": backup_status.current(now),
        "failing": {each.job for each in failures if not each.recovered},
        "freezes": [(each, _unrecalled(each, request.user)) for each in in_force],
        "lifted": Paginator(lifted, FREEZES_LISTED).get_page(request.GET.get("freezes")),
        "page": destinations,
        "conditions": [conditions.condition_of(each) for each in destinations],
        "may_administer": request.user.has(Role.ADMIN),
    }
    return render(request, "status/page.html", context)


@form_page(Role.ADMIN, lock=lambda: lock_names([freezes.LOCK]))
def freeze(request: PageRequest) -> HttpResponse:
    name = request.GET.get("destination")
    if name is not None and ("\x00" in name or not Destination.objects.filter(name=name).exists()):
        raise NotFound("There is no such destination. Choose one on the status page.")
    form = FreezeReasonForm(posted(request))
    already = Freeze.objects.filter(Q(destination=name) | Q(destination=None), lifted_at=None)
    shown = shows(request, {"Freezes in force": already.count()})
    if shown.submit(form, lambda: freezes.freeze(destination=name, by=request.user, **form.cleaned_data)):
        messages.success(request, f"Sending to {name or 'every destination'} is frozen.")
        return redirect("status")
    context = {
        "title": f"Freeze sending to {name or 'every destination'}",
        "submit": "Freeze sending",
        "destructive": True,
        "cancel_url": reverse("status"),
        "form": form,
        "unrecalled": _unrecalled(Freeze(destination_id=name), request.user),
    }
    return render(request, "status/freeze.html", context)


@form_page(Role.ADMIN, lock=row_lock(Freeze, "freeze_id"))
def lift(request: PageRequest, freeze_id: UUID) -> HttpResponse:
    found = Freeze.objects.select_related("by").filter(pk=freeze_id).first()
    if found is None:
        raise NotFound("There is no such freeze.")
    if found.lifted_at:
        messages.info(request, "That freeze has already been lifted.")
        return redirect("status")
    form = FreezeReasonForm(posted(request))
    shown = shows(request, {"Freezes in force": Freeze.objects.filter(lifted_at=None).count()})
    if shown.submit(form, lambda: freezes.lift_freeze(freeze_id=freeze_id, by=request.user, **form.cleaned_data)):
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
        return render(request, "status/restored.html", context)
    return render(request, "status/lift.html", context)


def _job_row(job: jobs.Job, beat: Heartbeat | None, now: datetime) -> dict[str, Any]:
    idle = now - beat.ran_at if beat else None
    late = job.is_late(idle)
    return {
        "name": job.name,
        "every": job.every,
        "beat": beat,
        "backlog": job.backlog_label(beat, now),
        "late": late,
        "late_by": idle - job.every if late and idle else None,
        # A late run that began and never finished did no work.
        "ran_late": beat and beat.late_at and beat.late_at <= beat.ran_at,
    }


def _unrecalled(frozen: Freeze, person: Actor) -> dict[str, Any]:
    """The permissions given before a freeze. All staff get the count; administrators, those in their workflows."""
    attempts = freezes.unrecalled(frozen)
    listed = attempts.filter(case__workflow__in=person.workflows) if person.workflows else attempts
    listed = listed.select_related("case", "revision").order_by("dispatched_at")
    return {"count": attempts.count(), "listed": listed[:MAX_ATTEMPTS_LISTED] if person.has(Role.ADMIN) else []}
