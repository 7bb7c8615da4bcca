"""Outside holders: where their notices go, and confirming those that a person dealt with."""

from django import forms
from django.contrib import messages
from django.db.models import Count, Exists, Min, OuterRef, Q
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from core.db.transactions import lock_names
from core.errors import Conflict, NotFound
from core.rules import signing
from core.rules.roles import Role
from core.rules.types import checked_key
from core.web.binding import Shown, digest, form_page, row_lock, shows
from core.web.forms import NameInput, UrlInput
from core.web.pages import PageRequest, page, posted
from retention.actions import copies, stores
from retention.forms.stores import PgvectorForm
from retention.models import Holder
from retention.queries.copies import checks, table_of, waiting
from retention.rules.stores import trouble_words
from retention.views.desk import desk_form, paged

SHOWN = 200


class AddressForm(forms.Form):
    name = NameInput(in_urls=True, help_text="Workers give this name when they register a copy.")
    url = UrlInput(help_text="Saving makes a new secret, and retires the old one.")


class ConfirmationForm(forms.Form):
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
        checking=Exists(checks().filter(webhook=OuterRef("webhook"))),
    )
    listed = paged(request, rows.order_by("-waiting", "name"))
    described = [
        (holder, table_of(holder), holder.webhook and holder.webhook.trouble and trouble_words(holder.webhook.trouble))
        for holder in listed
    ]
    context = {"title": "Outside copies", "page": listed, "holders": described}
    return render(request, "retention/holders.html", context | {"may_confirm": request.user.has(Role.PRIVACY)})


@form_page(Role.PRIVACY, Role.ADMIN, lock=lambda: lock_names(["holders"]))
def set_address(request: PageRequest) -> HttpResponse:
    form = AddressForm(posted(request), initial={"name": request.GET.get("name")})
    shown = _shows_addresses(request)

    def set_it() -> tuple[Holder, str]:
        secret = shown.secret(signing.PREFIX, back=reverse("holders"))
        return copies.set_holder(secret=secret, by=request.user, **form.cleaned_data)

    if done := shown.submit(form, set_it):
        holder, secret = done.value
        context = {"title": f"The secret for {holder}", "secret": secret, "back": reverse("holders")}
        return render(request, "core/webhook_secret.html", context)
    return render(
        request, "core/form_page.html", {"title": "Set up a webhook", "form": form, "cancel_url": reverse("holders")}
    )


@form_page(Role.PRIVACY, Role.ADMIN, lock=lambda: lock_names(["holders"]))
def set_pgvector(request: PageRequest) -> HttpResponse:
    name = request.GET.get("name")
    holder = Holder.objects.select_related("webhook").filter(name=checked_key(name)).first() if name else None
    table = table_of(holder) if holder else None
    form = PgvectorForm(posted(request), initial={"name": name, **(table.model_dump() if table else {})})

    def set_it() -> None:
        stores.set_pgvector(name=form.cleaned_data["name"], settings=form.settings(), by=request.user)

    if _shows_addresses(request).submit(form, set_it):
        messages.success(request, "The settings are saved, and are being checked. Reload this page for the result.")
        return redirect("holders")
    context = {"title": "Set up a pgvector table", "form": form, "cancel_url": reverse("holders")}
    return render(request, "retention/set_store.html", context)


def _shows_addresses(request: PageRequest) -> Shown:
    addresses = Holder.objects.exclude(webhook=None).values_list("name", "webhook__sealed")
    return shows(request, {"Address and secret": {f"“{name}”": digest(sealed) for name, sealed in addresses}})


@desk_form(lock=row_lock(Holder, "name", field="name"))
def confirm(request: PageRequest, name: str) -> HttpResponse:
    if not Holder.objects.filter(name=checked_key(name)).exists():
        raise NotFound("There is no such holder.")
    unanswered = waiting().filter(copy__holder=name)
    # Only those that are shown get confirmed.
    notices = list(unanswered.select_related("copy").order_by("pk")[:SHOWN])
    form = ConfirmationForm(posted(request))

    def confirm_them() -> None:
        if not notices:
            raise Conflict("No notice waits for this holder, so nothing was done.")
        copies.confirm_notices(name=name, through=notices[-1].pk, by=request.user, **form.cleaned_data)

    state = {"Notices listed": len(notices), "Notices": digest([each.pk for each in notices])}
    if shows(request, state).submit(form, confirm_them):
        messages.success(request, "The notices are confirmed. Requests that waited for them finish by themselves.")
        return redirect("holders")
    context = {"title": f"Confirm for {name}", "form": form, "notices": notices, "total": unanswered.count()}
    return render(
        request, "retention/confirm_notices.html", context | {"submit": "Confirm", "cancel_url": reverse("holders")}
    )
