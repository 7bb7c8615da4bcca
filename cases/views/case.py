"""The case page: what is true, what is allowed, and what is next."""

from uuid import UUID

from django.http import HttpResponse

from cases.queries import history, review
from cases.queries.ownership import ownership_of
from cases.queries.schemas import OutcomeView
from cases.rules.vocabulary import UNSETTLED, Concern, OutcomeStatus, ProposalStatus
from cases.views import live, steps
from cases.views.brief import brief_sections
from cases.views.case_page import CASE_READERS, CasePage
from cases.views.timeline import timeline_entries
from core.web.pages import PageRequest, page

LATEST_EVENTS = 6
_MAY_BE_SENT = (ProposalStatus.APPROVED, ProposalStatus.OBSERVED)
CONCERNS: dict[str, str] = {
    Concern.HANDOFF_OVERDUE: "Its handoff was not answered in time",
    Concern.IDLE: "Nobody has worked on it for days",
    Concern.OWNER_GONE: "Its owner can no longer review it",
    Concern.HANDOFF_DECLINED: "Its handoff was declined",
}


@page(*CASE_READERS)
def overview(request: PageRequest, case_id: UUID) -> HttpResponse:
    case_page = CasePage.of(request, case_id)
    if live.is_shown(case_page, version := live.version_of(case_page)):
        return HttpResponse(status=204)
    record, ownership = case_page.record, ownership_of(case_page.case, request.user)
    refusals_of_proposals = (refusal for each in record.outcomes if each.proposal for refusal in each.proposal.refusals)
    return case_page.render(
        "cases/case.html",
        tab="overview",
        record=record,
        version=version,
        watching=not case_page.is_history and any(map(_may_change_soon, record.outcomes)),
        ownership=ownership,
        concerns=[(CONCERNS[each.concern], each.at) for each in ownership.escalations],
        brief=[] if case_page.is_history else brief_sections(case_page),
        lead=steps.lead(record),
        steps=steps.steps(record),
        grants=review.grants_in(case_page.case, case_page.reader),
        refusals=list({each.id: each for each in (*record.refusals, *refusals_of_proposals)}.values()),
        entries=timeline_entries(history.events_of(case_id).order_by("-number")[:LATEST_EVENTS], case_page),
    )


@page(*CASE_READERS)
def evidence(request: PageRequest, case_id: UUID) -> HttpResponse:
    """All the findings, conflicts and sources, of which the brief gives those that matter now."""
    case_page = CasePage.of(request, case_id)
    return case_page.render("cases/evidence.html", tab="evidence", record=case_page.record)


def _may_change_soon(outcome: OutcomeView) -> bool:
    """Whether its effect is unsettled, or may be dispatched at any moment."""
    if outcome.attempt and outcome.attempt.status in UNSETTLED:
        return True
    allowed = outcome.proposal is not None and outcome.proposal.status in _MAY_BE_SENT
    return allowed and outcome.status == OutcomeStatus.OPEN
