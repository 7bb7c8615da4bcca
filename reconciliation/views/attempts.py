"""One attempt with all its evidence, and a person's word on it."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.html import escape
from django.views.decorators.http import require_POST

from cases.actions import evidence
from cases.models import Attempt
from cases.queries.attempts import view_attempt, with_details
from cases.queries.cases import case_id_of
from cases.queries.proposals import view_revision
from cases.queries.shapes import AttemptView
from cases.rules.attempts import DISCOUNTED
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, Basis, Kind
from cases.views import live
from cases.views.sight import CASE_READERS, Sight
from core import clock
from core.display.values import label
from core.errors import Conflict, Invalid, RateLimited
from core.models import Actor
from core.pages import PageRequest, page, posted, replace_value, submit
from core.rules.roles import Role
from reconciliation.actions.readback import check_now
from reconciliation.actions.resolution import resolve
from reconciliation.queries import errands
from reconciliation.views import looks
from reconciliation.views.forms import ABANDON, ABSENT, HAPPENED, UNSURE, ObservationForm, ReconcileForm

_FOUND = {HAPPENED: True, ABSENT: False, UNSURE: None}
_RESOLUTIONS = {HAPPENED: AttemptStatus.SUCCEEDED, ABSENT: AttemptStatus.FAILED, ABANDON: AttemptStatus.ABANDONED}
_RECEIPTS: dict[str, str] = {
    AttemptStatus.SUCCEEDED: "“{}” happened, and will not be sent again.",
    AttemptStatus.FAILED: "“{}” did not happen. The gate decides whether it may be sent again.",
    AttemptStatus.ABANDONED: "“{}” is abandoned, and will not be sent again.",
    AttemptStatus.DISPUTED: "“{}” is disputed. Weigh the evidence, and resolve it.",
}


@page(*CASE_READERS)
def reconcile(request: PageRequest, attempt_id: UUID) -> HttpResponse:
    sight = Sight.of(request, case_id_of(Attempt, attempt_id))
    row = with_details(Attempt.objects.all()).get(pk=attempt_id)
    next_look = errands.next_look(row, sight.reader.now)
    if live.is_shown(sight, version := live.version_of(sight, next_look)):
        return HttpResponse(status=204)
    attempt = view_attempt(row, sight.reader)
    form = ReconcileForm(posted(request), attempt)
    if form.is_bound:
        request.user.require(Role.REVIEWER)
    if form.is_valid() and form.cleaned_data["seen"] != attempt.status:
        status = label(attempt.status).lower()
        form.add_error(
            None, f"Its status became “{status}” after you opened this, so nothing was done. Check it first."
        )
        replace_value(form, "seen", attempt.status)
    if done := submit(form, lambda: _record(attempt, form.cleaned_data, request.user)):
        look = done.value.verifications.last()
        if look and look.discounted and form.cleaned_data["finding"] != UNSURE:
            messages.warning(request, f"Your check is kept, but settles nothing. {DISCOUNTED[look.discounted]}")
            return redirect("reconcile", attempt_id)
        receipt = _RECEIPTS.get(done.value.status, "“{}” is still not settled.").format(attempt.outcome)
        return sight.done(f"Your evidence is kept. {receipt}")

    quiet_until = attempt.quiet_until or attempt.send_by
    proposal = view_revision(sight.case, row.revision, sight.reader.read_as_written([row.revision.record_id]))
    unsettled, destination = attempt.status in UNSETTLED, row.revision.destination
    return sight.render(
        "reconciliation/attempt.html",
        form=form,
        attempt=attempt,
        unsettled=unsettled,
        version=version,
        watching=unsettled and not attempt.imported,
        proposal=proposal,
        simulated=destination.synthetic or attempt.basis == Basis.SYNTHETIC,
        runs=looks.fold(attempt.verifications),
        pairs=looks.side_by_side(proposal, attempt.verifications) if attempt.status == AttemptStatus.DISPUTED else [],
        can_check=unsettled
        and destination.reads_back
        and attempt.kind == Kind.WRITE
        and not (attempt.imported or attempt.manual),
        next_look=next_look,
        look_is_due=next_look and next_look <= sight.reader.now,
        trouble=looks.trouble(row, sight.reader.now),
        settle_by=row.settle_by,
        overdue=unsettled and row.is_overdue(sight.reader.now),
        quiet_until=quiet_until,
        too_early=sight.reader.now < quiet_until,
        other_attempts=[
            (each, each.status_at(sight.reader.now))
            for each in row.outcome.attempts.exclude(pk=row.pk).order_by("number")
        ],
    )


@page(Role.REVIEWER)
@require_POST
def check(request: PageRequest, attempt_id: UUID) -> HttpResponse:
    began_at = clock.now()
    try:
        look = check_now(attempt_id=attempt_id, by=request.user).verifications.filter(at__gte=began_at).last()
        news = f"Checked: {looks.SIGHTINGS[look.sighting].lower()}." if look else "It is already settled."
    except (Conflict, RateLimited) as problem:
        news = problem.detail
    # Answering in place keeps what has been typed into the page's other form.
    if request.htmx:
        return HttpResponse(escape(news))
    messages.info(request, news)
    return redirect("reconcile", attempt_id)


@page(Role.REVIEWER)
def observe(request: PageRequest, attempt_id: UUID) -> HttpResponse:
    sight = Sight.of(request, case_id_of(Attempt, attempt_id))
    form = ObservationForm(posted(request))
    if submit(form, lambda: evidence.observe(attempt_id=attempt_id, by=request.user, **form.cleaned_data)):
        return sight.done("Your note is kept.")
    effects = ["This is the business result, seen later. It is not a verification, and changes no status."]
    return sight.render(
        "cases/decision.html", title="Note the result", effects=effects, form=form, submit="Keep the note"
    )


def _record(attempt: AttemptView, typed: dict[str, Any], by: Actor) -> Attempt:
    """A look is weighed against the other evidence. Only a resolution ends a dispute, or gives up."""
    finding, looked_at = typed["finding"], typed["looked_at"]
    if finding != ABANDON and (finding == UNSURE or attempt.status != AttemptStatus.DISPUTED):
        found = _FOUND[finding]
        return evidence.verify(
            attempt_id=attempt.id, found=found, evidence=typed["evidence"], looked_at=looked_at, by=by
        )
    if finding == ABSENT and looked_at and looked_at < (attempt.quiet_until or attempt.send_by):
        raise Invalid({"looked_at": "The send could still have arrived after that. Look again."})
    return resolve(attempt_id=attempt.id, status=_RESOLUTIONS[finding], reason=typed["evidence"], by=by)
