"""The inbox's page, and its saved views."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.urls import reverse

from casekeep.dashboard.inbox import actions, listing, memory, polling
from casekeep.dashboard.inbox.forms import FilterForm, SaveViewForm
from casekeep.dashboard.inbox.front import Front
from casekeep.dashboard.inbox.models import SavedView
from casekeep.dashboard.inbox.sections import ROLES
from cases.actions import todos
from core import keys
from core.db import clock, prepared
from core.errors import NotFound
from core.web.binding import form_page, shows
from core.web.pages import PageRequest, page, posted
from retention.queries.access import Reader


@page(*ROLES)
def inbox(request: PageRequest) -> HttpResponse:
    form, now = FilterForm(request.GET), clock.now()
    if "section" in form.errors:
        raise NotFound("The inbox has no such section. Choose Inbox in the menu to see them all.")
    seen, stamp = request.htmx and request.headers.get("Inbox-Version"), polling.stamp(request, now)
    if seen and stamp and polling.drawn.get(stamp) == seen:
        return HttpResponse(status=204)

    if stamp is None:
        todos.catch_up()
    front = Front(Reader(request.user, now))
    context = listing.filtered(front, form, request.GET) if request.GET else listing.overview(front)
    body = render_to_string("inbox/sections.html", context | {"form": form}, request)
    version = keys.pseudonym("inbox", body)
    if stamp:
        polling.drawn.set(stamp, version)
    # Leaving an unchanged page alone keeps the reader's place in it.
    if seen == version:
        return HttpResponse(status=204)
    if request.htmx:
        return render(request, "inbox/live.html", {"body": body, "version": version})

    form.offer_choices(request.user)
    views, savable = _saved_views(request.user.pk), form.query(q=None)
    around = {
        "title": "Inbox",
        "body": body,
        "version": version,
        "form": form,
        "actions": sorted({details.action for _, details in context["rows"] if details.action}),
        "views": views,
        "savable": savable,
        "current_view": next((each for each in views if each.query == savable), None),
    }
    response = render(request, "inbox/page.html", around)
    memory.remember(request, response, form)
    return response


@prepared.Query
def _saved_views(person_id: UUID) -> QuerySet[SavedView]:
    return SavedView.objects.filter(person=person_id).order_by("name")


@page(*ROLES)
def back(request: PageRequest) -> HttpResponse:
    """Return to the inbox as it was last filtered."""
    return redirect(f"{reverse('inbox')}?{memory.remembered_filters(request).query()}".rstrip("?"))


@form_page(*ROLES, lock=None)
def save_view(request: PageRequest) -> HttpResponse:
    filters, form = FilterForm(request.GET), SaveViewForm(posted(request))
    query = filters.query(q=None)
    shown = shows(request, {"Filters": query})
    if shown.submit(form, lambda: actions.save_view(name=form.cleaned_data["name"], query=query, by=request.user)):
        messages.success(request, "The view is saved.")
        return redirect(f"{reverse('inbox')}?{query}")
    context = {"title": "Save this view", "submit": "Save the view", "cancel_url": reverse("inbox-back")}
    return render(request, "inbox/save_view.html", context | {"form": form, "filters": filters})


@form_page(*ROLES, lock=None)
def remove_view(request: PageRequest, view_id: UUID) -> HttpResponse:
    view, form = get_object_or_404(SavedView, pk=view_id, person=request.user), forms.Form(posted(request))
    shown = shows(request, {"Filters": view.query})
    if shown.submit(form, lambda: actions.remove_view(view_id=view_id, by=request.user)):
        messages.success(request, "The view is removed.")
        return redirect("inbox")
    context = {"title": f"Remove the view “{view.name}”?", "submit": "Remove it", "cancel_url": reverse("inbox-back")}
    return render(request, "core/form_page.html", context | {"form": form})
