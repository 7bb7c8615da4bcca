"""A record's page, and the page of each change to it. The dashboard and the admin differ only in their addresses."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from core import clock
from core.pages import PageRequest, posted, submit
from retention.display.fate import fate
from retention.display.picture import draw
from retention.forms.changes import CHANGES, Change
from retention.models import Record
from retention.queries import lineage
from retention.queries.access import Reader, Reading, barred_from, refusal
from retention.rules.vocabulary import Withheld

VERSIONS_SHOWN = 50


@dataclass(frozen=True)
class Routes:
    record: str
    # With a place for the change's slug.
    change: str


DASHBOARD = Routes("case-record", "{}-record")
ADMIN = Routes("admin:retention_record_change", "admin:retention_record_{}")


def record_context(request: PageRequest, record_id: UUID, routes: Routes) -> dict[str, Any]:
    reader = Reader(request.user, clock.now())
    reading = _open(record_id, reader)
    record = reading.record
    series = lineage.versions(record).select_related("author").reverse()
    history = list(reader.read_all(series.defer("body")[:VERSIONS_SHOWN]).values())
    usable = [each for each in CHANGES if not (each.needs_content and reading.withheld)]
    offered = [each for each in usable if request.user.has(*each.roles) and each.applies_to(record)]
    addresses = {each.slug: reverse(routes.change.format(each.slug), args=[record.pk]) for each in offered}
    return {
        "reading": reading,
        "route": routes.record,
        "fate": fate(record, reader.now),
        "picture": draw(record, reader),
        "versions": history,
        "compared": _compared(request, record, reader) if len(history) > 1 else None,
        "replace_url": addresses.get("supersede"),
        "buttons": [
            {"label": each.label_for(record), "url": addresses[each.slug], "destructive": each.destructive}
            for each in offered
        ],
    }


def change_page(request: PageRequest, record_id: UUID, change: type[Change], routes: Routes) -> HttpResponse:
    reader = Reader(request.user, clock.now())
    reading = _open(record_id, reader)
    request.user.require(*change.roles)
    if reading.withheld and change.needs_content:
        raise refusal(reading.withheld)
    record = reading.record
    # A form that is being sent goes on to the action, whose refusal keeps what was typed.
    if request.method != "POST" and not change.applies_to(record):
        messages.warning(request, f"“{change.label}” does not apply to this record now.")
        return redirect(routes.record, record.pk)
    form = change(posted(request), by=request.user, row=record)
    reached = form.reach()
    if done := submit(form, form.perform):
        messages.success(request, form.receipt_for(reached))
        return redirect(routes.record, done.value.pk)
    context = {
        "title": f"{change.label_for(record)} a record",
        "submit": change.label_for(record),
        "form": form,
        "reading": reading,
        "route": routes.record,
        "in_admin": routes == ADMIN,
        "reach": reached,
        "picture": draw(record, reader),
    }
    return render(request, "retention/records/change.html", context | form.context())


def _open(record_id: UUID, reader: Reader) -> Reading:
    """This very version. One whose content is withheld still has a page."""
    reading = reader.read_all(Record.objects.filter(pk=record_id, folder__kind="case")).get(record_id)
    if reading is None or barred_from(reading.record.folder, reader.by):
        raise refusal(Withheld.NOT_ENTITLED)
    return reading


def _compared(request: PageRequest, record: Record, reader: Reader) -> dict[str, Reading]:
    """The two versions that the address names. Otherwise this one and its neighbour."""
    series, later = lineage.versions(record), max(record.version, 2)
    pair = {}
    for name, usual in (("from", later - 1), ("to", later)):
        asked = request.GET.get(name, "")
        number = int(asked) if asked.isdecimal() and len(asked) < 9 else usual
        found = reader.read_all(series.filter(version=number)) or reader.read_all(series.filter(version=usual))
        pair[name] = next(iter(found.values()))
    return pair
