"""The outage packet: one HTML file that needs no server, script or network."""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta, tzinfo
from typing import Any

from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.http import content_disposition_header

from cases.queries import packet
from cases.rules.vocabulary import CaseStatus
from cases.views.case_page import CASE_READERS
from core.db import clock
from core.models import Actor
from core.web.pages import PageRequest, page

KEPT_FOR = timedelta(days=3)


def render_packet(by: Actor, zone: tzinfo) -> Iterator[str]:
    """The packet, in pieces. `zone` is passed because a streamed response outlives the request's active time zone."""

    def part(name: str, **context: Any) -> str:
        with timezone.override(zone):
            return render_to_string(f"cases/fallback/packet_{name}.html", {**dates, **context})

    made_at, statuses = clock.now(), Counter[str]()
    dates = {"made_at": made_at, "destroy_by": made_at + KEPT_FOR, "stamp": "j M Y, H:i T"}
    yield part("cover", reader=by)
    for sheet in packet.sheets(by):
        statuses[sheet.record.status] += 1
        yield part("sheet", sheet=sheet, record=sheet.record)
    yield part("end", count=statuses.pop(CaseStatus.OPEN, 0), ended=statuses.total())


@page(*CASE_READERS)
def outages(request: PageRequest) -> HttpResponse:
    context = {"title": "Outage packet", "count": packet.open_to(request.user).count(), "kept_for": KEPT_FOR}
    return render(request, "cases/fallback/outages.html", context)


@page(*CASE_READERS)
def download(request: PageRequest) -> StreamingHttpResponse:
    name = f"outage-packet-{timezone.localtime(clock.now()):%Y-%m-%d-%H%M}.html"
    return StreamingHttpResponse(
        render_packet(request.user, timezone.get_current_timezone()),
        content_type="text/html; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, name) or "attachment"},
    )
