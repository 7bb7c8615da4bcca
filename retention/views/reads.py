"""Who read what."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from core.models import Actor
from core.pages import PageRequest
from retention.models import Read, Record
from retention.queries import reads
from retention.queries.requests import load
from retention.views.desk import AddressField, desk_page, paged

RECORDS_LISTED = 8
_PASTE = forms.TextInput(attrs={"placeholder": "Its page's address"})


class ReadFilters(forms.Form):
    actor = forms.ModelChoiceField(
        Actor.objects.order_by("name"), to_field_name="name", label="Reader", required=False, empty_label="Anyone"
    )
    case = AddressField(required=False, widget=_PASTE)
    record = AddressField(required=False, widget=_PASTE)
    request = forms.UUIDField(required=False, widget=forms.HiddenInput)


@desk_page
def log(request: PageRequest) -> HttpResponse:
    form, rows, of, about = ReadFilters(request.GET), Read.objects.none().order_by("id"), None, None
    if form.is_valid():
        asked = form.cleaned_data
        about = load(asked["request"], request.user) if asked["request"] else None
        of = reads.records_of(case=asked["case"], record=asked["record"], request=about)
        rows = reads.find(actor=asked["actor"].name if asked["actor"] else None, of=of)
    listed = paged(request, rows)
    wanted = (Record.objects.all() if of is None else of).filter(pk__in={id for row in listed for id in row.records})
    records = {record["id"]: record for record in wanted.values("id", "kind", "folder")}
    entries = []
    for row in listed:
        served = [records[id] for id in row.records if id in records]
        shown = sorted(served[:RECORDS_LISTED], key=lambda record: (record["folder"], record["kind"]))
        entries.append((row, shown, served[RECORDS_LISTED:]))
    context = {"title": "Read log", "form": form, "page": listed, "entries": entries, "about": about}
    return render(request, "retention/desk/reads.html", {**context, "kept_for": reads.KEPT_FOR.days})
