"""Privacy requests: the queue, one request, and the small steps that it can take."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from core import clock
from core.forms import explained
from core.models import Event
from core.pages import PageRequest, posted, submit
from core.rules.types import validate
from retention.actions import requests
from retention.models import PrivacyRequest
from retention.queries import packages, reports
from retention.queries.access import Reader
from retention.queries.requests import load
from retention.rules.inputs import NewRequest
from retention.rules.vocabulary import Regime, RequestKind, RequestStatus
from retention.views import execution
from retention.views.desk import ReasonForm, desk_page, paged

# For each tab, its name, its requests and their order.
TABS = {
    "due": ("To answer", Q(finished_at=None), "due_at"),
    "restricted": (
        "Restrictions in force",
        Q(kind=RequestKind.RESTRICTION, executed_at__isnull=False, lifted_at=None),
        "executed_at",
    ),
    "finished": ("Finished", Q(finished_at__isnull=False), "-finished_at"),
}
KINDS = {
    RequestKind.ACCESS: "They want a copy of what is kept about them.",
    RequestKind.ERASURE: "They want it destroyed.",
    RequestKind.RECTIFICATION: "They say that some of it is wrong.",
    RequestKind.RESTRICTION: "They want it kept, but not used.",
}


class RequestForm(forms.Form):
    kind = forms.ChoiceField(choices=explained(KINDS), widget=forms.RadioSelect)
    subject = forms.CharField(help_text="As your agents name them, such as email:someone@example.com.")
    regime = forms.ChoiceField(
        label="Clock", choices=[(Regime.GDPR, "GDPR: one month"), (Regime.CCPA, "CCPA: 45 days")]
    )
    received_at = forms.DateTimeField(
        label="Received",
        required=False,
        widget=forms.DateTimeInput(attrs={"type": "datetime-local"}),
        help_text="The clock runs from then. Leave it empty for now.",
    )
    note = forms.CharField(label="What they asked for", required=False, widget=forms.Textarea(attrs={"rows": 3}))

    def asked(self) -> NewRequest:
        given = self.cleaned_data | {"received_at": (at := self.cleaned_data["received_at"]) and at.isoformat()}
        return validate(NewRequest, {name: value for name, value in given.items() if value})


class IdentityForm(forms.Form):
    method = forms.CharField(
        label="How you checked",
        max_length=20_000,
        widget=forms.Textarea(attrs={"rows": 3}),
        help_text="Say what you did. Leave out the numbers of any documents.",
    )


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
        "A request is carried out only once someone has made sure that it comes from the person whom it names.",
        IdentityForm,
        requests.verify_identity,
        "The identity check is recorded.",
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
        "Lift the restriction",
        "Unless another restriction is in force, their records are served again, and any that expired meanwhile are "
        "destroyed. Tell the person first.",
        ReasonForm,
        requests.lift_restriction,
        "The restriction is lifted.",
    ),
}


@desk_page
def queue(request: PageRequest) -> HttpResponse:
    tab = asked if (asked := request.GET.get("tab", "")) in TABS else "due"
    _, condition, order = TABS[tab]
    listed, now = paged(request, PrivacyRequest.objects.filter(condition).order_by(order, "pk")), clock.now()
    context = {
        "title": "Privacy requests",
        "tab": tab,
        "tabs": [(key, name, PrivacyRequest.objects.filter(which).count()) for key, (name, which, _) in TABS.items()],
        "page": listed,
        "rows": reports.summarise(list(listed), Reader(request.user, now)),
        "now": now,
    }
    return render(request, "retention/desk/requests.html", context)


@desk_page
def new(request: PageRequest) -> HttpResponse:
    form = RequestForm(posted(request))
    if done := submit(form, lambda: requests.open_request(asked=form.asked(), by=request.user)):
        return redirect("privacy-request", done.value.pk)
    context = {"title": "New privacy request", "submit": "Open the request", "cancel_url": reverse("privacy-requests")}
    return render(request, "core/form_page.html", {**context, "form": form})


@desk_page
def detail(request: PageRequest, request_id: UUID) -> HttpResponse:
    """A POST only searches, so that what is searched for stays out of the address."""
    row, reader = load(request_id, request.user), Reader(request.user, clock.now())
    events = list(Event.objects.filter(stream=row.pk).select_related("actor").order_by("number"))
    said = reader.read_many(event.record for event in events)
    shown = reports.view(row, reader)
    context: dict[str, Any] = {
        "title": f"{row.kind.capitalize()} request",
        "row": row,
        "asked": shown,
        "now": reader.now,
        "package_until": packages.expires_at(row),
        "history": [(each, said.text(each.record, "reason") or said.text(each.record, "method")) for each in events],
    }
    if row.status == RequestStatus.OPEN:
        context |= execution.preview_context(request, row, reader, subject=shown.subject or "")
    return render(request, "retention/desk/request.html", context)


@desk_page
def step(request: PageRequest, request_id: UUID, name: str) -> HttpResponse:
    row, chosen = load(request_id, request.user), STEPS[name]
    form = chosen.form(posted(request))
    if submit(form, lambda: chosen.action(request_id=row.pk, by=request.user, **form.cleaned_data)):
        messages.success(request, chosen.receipt)
        return redirect("privacy-request", row.pk)
    context = {
        "title": chosen.title,
        "submit": chosen.title,
        "effect": chosen.effect,
        "form": form,
        "asked": reports.summarise([row], Reader(request.user, clock.now()))[0],
        "cancel_url": reverse("privacy-request", args=[row.pk]),
    }
    return render(request, "retention/desk/step.html", context)


@desk_page
def certificate(request: PageRequest, request_id: UUID) -> HttpResponse:
    issued = reports.certificate(load(request_id, request.user), clock.now())
    context = {"title": f"Certificate of {issued.kind} request", "asked": {"id": request_id, "kind": issued.kind}}
    return render(
        request,
        "retention/desk/certificate.html",
        {**context, "certificate": issued, "destroyed": issued.destroyed.items()},
    )
