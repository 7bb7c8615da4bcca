"""The whole case on one page, for reading and printing, and the file itself."""

from uuid import UUID

from django.http import HttpResponse

from casekeep.casefile import api
from cases.queries import history, review
from cases.views import steps
from cases.views.sight import CASE_READERS, Sight
from cases.views.timeline import tell
from core.pages import PageRequest, page


@page(*CASE_READERS)
def readable(request: PageRequest, case_id: UUID) -> HttpResponse:
    sight = Sight.of(request, case_id)
    record = sight.record
    lead, *others = steps.obstacles(record)
    entries = tell(history.events_of(case_id).order_by("number"), sight)
    return sight.render(
        "casefile/readable.html",
        record=record,
        lead=lead,
        others=others,
        steps=steps.steps(record),
        grants=review.grants_in(sight.case, sight.reader),
        refusals=record.refusals,
        entries=entries,
        head=entries[-1].event,
    )


@page(*CASE_READERS)
def download(request: PageRequest, case_id: UUID) -> HttpResponse:
    return api.export(case_id, request.user)
