"""Privacy requests: opening one, its page, and the small steps that it can take."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from core.db import clock
from core.models import Event
from core.rules.roles import Role
from core.web.binding import digest, shows
from core.web.pages import PageRequest, page, posted
from retention.actions import requests
from retention.actions.identifiers import set_identifiers
from retention.forms.fields import ReasonForm
from retention.forms.requests import IdentityForm, PersonForm, PurposesForm, RequestForm
from retention.models import PrivacyRequest
from retention.queries import certificates, packages, reports
from retention.queries.access import Reader
from retention.queries.requests import in_force, load
from retention.rules import deadlines
from retention.rules.vocabulary import RequestStatus
from retention.views import execution
from retention.views.desk import desk_form, desk_only, desk_page, lock_holds, lock_request


@dataclass(frozen=True)
class Step:
    title: str
    effect: str
    form: type[forms.Form]
    action: Callable[..., PrivacyRequest]
    receipt: str


STEPS = {
    "verify": Step(
        "Record the identity check",
        "A request is carried out only once someone has made sure that it comes from the person whom it names, and "
        "that every identifier above is theirs.",
        IdentityForm,
        requests.verify_identity,
        "The identity check is recorded.",
    ),
    "acknowledge": Step(
        "Record the confirmation of receipt",
        "Do this once you have told the person that their request arrived, and when they will have an answer.",
        forms.Form,
        requests.acknowledge_request,
        "The confirmation of receipt is recorded.",
    ),
    "purposes": Step(
        "Set the purposes objected to",
        "Write them as your readers and classes have them. With none, every use stops, as under a restriction.",
        PurposesForm,
        requests.set_purposes,
        "The purposes are saved.",
    ),
    "extend": Step(
        "Extend the deadline",
        "It moves to three months from receipt under the GDPR, or 90 days under the CCPA. You can do this once, "
        "and must tell the person why.",
        ReasonForm,
        requests.extend_request,
        "The deadline is extended. Tell the person why.",
    ),
    "reject": Step(
        "Reject the request",
        "This ends the request and changes no record. It cannot be reopened.",
        ReasonForm,
        requests.reject_request,
        "The request is rejected. Tell the person why.",
    ),
    "lift": Step(
        "Lift the {kind}",
        "Unless another restriction or objection is in force, their records are served again, and any that "
        "expired meanwhile are destroyed. Tell the person first.",
        ReasonForm,
        requests.lift_restriction,
        "The {kind} is lifted.",
    ),
}


@desk_form(lock=None)
def new(request: PageRequest) -> HttpResponse:
    form = RequestForm(posted(request))
    if done := shows(request).submit(form, lambda: requests.open_request(asked=form.asked(), by=request.user)):
        return redirect("privacy-request", done.value.pk)
    context = {"title": "New privacy request", "submit": "Open the request", "cancel_url": reverse("privacy-requests")}
    return render(request, "core/form_page.html", {**context, "form": form})


@page(Role.PRIVACY, harmless_post="It only searches, and keeps what is searched for out of the address.")
@desk_only
def detail(request: PageRequest, request_id: UUID) -> HttpResponse:
    row, reader = load(request_id, request.user), Reader(request.user, clock.now())
    events = list(Event.objects.filter(stream=row.pk).select_related("actor").order_by("number"))
    said = reader.read_many(event.record for event in events)
    shown = reports.view(row, reader)
    context: dict[str, Any] = {
        "title": f"{row.kind.capitalize()} request",
        "row": row,
        "asked": shown,
        "now": reader.now,
        "extendable": deadlines.is_extendable(row.regime, row.kind),
        "package_until": packages.expires_at(row),
        "history": [(each, said.text(each.record, "reason") or said.text(each.record, "method")) for each in events],
    }
    if row.status == RequestStatus.OPEN:
        context |= execution.preview_context(request, row, reader)
    else:
        context |= {"outcome": certificates.outcome(row), "in_force": in_force().filter(pk=row.pk).exists()}
        context |= execution.left_context(request, row, reader)
    return render(request, "retention/desk/request.html", context)


def _lock_step(*, request_id: UUID, name: str) -> None:
    if name == "lift":
        lock_holds()
    lock_request(request_id=request_id)


@desk_form(lock=_lock_step)
def step(request: PageRequest, request_id: UUID, name: str) -> HttpResponse:
    row, chosen = load(request_id, request.user), STEPS[name]
    form = chosen.form(posted(request), initial={"purposes": row.purposes})
    state = {"Status": row.status, "Identity checked": row.verified_at, "Due": row.due_at, "Lifted": row.lifted_at}
    state |= {"Purposes": ", ".join(row.purposes)}
    state["Their identifiers"] = digest(row.record_id)
    if shows(request, state).submit(
        form, lambda: chosen.action(request_id=row.pk, by=request.user, **form.cleaned_data)
    ):
        messages.success(request, chosen.receipt.format(kind=row.kind))
        return redirect("privacy-request", row.pk)
    title = chosen.title.format(kind=row.kind)
    context = {
        "title": title,
        "submit": title,
        "effect": chosen.effect,
        "form": form,
        "asked": reports.summarise([row], Reader(request.user, clock.now()))[0],
        "cancel_url": reverse("privacy-request", args=[row.pk]),
    }
    return render(request, "retention/desk/step.html", context)


@desk_form(lock=lock_request)
def identifiers(request: PageRequest, request_id: UUID) -> HttpResponse:
    row = load(request_id, request.user)
    asked = reports.summarise([row], Reader(request.user, clock.now()))[0]
    form = PersonForm(posted(request), initial={"subject": asked.subject, "subjects": asked.subjects})
    shown = shows(request, {"Status": row.status, "Their identifiers": digest(row.record_id)})
    if shown.submit(form, lambda: set_identifiers(request_id=row.pk, identifiers=form.identifiers(), by=request.user)):
        messages.success(request, "Their identifiers are saved.")
        return redirect("privacy-request", row.pk)
    context = {
        "title": "Change their identifiers",
        "submit": "Save",
        "effect": "The request covers every identifier here, so add one only if you are sure that it is theirs. "
        "If you remove the first, their identity must be checked again.",
        "form": form,
        "asked": asked,
        "cancel_url": reverse("privacy-request", args=[row.pk]),
    }
    return render(request, "retention/desk/step.html", context)


@desk_page
def certificate(request: PageRequest, request_id: UUID) -> HttpResponse:
    issued = certificates.certificate(load(request_id, request.user), clock.now())
    context = {"title": f"Certificate of {issued.kind} request", "asked": {"id": request_id, "kind": issued.kind}}
    return render(
        request,
        "retention/desk/certificate.html",
        {**context, "certificate": issued, "destroyed": issued.destroyed.items()},
    )
