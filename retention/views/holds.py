"""Holds: those in force, and placing or releasing one after seeing what that does."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from core import clock, keys
from core.errors import NotFound
from core.pages import PageRequest, posted, submit
from core.rules.types import validate
from retention.actions.classes import case_folder
from retention.actions.holds import place_hold, release_hold
from retention.actions.subjects import subject_keys
from retention.models import Hold, RetentionClass
from retention.queries import holds
from retention.queries.access import Reader
from retention.rules.inputs import NewHold
from retention.views.desk import AddressField, ReasonForm, desk_page, paged

TARGETS = ("case", "subject", "retention_class")


class HoldForm(ReasonForm):
    case = AddressField(required=False, help_text="Paste the address of the case's page.")
    subject = forms.CharField(required=False, help_text="Such as email:someone@example.com.")
    retention_class = forms.ModelChoiceField(
        RetentionClass.objects.order_by("code"), to_field_name="code", required=False, empty_label="None"
    )

    field_order = TARGETS

    def clean(self) -> None:
        if self.errors.keys().isdisjoint(TARGETS) and len(self.target()) != 1:
            raise forms.ValidationError("A hold covers one case, one subject or one class. Fill in just one of them.")

    def target(self) -> dict[str, str]:
        return {name: str(self.cleaned_data[name]) for name in TARGETS if self.cleaned_data.get(name)}

    def asked(self) -> NewHold:
        return validate(NewHold, {"reason": self.cleaned_data["reason"], **self.target()})


@desk_page
def hold_list(request: PageRequest) -> HttpResponse:
    released = "released" in request.GET
    rows = Hold.objects.exclude(released_at=None) if released else Hold.objects.filter(released_at=None)
    listed = paged(request, rows.select_related("placed_by", "released_by").order_by("-placed_at"))
    context = {"title": "Holds", "released": released, "page": listed, "rows": _described(list(listed), request)}
    return render(request, "retention/desk/holds.html", context)


@desk_page
def place(request: PageRequest) -> HttpResponse:
    form = HoldForm(posted(request), initial={name: request.GET.get(name) for name in ("case", "retention_class")})
    context: dict[str, Any] = {"title": "Place a hold", "form": form}
    if seen := submit(form, lambda: _reach(form.asked())):
        # If the form was changed after its effect was shown, the new effect is shown first.
        shown = keys.pseudonym("hold form", str(form.target()))
        if request.POST.get("confirm") == shown and submit(
            form, lambda: place_hold(asked=form.asked(), by=request.user)
        ):
            messages.success(request, "The hold is in force.")
            return redirect("holds")
        context |= {"reach": seen.value, "shown": shown}
    return render(request, "retention/desk/place_hold.html", context)


@desk_page
def release(request: PageRequest, hold_id: UUID) -> HttpResponse:
    hold = Hold.objects.filter(pk=hold_id).first()
    if hold is None:
        raise NotFound("There is no such hold.")
    if hold.released_at:
        messages.info(request, "That hold has already been released.")
        return redirect("holds")
    form = ReasonForm(posted(request))
    if submit(form, lambda: release_hold(hold_id=hold_id, by=request.user, **form.cleaned_data)):
        messages.success(request, "The hold is released. Whatever waited only for it is now being destroyed.")
        return redirect("holds")
    reach = holds.reach_of(hold, clock.now())
    context = {"title": "Release the hold", "submit": "Release the hold", "cancel_url": reverse("holds"), "form": form}
    effect = {"row": _described([hold], request)[0], "reach": reach, "destructive": reach.due > 0}
    return render(request, "retention/desk/release_hold.html", {**context, **effect})


def _reach(asked: NewHold) -> holds.Reach:
    return holds.reach_of_new(
        case=case_folder(asked.case).pk if asked.case else None,
        subject_keys=subject_keys(asked.subject) if asked.subject else [],
        code=asked.retention_class,
        now=clock.now(),
    )


def _described(rows: list[Hold], request: PageRequest) -> list[dict[str, Any]]:
    papers = Reader(request.user, clock.now()).read_many(hold.record_id for hold in rows)
    return [{**papers.fields(hold.record_id), "hold": hold} for hold in rows]
