"""The case page: what is true, what is allowed, and what is next."""

from uuid import UUID

from django.http import HttpResponse

from cases.queries import history, review
from cases.views import steps
from cases.views.sight import CASE_READERS, Sight
from cases.views.timeline import tell
from core.pages import PageRequest, page

LATEST_EVENTS = 6


@page(*CASE_READERS)
def overview(request: PageRequest, case_id: UUID) -> HttpResponse:
    sight = Sight.of(request, case_id)
    record = sight.record
    lead, *others = steps.obstacles(record)
    from_elsewhere = (refusal for each in record.outcomes if each.proposal for refusal in each.proposal.refusals)
    return sight.render(
        "cases/case.html",
        tab="overview",
        record=record,
        lead=lead,
        others=others,
        steps=steps.steps(record),
        grants=review.grants_in(sight.case, sight.reader),
        refusals=list({each.id: each for each in (*record.refusals, *from_elsewhere)}.values()),
        entries=tell(history.events_of(case_id).order_by("-number")[:LATEST_EVENTS], sight),
    )
