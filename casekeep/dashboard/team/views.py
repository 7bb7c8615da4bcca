"""The team's page, and the forms for absence and for reassigning cases."""

from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Prefetch
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from casekeep.dashboard.team import level_views, queries
from casekeep.dashboard.team.forms import AbsenceForm, MoveFilter, ReassignForm
from casekeep.dashboard.team.models import WorkingHours
from cases.actions import absences, handoffs
from cases.models import Case
from cases.models.handoffs import Absence
from cases.queries import cases, ownership
from cases.queries.recovery import summarise
from cases.rules.vocabulary import CaseStatus
from core.db import clock
from core.rules.roles import Role
from core.web.binding import form_page, shows
from core.web.display.quantities import counted
from core.web.pages import PageRequest, page, posted
from retention.queries.access import Reader, case_folders_open_to, folders_open_to

ROLES = (Role.REVIEWER, Role.MANAGER)
PER_PAGE = 50


@page(*ROLES)
def team(request: PageRequest) -> HttpResponse:
    by, now = request.user, clock.now()
    coming = Absence.objects.filter(ends_at__gt=now).select_related("cover").order_by("starts_at")
    reviewers = ownership.active_reviewers().order_by("name").prefetch_related(Prefetch("absences", coming))
    people = Paginator(reviewers, PER_PAGE).get_page(request.GET.get("page"))
    open_cases = Case.objects.filter(case_folders_open_to(by), status=CaseStatus.OPEN)
    owned = dict(open_cases.values_list("owner").annotate(count=Count("*")))
    levels = queries.levels_open_to(by).order_by("workflow_id", "kind")
    shows(request)
    context = {
        "title": "Team",
        "now": now,
        "manages": by.has(Role.MANAGER),
        "people": people,
        "rows": [(each, owned.get(each.pk, 0), ownership.may_set_absence(each, by)) for each in people],
        "away": set(ownership.away(now).values_list("person", flat=True)),
        "levels": Paginator(levels, PER_PAGE).get_page(request.GET.get("levels")),
        "all_hours": Paginator(WorkingHours.objects.order_by("name"), PER_PAGE).get_page(request.GET.get("hours")),
    }
    return render(request, "team/page.html", context)


@form_page(*ROLES, lock=None)
def add_absence(request: PageRequest) -> HttpResponse:
    form = AbsenceForm(posted(request), request.user)
    if done := shows(request).submit(form, lambda: absences.add_absence(by=request.user, **form.cleaned_data)):
        person, cover = done.value.person, done.value.cover
        messages.success(request, f"While {person.name} is away, their work goes to {cover or 'every reviewer'}.")
        if cover and (groups := sorted(set(person.groups) - set(cover.groups))):
            messages.warning(request, f"{cover.name} cannot give approvals that need: {', '.join(groups)}.")
        return redirect("team")
    context = {"title": "Add an absence", "submit": "Add the absence", "form": form, "cancel_url": reverse("team")}
    return render(request, "team/absence.html", context)


@form_page(*ROLES, lock=None)
@require_POST
def end_absence(request: PageRequest, absence_id: UUID) -> HttpResponse:
    # An absence is never edited, so its ID is all the state that there is.
    ended = shows(request).press(lambda: absences.end_absence(absence_id=absence_id, by=request.user))
    messages.success(request, f"You ended the absence of {ended.person.name}.")
    return redirect("team")


@form_page(Role.MANAGER, lock=None)
def reassign(request: PageRequest) -> HttpResponse:
    by, chosen = request.user, MoveFilter(posted(request) or request.GET, request.user)
    context = {"title": "Reassign cases", "chosen": chosen}
    if not chosen.is_valid():
        return render(request, "team/reassign.html", context)
    owner, to, workflow = (chosen.cleaned_data[name] for name in ("owner", "to", "workflow"))
    owned = cases.visible_to(by).filter(owner=owner, status=CaseStatus.OPEN)
    owned = owned.filter(workflow=workflow) if workflow else owned
    movable = owned.filter(folders_open_to(to))
    oldest = list(movable.select_related("owner", "opened_by").order_by("number")[: handoffs.MAX_REASSIGNED])
    form = ReassignForm(posted(request), summarise(oldest, Reader(by, clock.now())))
    # The form names its cases, and the action leaves out any that has changed hands since.
    shown = shows(request, {"From": owner, "To": to})
    if done := shown.submit(form, lambda: handoffs.reassign(owner=owner, to=to, by=by, **form.cleaned_data)):
        if moved := done.value.moved:
            messages.success(request, f"{to.name} now owns {counted(len(moved), 'more case')}.")
        if left := ", ".join(map(str, sorted(case.number for case in done.value.left))):
            messages.warning(request, f"These cases changed meanwhile, and were left as they are: {left}.")
        return redirect("team")
    count = movable.count()
    preview = {"owner": owner, "to": to, "listed": len(oldest), "movable": count, "barred": owned.count() - count}
    return render(request, "team/reassign.html", {**context, "form": form, **preview})


urlpatterns = [
    path("", team, name="team"),
    path("absences/add/", add_absence, name="add-absence"),
    path("absences/<uuid:absence_id>/end/", end_absence, name="end-absence"),
    path("reassign/", reassign, name="reassign"),
    path("levels/add/", level_views.set_level, name="add-service-level"),
    path("levels/<uuid:level_id>/", level_views.set_level, name="service-level"),
    path("levels/<uuid:level_id>/remove/", level_views.remove_level, name="remove-service-level"),
    path("hours/add/", level_views.set_hours, name="add-working-hours"),
    path("hours/<uuid:hours_id>/", level_views.set_hours, name="working-hours"),
    path("hours/<uuid:hours_id>/remove/", level_views.remove_hours, name="remove-working-hours"),
]
