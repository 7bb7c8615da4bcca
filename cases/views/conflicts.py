"""Deciding which reading stands."""

from uuid import UUID

from django.http import HttpResponse

from cases.actions import findings
from cases.forms.decisions import ConflictForm
from cases.models import Conflict
from cases.queries.cases import case_id_of
from cases.queries.standing import can_review
from cases.views.sight import CASE_READERS, Sight
from core.errors import StaleRevision
from core.pages import PageRequest, page, posted, submit
from core.rules.roles import Role


@page(*CASE_READERS)
def decide(request: PageRequest, conflict_id: UUID) -> HttpResponse:
    sight = Sight.of(request, case_id_of(Conflict, conflict_id))
    conflict = next(each for each in sight.record.conflicts if each.id == conflict_id)
    form, readings = ConflictForm(posted(request), conflict), len(conflict.readings)
    if form.is_bound:
        request.user.require(Role.REVIEWER)

    def decide_on_what_was_seen() -> None:
        if (seen := form.cleaned_data["revision"]) != readings and not conflict.decided_at:
            raise StaleRevision("conflict", seen=seen, current=readings)
        reason = form.cleaned_data["reason"]
        findings.decide_conflict(conflict_id=conflict_id, decision=form.chosen, reason=reason, by=request.user)

    if submit(form, decide_on_what_was_seen, showing=readings):
        return sight.done("You decided the conflict. Every reading is kept.")
    owner = sight.case.owner
    return sight.render(
        "cases/conflict.html",
        form=form,
        conflict=conflict,
        record=sight.record,
        seen=form.cleaned_data.get("revision", readings) if form.is_bound else readings,
        decider=owner if owner != request.user and can_review(owner, sight.case) else None,
    )
