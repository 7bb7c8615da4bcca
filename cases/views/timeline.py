"""A case's history, the latest first."""

from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpResponse

from cases.models import Revision
from cases.queries import history
from cases.queries.schemas import EventView
from cases.views.case_page import CASE_READERS, CasePage
from cases.views.sentences import sentence
from core import traces
from core.models import Event
from core.web.display.tones import tone_of
from core.web.display.values import label
from core.web.pages import PageRequest, page
from retention.queries.access import Readings

PER_PAGE = 50
_QUOTED_FIELDS = (
    "objective",
    "description",
    "summary",
    "decision",
    "reason",
    "disposition",
    "evidence",
    "text",
    "error",
    "note",
)
_TONES = {
    "proposal.approved": "good",
    "outcome.completed": "good",
    "proposal.refused": "bad",
    "proposal.declined": "bad",
    "proposal.revoked": "warn",
    "dispatch.blocked": "warn",
    "conflict.raised": "warn",
}


@dataclass(frozen=True)
class TimelineEntry:
    event: EventView
    sentence: str
    tone: str
    quotes: list[str]
    withheld: str | None

    @property
    def trace_url(self) -> str:
        return traces.url_of(self.event.trace_id or "")


def timeline_entries(events: Iterable[Event], case_page: CasePage) -> list[TimelineEntry]:
    views = [history.view_event(event) for event in events]
    records = case_page.reader.read_as_written(view.record for view in views)
    lowered = _lowered_revisions(views, case_page)
    return [
        TimelineEntry(
            event=view,
            sentence=sentence(view, imported=case_page.is_history, lowered_by=lowered.get(_revision_made(view))),
            tone=_TONES.get(view.type) or tone_of(view.data.get("status", "")),
            quotes=_quotes(view, records),
            withheld=records[view.record].withheld if view.record in records else None,
        )
        for view in views
    ]


def _revision_made(view: EventView) -> tuple[object, ...]:
    return (view.data.get("outcome"), view.data.get("revision")) if view.type == "proposal.made" else ()


def _lowered_revisions(views: list[EventView], case_page: CasePage) -> dict[tuple[object, ...], str]:
    """Who lowered each, by its outcome's key and its number."""
    if not any(view.type == "proposal.made" for view in views):
        return {}
    lowered = Revision.objects.filter(proposal__case=case_page.case, lowered_by__isnull=False)
    rows = lowered.values_list("proposal__outcome__key", "number", "lowered_by__name")
    return {(key, number): name for key, number, name in rows}


def _quotes(view: EventView, records: Readings) -> list[str]:
    if view.type == "audit.finished":
        return [f"{label(key)}: {text}" for key, text in records.fields(view.record).items()]
    return [text for name in _QUOTED_FIELDS if (text := records.text(view.record, name))]


@page(*CASE_READERS)
def timeline(request: PageRequest, case_id: UUID) -> HttpResponse:
    case_page = CasePage.of(request, case_id)
    events = Paginator(history.events_of(case_id).order_by("-number"), PER_PAGE).get_page(request.GET.get("page"))
    return case_page.render(
        "cases/timeline.html", tab="timeline", page=events, entries=timeline_entries(events, case_page)
    )
