"""The support desk's pages: opening a request, and seeing whether it is finished."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from core.rules.roles import Role
from core.web.binding import form_page, shows
from core.web.pages import PageRequest, page, posted
from retention.actions.requests import open_request
from retention.forms.requests import RequestForm
from retention.queries import intake
from retention.views.desk import paged


class NumberForm(forms.Form):
    number = forms.RegexField(
        r"^[0-9a-fA-F-]{1,36}$",
        strip=True,
        required=False,
        error_messages={"invalid": "Give the request's number, such as 3f9a12c0."},
    )


@page(Role.INTAKE)
def own_requests(request: PageRequest) -> HttpResponse:
    form, rows = NumberForm(request.GET), intake.opened_by(request.user).order_by("-opened_at", "pk")
    found = rows.filter(pk__startswith=form.cleaned_data["number"].lower()) if form.is_valid() else rows.none()
    listed = paged(request, found)
    context = {"title": "Request intake", "form": form, "page": listed, "rows": intake.view(list(listed))}
    return render(request, "retention/desk/intake.html", context)


@form_page(Role.INTAKE, lock=None)
def new(request: PageRequest) -> HttpResponse:
    form = RequestForm(posted(request))
    if done := shows(request).submit(form, lambda: open_request(asked=form.asked(), by=request.user)):
        number = str(done.value.pk)[:8]
        messages.success(request, f"Request {number} is with privacy staff. Note its number in your ticket.")
        return redirect("intake")
    context = {"title": "New privacy request", "submit": "Open the request", "cancel_url": reverse("intake")}
    return render(request, "core/form_page.html", {**context, "form": form})
