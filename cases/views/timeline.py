"""A case's history, the latest first."""

from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpResponse

from cases.queries import history
from cases.queries.shapes import EventView
from cases.views.sentences import sentence
from cases.views.sight import CASE_READERS, Sight
from core.display.tones import tone_of
from core.models import Event
from core.pages import PageRequest, page

PER_PAGE = 50
_QUOTED = ("objective", "description", "summary", "decision", "reason", "disposition", "evidence", "text", "error")
_TONES = {
    "proposal.approved": "good",
    "outcome.completed": "good",
    "proposal.refused": "bad",
    "proposal.revoked": "warn",
    "dispatch.blocked": "warn",
    "conflict.raised": "warn",
}


@dataclass(frozen=True)
class Entry:
    event: EventView
    sentence: str
    tone: str
    quotes: list[str]
    withheld: str | None


def tell(events: Iterable[Event], sight: Sight) -> list[Entry]:
    views = [history.view_event(event) for event in events]
    records = sight.reader.read_as_written(view.record for view in views)
    return [
        Entry(
            event=view,
            sentence=sentence(view, imported=sight.is_history),
            tone=_TONES.get(view.type) or tone_of(view.data.get("status", "")),
            quotes=[text for name in _QUOTED if (text := records.text(view.record, name))],
            withheld=records[view.record].withheld if view.record in records else None,
        )
        for view in views
    ]


@page(*CASE_READERS)
def timeline(request: PageRequest, case_id: UUID) -> HttpResponse:
    sight = Sight.of(request, case_id)
    events = Paginator(history.events_of(case_id).order_by("-number"), PER_PAGE).get_page(request.GET.get("page"))
    return sight.render("cases/timeline.html", tab="timeline", page=events, entries=tell(events, sight))
