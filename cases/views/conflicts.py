"""The page on which a reviewer decides between conflicting findings."""

from uuid import UUID

from django.http import HttpResponse

from cases.actions import findings
from cases.forms.decisions import ConflictForm
from cases.models import Conflict
from cases.queries.cases import case_id_of
from cases.queries.ownership import looks_after
from cases.views.binding import lock_case_of_route
from cases.views.case_page import CASE_READERS, CasePage
from core.rules.roles import Role
from core.web.binding import digest, form_page, shows
from core.web.pages import PageRequest, posted


@form_page(*CASE_READERS, lock=lock_case_of_route)
def decide(request: PageRequest, conflict_id: UUID) -> HttpResponse:
    case_page = CasePage.of(request, case_id_of(Conflict, conflict_id))
    conflict = next(each for each in case_page.record.conflicts if each.id == conflict_id)
    form = ConflictForm(posted(request), conflict)
    if form.is_bound:
        request.user.require(Role.REVIEWER)

    def save_decision() -> None:
        findings.decide_conflict(
            conflict_id=conflict_id,
            decision=form.chosen,
            own_reading=form.is_own_reading,
            reason=form.cleaned_data["reason"],
            by=request.user,
        )

    readings = {f"Reading {n}": digest([each.id, each.text]) for n, each in enumerate(conflict.readings, start=1)}
    shown = shows(request, {"Decided by": conflict.decided_by, **readings})
    if shown.submit(form, save_decision):
        return case_page.done("You decided the conflict. Every reading is kept.")
    owner = case_page.case.owner
    return case_page.render(
        "cases/conflict.html",
        form=form,
        conflict=conflict,
        record=case_page.record,
        seen=len(readings.keys() & (shown.earlier or readings).keys()),
        decider=None if looks_after(request.user, case_page.case) else owner,
    )
