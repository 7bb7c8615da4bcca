"""Outside holders: where their notices go, and confirming those that a person dealt with."""

from django import forms
from django.contrib import messages
from django.db.models import Count, Min, Q
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse

from core.errors import NotFound
from core.forms import NameInput, UrlInput
from core.pages import PageRequest, page, posted, submit
from core.rules.roles import Role
from core.rules.types import checked_key
from retention.actions import copies
from retention.models import Holder
from retention.queries.copies import waiting
from retention.queries.requests import require_desk

SHOWN = 200


class AddressForm(forms.Form):
    name = NameInput(in_urls=True, help_text="Workers give this name when they register a copy.")
    url = UrlInput(help_text="Saving makes a new secret, and retires the old one.")


class ConfirmationForm(forms.Form):
    through = forms.IntegerField(widget=forms.HiddenInput)
    reason = forms.CharField(
        label="How you know", max_length=20_000, widget=forms.Textarea({"rows": 3}), help_text="Name no data subject."
    )


@page(Role.PRIVACY, Role.ADMIN)
def holders(request: PageRequest) -> HttpResponse:
    unanswered = Q(copies__notices__acknowledged_at=None)
    rows = Holder.objects.select_related("webhook").annotate(
        held=Count("copies", distinct=True),
        waiting=Count("copies__notices", filter=unanswered),
        since=Min("copies__notices__at", filter=unanswered),
    )
    context = {"title": "Outside copies", "holders": rows.order_by("-waiting", "name")}
    return render(request, "retention/holders.html", context | {"may_confirm": request.user.has(Role.PRIVACY)})


@page(Role.PRIVACY, Role.ADMIN)
def set_address(request: PageRequest) -> HttpResponse:
    form = AddressForm(posted(request), initial={"name": request.GET.get("name")})
    if done := submit(form, lambda: copies.set_holder(by=request.user, **form.cleaned_data)):
        holder, secret = done.value
        context = {"title": f"The secret for {holder}", "secret": secret, "back": reverse("holders")}
        return render(request, "core/webhook_secret.html", context)
    return render(
        request, "core/form_page.html", {"title": "Set up a holder", "form": form, "cancel_url": reverse("holders")}
    )


@page(Role.PRIVACY)
def confirm(request: PageRequest, name: str) -> HttpResponse:
    require_desk(request.user)
    if not Holder.objects.filter(name=checked_key(name)).exists():
        raise NotFound("There is no such holder.")
    unanswered = waiting().filter(copy__holder=name)
    # Only those that are shown get confirmed.
    notices = list(unanswered.select_related("copy").order_by("pk")[:SHOWN])
    form = ConfirmationForm(posted(request), initial={"through": notices[-1].pk if notices else 0})
    if submit(form, lambda: copies.confirm_notices(name=name, by=request.user, **form.cleaned_data)):
        messages.success(request, "The notices are confirmed. Requests that waited for them finish by themselves.")
        return redirect("holders")
    context = {"title": f"Confirm for {name}", "form": form, "notices": notices, "total": unanswered.count()}
    return render(
        request, "retention/confirm_notices.html", context | {"submit": "Confirm", "cancel_url": reverse("holders")}
    )


urlpatterns = [
    path("holders/", holders, name="holders"),
    path("holders/set-up/", set_address, name="set-holder"),
    path("holders/<str:name>/confirm/", confirm, name="confirm-notices"),
]
