"""The case page: what is true, what is allowed, and what is next."""

from uuid import UUID

from django.http import HttpResponse

from cases.queries import history, review
from cases.queries.ownership import ownership_of
from cases.queries.shapes import OutcomeView
from cases.rules.vocabulary import UNSETTLED, Concern, OutcomeStatus, ProposalStatus
from cases.views import live, steps
from cases.views.sight import CASE_READERS, Sight
from cases.views.timeline import tell
from core.pages import PageRequest, page

LATEST_EVENTS = 6
CONCERNS: dict[str, str] = {
    Concern.HANDOFF_OVERDUE: "Its handoff was not answered in time",
    Concern.IDLE: "Nobody has worked on it for days",
    Concern.OWNER_GONE: "Its owner was deactivated",
}


@page(*CASE_READERS)
def overview(request: PageRequest, case_id: UUID) -> HttpResponse:
    sight = Sight.of(request, case_id)
    if live.is_shown(sight, version := live.version_of(sight)):
        return HttpResponse(status=204)
    record, ownership = sight.record, ownership_of(sight.case, request.user)
    lead, *others = steps.obstacles(record)
    from_elsewhere = (refusal for each in record.outcomes if each.proposal for refusal in each.proposal.refusals)
    return sight.render(
        "cases/case.html",
        tab="overview",
        record=record,
        version=version,
        watching=not sight.is_history and any(map(_is_moving, record.outcomes)),
        ownership=ownership,
        concerns=[(CONCERNS[each.concern], each.at) for each in ownership.escalations],
        lead=lead,
        others=others,
        steps=steps.steps(record),
        grants=review.grants_in(sight.case, sight.reader),
        refusals=list({each.id: each for each in (*record.refusals, *from_elsewhere)}.values()),
        entries=tell(history.events_of(case_id).order_by("-number")[:LATEST_EVENTS], sight),
    )


def _is_moving(outcome: OutcomeView) -> bool:
    """Its effect is unsettled, or may be dispatched at any moment."""
    if outcome.attempt and outcome.attempt.status in UNSETTLED:
        return True
    allowed = outcome.proposal is not None and outcome.proposal.status == ProposalStatus.APPROVED
    return allowed and outcome.status == OutcomeStatus.OPEN
