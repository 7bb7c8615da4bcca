"""The page of one attempt, with its evidence and the form by which a person settles it."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from cases.actions import evidence
from cases.actions.mistakes import may_correct
from cases.models import Attempt
from cases.queries.attempts import sum_found, view_attempt, with_details
from cases.queries.cases import case_id_of
from cases.queries.proposals import view_revision
from cases.queries.schemas import AttemptView
from cases.rules import money
from cases.rules.attempts import DISCOUNTED
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, Basis
from cases.views import live
from cases.views.binding import lock_case_of_route
from cases.views.case_page import CASE_READERS, CasePage
from cases.views.fallback import why_unauthorised
from core.db import clock
from core.errors import Conflict, RateLimited
from core.models import Actor
from core.rules.roles import Role
from core.web.binding import form_page, shows
from core.web.display.values import label
from core.web.pages import PageRequest, posted
from reconciliation.actions.readback import check_now
from reconciliation.actions.resolution import resolve
from reconciliation.queries import connector_tasks
from reconciliation.queries.connections import can_read_back
from reconciliation.views import looks
from reconciliation.views.forms import ABANDON, ABSENT, HAPPENED, UNSURE, ObservationForm, ReconcileForm

_FOUND = {HAPPENED: True, ABSENT: False, UNSURE: None}
_RESOLUTIONS = {HAPPENED: AttemptStatus.SUCCEEDED, ABSENT: AttemptStatus.FAILED, ABANDON: AttemptStatus.ABANDONED}
_CONFIRMATIONS: dict[str, str] = {
    AttemptStatus.SUCCEEDED: "“{}” happened, and will not be sent again.",
    AttemptStatus.FAILED: "“{}” did not happen. It may be sent again, if it is still allowed.",
    AttemptStatus.ABANDONED: "“{}” is abandoned. It may have happened, so it will not be sent again.",
    AttemptStatus.DISPUTED: "“{}” is disputed. Weigh the evidence, and resolve it.",
}


@form_page(*CASE_READERS, lock=lock_case_of_route)
def reconcile(request: PageRequest, attempt_id: UUID) -> HttpResponse:
    case_page = CasePage.of(request, case_id_of(Attempt, attempt_id))
    row = with_details(Attempt.objects.all()).get(pk=attempt_id)
    now = case_page.reader.now
    next_look = connector_tasks.next_look(row, now)
    if live.is_shown(case_page, version := live.version_of(case_page, next_look)):
        return HttpResponse(status=204)
    attempt = view_attempt(row, case_page.reader)
    form = ReconcileForm(posted(request), attempt, sum_found(row))
    if form.is_bound:
        request.user.require(Role.REVIEWER)
    shown = shows(request, _state(attempt, form))
    if done := shown.submit(form, lambda: _record(row, attempt.status, form, request.user)):
        look = done.value.verifications.last()
        if look and look.discounted and form.cleaned_data["finding"] != UNSURE:
            messages.warning(request, f"Your check is kept, but settles nothing. {DISCOUNTED[look.discounted]}")
            return redirect("reconcile", attempt_id)
        confirmation = _CONFIRMATIONS.get(done.value.status, "“{}” is still not settled.").format(attempt.outcome)
        return case_page.done(f"Your evidence is kept. {confirmation}")

    quiet_until = attempt.quiet_until or attempt.send_by
    proposal = view_revision(case_page.case, row.revision, case_page.reader.read_as_written([row.revision.record_id]))
    unsettled, destination = attempt.status in UNSETTLED, row.revision.destination
    others = row.outcome.attempts.exclude(pk=row.pk).order_by("number")
    return case_page.render(
        "reconciliation/attempt.html",
        form=form,
        attempt=attempt,
        unauthorised=why_unauthorised(row),
        may_correct=may_correct(row, request.user),
        unsettled=unsettled,
        unstarted=row.is_unstarted,
        no_state={},
        version=version,
        watching=unsettled and not attempt.imported,
        proposal=proposal,
        simulated=destination.synthetic or attempt.basis == Basis.SYNTHETIC,
        look_groups=looks.group_repeats(attempt.verifications),
        comparisons=looks.side_by_side(proposal, attempt.verifications)
        if attempt.status == AttemptStatus.DISPUTED
        else [],
        can_check=unsettled and can_read_back(row),
        next_look=next_look,
        look_is_due=next_look and next_look <= now,
        connector_problem=looks.connector_problem(row, now),
        settle_by=row.settle_by,
        overdue=unsettled and row.is_overdue(now),
        quiet_until=quiet_until,
        too_early=now < quiet_until,
        other_attempts=[(each, each.status_at(now)) for each in others],
    )


@form_page(Role.REVIEWER, lock=None, atomic=False)
@require_POST
def check(request: PageRequest, attempt_id: UUID) -> HttpResponse:
    began_at = clock.now()
    try:
        attempt = shows(request).press(lambda: check_now(attempt_id=attempt_id, by=request.user))
        look = attempt.verifications.filter(at__gte=began_at).last()
        news = f"Checked: {looks.SIGHTINGS[look.sighting].lower()}." if look else "It is already settled."
    except (Conflict, RateLimited) as problem:
        news = problem.detail
    # Answering in place keeps what has been typed into the page's other form.
    if request.htmx:
        return render(request, "reconciliation/parts/checked.html", {"news": news})
    messages.info(request, news)
    return redirect("reconcile", attempt_id)


@form_page(Role.REVIEWER, lock=None)
def observe(request: PageRequest, attempt_id: UUID) -> HttpResponse:
    case_page = CasePage.of(request, case_id_of(Attempt, attempt_id))
    form = ObservationForm(posted(request))
    if shows(request).submit(
        form, lambda: evidence.observe(attempt_id=attempt_id, by=request.user, **form.cleaned_data)
    ):
        return case_page.done("Your note is kept.")
    effects = ["This is the business result, seen later. It is not a verification, and changes no status."]
    return case_page.render(
        "cases/decision.html", title="Note the result", effects=effects, form=form, submit="Keep the note"
    )


def _state(attempt: AttemptView, form: ReconcileForm) -> dict[str, object]:
    """The state that the form is bound to. A repeated readback with the same result does not change it."""
    counted = {looks.SIGHTINGS[each.sighting] for each in attempt.verifications if each.counted}
    return {
        "Status": label(attempt.status),
        "Amount": form.found and money.format_money(*form.found),
        "Reports": "; ".join(label(each.result) for each in attempt.receipts),
        "Looks that counted": "; ".join(sorted(counted)),
    }


def _record(attempt: Attempt, status: AttemptStatus, form: ReconcileForm, by: Actor) -> Attempt:
    """Record the finding as a verification, or as a resolution if it ends a dispute, changes the amount or gives up."""
    data, stated = form.cleaned_data, form.stated
    finding, other_amount = data["finding"], None if stated == (attempt.amount, attempt.currency) else stated
    common = {"attempt_id": attempt.pk, "looked_at": data["looked_at"], "by": by}
    needs_resolving = status == AttemptStatus.DISPUTED or attempt.is_unstarted or other_amount
    if finding == ABANDON or (finding != UNSURE and status in UNSETTLED and needs_resolving):
        amount, currency = stated or (None, None)
        return resolve(
            status=_RESOLUTIONS[finding], reason=data["evidence"], amount=amount, currency=currency, **common
        )
    observed = (
        {"amount": money.format_amount(*other_amount), "currency": other_amount.currency} if other_amount else None
    )
    return evidence.verify(found=_FOUND[finding], evidence=data["evidence"], observed=observed, **common)
