"""Holds: those in force, and placing or releasing one after seeing what that does."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse

from core.db import clock
from core.errors import NotFound
from core.rules.types import validate
from core.web.binding import digest, shows
from core.web.forms import LinesField
from core.web.pages import PageRequest, posted, submit
from retention.actions.holds import place_hold, release_hold
from retention.forms.fields import CaseField, ReasonForm
from retention.models import Hold, RetentionClass
from retention.queries import holds, suggestions
from retention.queries.access import Reader
from retention.queries.lookups import case_folder
from retention.queries.subjects import keys_to_hold
from retention.rules.inputs import NewHold
from retention.views.desk import desk_form, desk_page, lock_holds, paged

TARGETS = ("case", "subject", "retention_class")


class HoldForm(ReasonForm):
    case = CaseField(required=False)
    subject = forms.CharField(required=False, help_text="Such as email:someone@example.com.")
    subjects = LinesField(
        label="Their other identifiers", required=False, widget=forms.Textarea({"rows": 2}), help_text="One to a line."
    )
    retention_class = forms.ModelChoiceField(
        RetentionClass.objects.order_by("code"), to_field_name="code", required=False, empty_label="None"
    )

    field_order = ("case", "subject", "subjects", "retention_class")

    def clean(self) -> None:
        if self.errors.keys().isdisjoint(TARGETS) and len(self.target()) != 1:
            raise forms.ValidationError("A hold covers one case, one subject or one class. Fill in just one of them.")

    def target(self) -> dict[str, str]:
        return {name: str(self.cleaned_data[name]) for name in TARGETS if self.cleaned_data.get(name)}

    def asked(self) -> NewHold:
        more = [*self.cleaned_data["subjects"], *self.ticked()]
        return validate(NewHold, {"reason": self.cleaned_data["reason"], "subjects": more, **self.target()})

    def ticked(self) -> list[str]:
        """The suggestions that staff say are the same person's."""
        return self.data.getlist("suggested") if isinstance(self.data, QueryDict) and self.data.get("subject") else []


@desk_page
def hold_list(request: PageRequest) -> HttpResponse:
    released = "released" in request.GET
    rows = Hold.objects.exclude(released_at=None) if released else Hold.objects.filter(released_at=None)
    listed = paged(request, rows.select_related("placed_by", "released_by").order_by("-placed_at"))
    context = {"title": "Holds", "released": released, "page": listed, "rows": _described(list(listed), request)}
    return render(request, "retention/desk/holds.html", context)


@desk_form(lock=lock_holds)
def place(request: PageRequest) -> HttpResponse:
    form = HoldForm(posted(request), initial={name: request.GET.get(name) for name in ("case", "retention_class")})
    seen = submit(form, lambda: _reach(form.asked()))
    # Not its counts: a hold covers what is added later too, and must not wait for a busy case to stand still.
    shown = shows(request, {"What it covers": digest([form.target(), form.cleaned_data["subjects"]])} if seen else {})
    confirmed = seen is not None and "confirm" in request.POST
    if confirmed and shown.submit(form, lambda: place_hold(asked=form.asked(), by=request.user)):
        messages.success(request, "The hold is in force.")
        return redirect("holds")
    typed = (
        [form.cleaned_data["subject"], *form.cleaned_data["subjects"]] if seen and "subject" in form.target() else []
    )
    context = {
        "title": "Place a hold",
        "form": form,
        "reach": seen.value if seen else None,
        "suggestions": suggestions.for_hold(typed, Reader(request.user, clock.now())),
    }
    return render(request, "retention/desk/place_hold.html", context)


@desk_form(lock=lock_holds)
def release(request: PageRequest, hold_id: UUID) -> HttpResponse:
    hold = Hold.objects.filter(pk=hold_id).first()
    if hold is None:
        raise NotFound("There is no such hold.")
    if hold.released_at:
        messages.info(request, "That hold has already been released.")
        return redirect("holds")
    form, reach = ReasonForm(posted(request)), holds.reach_of(hold, clock.now())
    shown = shows(request, {"Records that would be destroyed": reach.due})
    if shown.submit(form, lambda: release_hold(hold_id=hold_id, by=request.user, **form.cleaned_data)):
        messages.success(request, "The hold is released. Whatever waited only for it is now being destroyed.")
        return redirect("holds")
    context = {"title": "Release the hold", "submit": "Release the hold", "cancel_url": reverse("holds"), "form": form}
    effect = {"row": _described([hold], request)[0], "reach": reach, "destructive": reach.due > 0}
    return render(request, "retention/desk/release_hold.html", {**context, **effect})


def _reach(asked: NewHold) -> holds.HoldReach:
    return holds.reach_of_new(
        case=case_folder(asked.case).pk if asked.case else None,
        subject_keys=keys_to_hold(*asked.identifiers),
        code=asked.retention_class,
        now=clock.now(),
    )


def _described(rows: list[Hold], request: PageRequest) -> list[dict[str, Any]]:
    papers = Reader(request.user, clock.now()).read_many(hold.record_id for hold in rows)
    return [{**papers.fields(hold.record_id), "hold": hold} for hold in rows]
