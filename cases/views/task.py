"""Amending, cancelling, closing and reopening a case."""

from uuid import UUID

from django.http import HttpResponse

from cases.actions import lifecycle, reopening
from cases.forms.by_hand import ClosingForm
from cases.forms.fields import ReasonForm
from cases.forms.task import FORM_NAMES, AmendForm
from cases.queries import review
from cases.rules.vocabulary import CaseStatus, OutcomeStatus
from cases.views.sight import Sight
from core.pages import PageRequest, page, posted, submit
from core.rules.roles import Role


@page(Role.REVIEWER)
def amend(request: PageRequest, case_id: UUID) -> HttpResponse:
    sight = Sight.of(request, case_id)
    form = AmendForm(posted(request), sight.record)
    if submit(
        form,
        lambda: lifecycle.amend(case_id=case_id, asked=form.amendment(), by=request.user),
        rename=FORM_NAMES,
        showing=sight.record.revision,
    ):
        return sight.done("You amended the task. Workers see the change when they next resume or dispatch.")
    stale = form.is_bound and form.cleaned_data.get("revision") != sight.record.revision
    return sight.render("cases/amend.html", form=form, record=sight.record, stale=stale)


@page(Role.REVIEWER)
def cancel(request: PageRequest, case_id: UUID) -> HttpResponse:
    sight = Sight.of(request, case_id)
    form = ReasonForm(posted(request))
    _require_change(form, sight, CaseStatus.CANCELLED)
    done = submit(form, lambda: lifecycle.cancel(case_id=case_id, by=request.user, **form.cleaned_data))
    unrecalled = review.unsettled_among(review.beyond_recall().filter(case=case_id), sight.reader)
    if done:
        return sight.done("You cancelled the case." + (" What was sent must still be settled." if unrecalled else ""))
    return sight.render(
        "cases/decision.html",
        title="Cancel the case",
        effects=["No new work starts. What is done is not undone.", *_effects_of_ending(sight)],
        unrecalled=unrecalled,
        form=form,
        submit="Cancel the case",
        destructive=True,
    )


@page(Role.REVIEWER)
def close(request: PageRequest, case_id: UUID) -> HttpResponse:
    sight = Sight.of(request, case_id)
    form = ClosingForm(posted(request))
    _require_change(form, sight, CaseStatus.CLOSED)
    if submit(form, lambda: lifecycle.close(case_id=case_id, by=request.user, **form.cleaned_data)):
        return sight.done("You closed the case.")
    return sight.render(
        "cases/decision.html",
        title="Close the case",
        effects=[*_effects_of_ending(sight), "Tokens made for this case are revoked."],
        unrecalled=review.unsettled_among(sight.case.attempts.all(), sight.reader),
        unrecalled_title="Settle these before you close it",
        form=form,
        submit="Close the case",
        destructive=True,
    )


@page(Role.REVIEWER)
def reopen(request: PageRequest, case_id: UUID) -> HttpResponse:
    sight = Sight.of(request, case_id)
    form = ReasonForm(posted(request))
    _require_change(form, sight, CaseStatus.OPEN)
    if submit(form, lambda: reopening.reopen(case_id=case_id, by=request.user, **form.cleaned_data)):
        return sight.done("You reopened the case.")
    effects = ["Workers can take it up again.", "No approval, lease or token comes back, and nothing that was erased."]
    return sight.render("cases/decision.html", title="Reopen the case", effects=effects, form=form, submit="Reopen")


def _require_change(form: ReasonForm | ClosingForm, sight: Sight, status: CaseStatus) -> None:
    """The action would succeed and keep nothing, and the receipt would claim someone else's decision."""
    if form.is_bound and sight.case.status == status:
        form.add_error(None, f"This case is already {status}, so nothing was done.")


def _effects_of_ending(sight: Sight) -> list[str]:
    record = sight.record
    undone = ", ".join(f"“{each.key}”" for each in record.outcomes if each.status == OutcomeStatus.OPEN)
    return [
        *([f"These outcomes are left undone: {undone}."] if undone else []),
        *([f"{record.lease_holder} is working on it, and loses the lease."] if record.lease_holder else []),
        "Every approval ends, and does not come back if the case is reopened.",
        "Retention periods that run from the end of the case begin.",
    ]
