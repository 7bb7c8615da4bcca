"""Blacking out words in a package, and taking that back."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import urlencode

from core.db import clock
from core.errors import NotFound
from core.rules.types import validate
from core.web.binding import digest, shows
from core.web.display.quantities import counted
from core.web.pages import PageRequest, posted
from retention.actions.blackouts import NewBlackouts, black_out, remove_blackouts
from retention.queries import blackouts, packages, reports
from retention.queries.access import Reader
from retention.queries.other_people import Requester, suggestions
from retention.queries.plans import Plan
from retention.queries.requests import load
from retention.rules.vocabulary import PACKAGE_KINDS
from retention.views.desk import desk_form, ids_in, lock_request

HERE, EVERYWHERE = "here", "everywhere"


class BlackoutForm(forms.Form):
    suggested = forms.MultipleChoiceField(
        label="These may be someone else's", required=False, widget=forms.CheckboxSelectMultiple
    )
    words = forms.CharField(
        label="Words to black out",
        required=False,
        widget=forms.Textarea(attrs={"rows": 3}),
        help_text="One name, address or sentence on each line. Names and postal addresses are never suggested.",
    )
    where = forms.ChoiceField(
        required=False,
        widget=forms.RadioSelect,
        choices=[(HERE, "In this record and its other versions"), (EVERYWHERE, "In every record of the package")],
    )
    reason = forms.CharField(required=False, max_length=500, help_text="For staff. It is not in the package.")
    remove = forms.MultipleChoiceField(
        label="Already blacked out. Tick any to show again", required=False, widget=forms.CheckboxSelectMultiple
    )

    def __init__(
        self, data: Any, *, record_id: UUID | None, suggested: list[str], made: list[blackouts.BlackoutView]
    ) -> None:
        super().__init__(data)
        self.record_id = record_id
        # By digest, so that the words come back exactly, whatever a browser does to their spaces.
        self.offered = {str(digest(each)): each for each in suggested}
        choices = {"suggested": list(self.offered.items()), "remove": [(str(each.id), _label(each)) for each in made]}
        for name, options in choices.items():
            if options:
                self.fields[name].choices = options  # type: ignore[attr-defined]
            else:
                del self.fields[name]
        if not record_id:
            del self.fields["where"]

    def clean(self) -> None:
        given = self.cleaned_data
        typed = [line for line in given.get("words", "").splitlines() if line.strip()]
        self.chosen = [*(self.offered[each] for each in given.get("suggested", ())), *typed]
        if not (self.chosen or given.get("remove") or self.errors):
            self.add_error("words", "Give the words to black out.")
        if self.chosen and self.record_id and not given.get("where"):
            self.add_error("where", "Choose where to black them out.")

    @transaction.atomic
    def save(self, request_id: UUID, request: PageRequest) -> None:
        given = self.cleaned_data
        if removed := ids_in(given.get("remove", [])):
            remove_blackouts(request_id=request_id, blackout_ids=removed, by=request.user)
        if self.chosen:
            record = self.record_id if given.get("where") == HERE else None
            asked = validate(NewBlackouts, {"words": self.chosen, "record": record, "reason": given["reason"] or None})
            black_out(request_id=request_id, asked=asked, by=request.user)


@desk_form(lock=lock_request)
def edit(request: PageRequest, request_id: UUID) -> HttpResponse:
    row, reader = load(request_id, request.user), Reader(request.user, clock.now())
    if row.kind not in PACKAGE_KINDS:
        raise NotFound("Only an access or portability request has a package.")
    plan, made, wanted = Plan(row, reader.now), blackouts.listed(row, reader), ids_in(request.GET.getlist("record"))[:1]
    found = reader.read_all(plan.candidates.filter(pk__in=wanted)).values()
    readings = packages.as_delivered(row, plan.subjects, found, reader)
    if wanted and not readings:
        raise NotFound("This record is not in the package.")
    hidden = [each.words for each in made if each.words]
    suggested = suggestions(readings, Requester(plan.subjects), reader, hidden=hidden)
    record_id = wanted[0] if wanted else None
    form = BlackoutForm(
        posted(request), record_id=record_id, suggested=suggested[wanted[0]] if wanted else [], made=made
    )
    ids = list(plan.candidates.order_by("pk").values_list("pk", flat=True))
    shown = shows(request, {"Their records": digest(ids), "What is blacked out": digest([each.id for each in made])})
    back = reverse("request-records", args=[row.pk])
    if page := request.GET.get("page"):
        back += f"?{urlencode({'page': page[:9]})}"
    if shown.submit(form, lambda: form.save(row.pk, request)):
        messages.success(request, "Your black-outs are saved. They hold in every file of the package.")
        return redirect(back)
    context = {
        "title": "Black out words",
        "asked": reports.summarise([row], reader)[0],
        "form": form,
        "reading": readings[0] if readings else None,
        "cancel_url": back,
    }
    return render(request, "retention/desk/blackouts.html", context)


def _label(blackout: blackouts.BlackoutView) -> str:
    words = f"“{blackout.words}”" if blackout.words else "Words that can no longer be read"
    return f"{words}, in {counted(blackout.records, 'record')}{f': {blackout.reason}' if blackout.reason else ''}"
