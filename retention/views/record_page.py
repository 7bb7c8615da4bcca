"""A record's page, and the page of each change to it. The dashboard and the admin differ only in their addresses."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from core.db import clock
from core.web.binding import form_page, shows
from core.web.pages import Done, PageRequest, posted, submit
from retention.actions.versions import EDITORS, lock_record
from retention.display.disposal import describe_disposal
from retention.display.picture import draw
from retention.display.wording import loss_words
from retention.forms.changes import CHANGES, Change
from retention.forms.previews import CONFIRM, loss_state
from retention.models import Record
from retention.queries import lineage
from retention.queries.access import Reader, Reading, barred_from, refusal
from retention.queries.forecasts import Forecast
from retention.queries.lineage import Reach
from retention.rules.vocabulary import WORK_FOLDERS, Status, Withheld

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
        "disposal": describe_disposal(record, reader.now),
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
    effect, done = _send(request, form, reached)
    if done:
        messages.success(request, f"{form.receipt_for(reached)} {loss_words(effect)}".strip())
        return redirect(routes.record, done.value.pk)
    context = {
        "title": f"{change.label_for(record)} a record",
        "submit": change.label_for(record),
        "form": form,
        "reading": reading,
        "route": routes.record,
        "in_admin": routes == ADMIN,
        "reach": reached,
        "effect": effect,
        "picture": draw(record, reader),
    }
    return render(request, "retention/records/change.html", context | form.context())


def _send(request: PageRequest, form: Change, reached: Reach | None) -> tuple[Forecast, Done[Record] | None]:
    """Bind the form to what it reaches and destroys, and carry it out if the page has shown that."""
    state = {
        "Stale": form.row.status == Status.STALE,
        "Class": form.row.retention_class_id,
        "Other records": reached and reached.records,
    }
    if not form.forecast_needs_values:
        effect = form.forecast()
    else:
        seen = submit(form, form.forecast)
        effect = seen.value if seen else Forecast(1)
    shown = shows(request, state | loss_state(effect))
    if form.forecast_needs_values and effect.lost and CONFIRM not in request.POST:
        return effect, None
    form.may_destroy = effect.lost
    return effect, shown.submit(form, form.perform)


def _open(record_id: UUID, reader: Reader) -> Reading:
    """Read exactly this version. One whose content is withheld still has a page."""
    reading = reader.read_all(Record.objects.filter(pk=record_id, folder__kind__in=WORK_FOLDERS)).get(record_id)
    if reading is None or barred_from(reading.record.folder, reader.by):
        raise refusal(Withheld.NOT_ENTITLED)
    return reading


def _compared(request: PageRequest, record: Record, reader: Reader) -> dict[str, Reading]:
    """The two versions to compare: those in the query string. Otherwise this one and its neighbour."""
    series, later = lineage.versions(record), max(record.version, 2)
    pair = {}
    for name, usual in (("from", later - 1), ("to", later)):
        asked = request.GET.get(name, "")
        number = int(asked) if asked.isdecimal() and len(asked) < 9 else usual
        found = reader.read_all(series.filter(version=number)) or reader.read_all(series.filter(version=usual))
        pair[name] = next(iter(found.values()))
    return pair


@form_page(*EDITORS, lock=lambda record_id, **_: lock_record(record_id))
def change_record(request: PageRequest, record_id: UUID, change: type[Change]) -> HttpResponse:
    return change_page(request, record_id, change, DASHBOARD)
