"""Pages on which a person does a worker's job, through the same actions and the same gate."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from cases.actions import checkpoints, dispatch, evidence, leases, outcomes, proposals
from cases.forms.by_hand import CompletionForm, ReportForm
from cases.forms.checkpoint import CheckpointForm
from cases.forms.proposal import ProposalForm
from cases.forms.task import FIELD_RENAMES
from cases.models import Attempt
from cases.queries.cases import case_id_of
from cases.queries.spellings import find_destination
from cases.rules.vocabulary import AttemptStatus, OutcomeStatus, Result
from cases.views import steps
from cases.views.binding import lease_state, lock_case_of_route, outcome_state
from cases.views.brief import brief_sections
from cases.views.case_page import CasePage
from core.errors import Blocked, Conflict, NotFound
from core.rules.roles import Role
from core.web.binding import digest, form_page, shows
from core.web.display.values import label
from core.web.pages import PageRequest, page, posted

_NOT_SENT = "Nothing is sent yet. If it needs an approval, a colleague must give it."
_BROKERED = ["Casekeep sends this to the destination, once. Do not send it yourself."]
_SENT_BY_HAND = [
    "You get permission to do this once, yourself, in the destination. Open the destination first: time is short.",
    "If you do not report back in time, its outcome is unknown until someone reconciles it.",
]


@form_page(Role.REVIEWER, lock=lock_case_of_route)
def overview(request: PageRequest, case_id: UUID) -> HttpResponse:
    case_page = CasePage.of(request, case_id)
    form = forms.Form(posted(request))

    def take_over() -> None:
        resumed = leases.resume(case_id=case_id, by=request.user, takeover=True)
        if not resumed.leased:
            raise Blocked(resumed.blockers)

    if shows(request, lease_state(case_page)).submit(form, take_over):
        return case_page.done("The case is yours until you hand it back.", to="by-hand")
    record = case_page.record
    brief = brief_sections(case_page) if case_page.holds_lease else []
    return case_page.render("cases/by_hand.html", form=form, record=record, steps=steps.steps(record), brief=brief)


@page(Role.REVIEWER, harmless_post="It is a heartbeat, which only renews the sender's own lease.")
@require_POST
def keep_lease(request: PageRequest, case_id: UUID) -> HttpResponse:
    case_page = CasePage.of(request, case_id)
    try:
        leases.heartbeat(case_id=case_id, lease=case_page.lease, by=request.user)
    except Blocked:
        return case_page.render("cases/parts/lease_lost.html")
    return HttpResponse()


@form_page(Role.REVIEWER, lock=lock_case_of_route)
@require_POST
def hand_back(request: PageRequest, case_id: UUID) -> HttpResponse:
    case_page = CasePage.of(request, case_id)
    if not case_page.holds_lease:
        holder = case_page.case.leased_to(case_page.reader.now)
        instead = f" {holder.name} is working on it." if holder else ""
        messages.warning(request, f"You no longer held this case, so nothing was done.{instead}")
        return redirect("case", case_id)
    shows(request, lease_state(case_page)).press(
        lambda: leases.pause(case_id=case_id, lease=case_page.lease, by=request.user)
    )
    return case_page.done("You handed the case back.")


@form_page(Role.REVIEWER, lock=lock_case_of_route)
def checkpoint(request: PageRequest, case_id: UUID) -> HttpResponse:
    case_page = CasePage.of(request, case_id)
    record, lease = case_page.record, case_page.lease
    form, latest = CheckpointForm(posted(request), record), record.checkpoint
    sources = digest([(each.uri, each.version) for each in record.sources])
    shown = shows(request, {"Checkpoint": latest and latest.number, "State": record.state, "Sources": sources})
    if done := shown.submit(
        form,
        lambda: checkpoints.write_checkpoint(case_id=case_id, lease=lease, stated=form.checkpoint(), by=request.user),
        rename=FIELD_RENAMES,
    ):
        return case_page.done(f"You wrote checkpoint {done.value.number}.", to="by-hand")
    return case_page.render("cases/checkpoint_form.html", form=form, title="Write a checkpoint")


@form_page(Role.REVIEWER, lock=lock_case_of_route)
def propose(request: PageRequest, case_id: UUID, key: str) -> HttpResponse:
    case_page = CasePage.of(request, case_id)
    current, lease = case_page.outcome(key).proposal, case_page.lease
    form = ProposalForm(posted(request), dict(current or {}))
    fixed = {"outcome": key, "undoes": current and current.undoes}
    if done := shows(request, outcome_state(case_page, key)).submit(
        form, lambda: proposals.propose(case_id=case_id, lease=lease, asked=form.proposal(**fixed), by=request.user)
    ):
        proposal, revised = done.value
        if revised:
            return case_page.done(f"You proposed revision {proposal.current.number} of “{key}”.", to="by-hand")
        messages.info(request, "That was already proposed, so nothing changed.")
        return redirect("by-hand", case_id)
    title = f"Propose an action for “{key}”"
    return case_page.render(
        "cases/propose.html", form=form, title=title, submit="Propose", effects=[_NOT_SENT], leased=True
    )


@form_page(Role.REVIEWER, lock=lock_case_of_route)
def complete(request: PageRequest, case_id: UUID, key: str) -> HttpResponse:
    case_page = CasePage.of(request, case_id)
    form, outcome, lease = CompletionForm(posted(request)), case_page.outcome(key), case_page.lease

    def complete_outcome() -> None:
        if outcome.status == OutcomeStatus.DONE:
            raise Conflict(f"“{key}” is already done, so what you typed was not kept.")
        outcomes.complete_outcome(case_id=case_id, key=key, lease=lease, by=request.user, **form.cleaned_data)

    if shows(request, outcome_state(case_page, key)).submit(form, complete_outcome):
        return case_page.done(f"You completed “{key}”.", to="by-hand")
    effects = ["It is marked done for good. Use this only if it needed no write to another system."]
    return case_page.render_form(form, f"Complete “{key}”", "Complete", effects=effects, leased=True)


@form_page(Role.REVIEWER, lock=lock_case_of_route)
def send(request: PageRequest, case_id: UUID, key: str) -> HttpResponse:
    case_page = CasePage.of(request, case_id)
    if (proposal := case_page.outcome(key).proposal) is None:
        raise NotFound("Nothing has been proposed for this outcome.")
    form = forms.Form(posted(request))

    def dispatch_proposal() -> Attempt:
        answer = dispatch.dispatch(proposal_id=proposal.id, lease=case_page.lease, by=request.user)
        if isinstance(answer, Blocked):
            raise answer
        return answer

    brokered = (destination := find_destination(proposal.destination)) and destination.brokered
    shown = shows(request, outcome_state(case_page, key) | {"Sent by": "Casekeep" if brokered else "You"})
    if done := shown.submit(form, dispatch_proposal):
        return redirect("reconcile" if done.value.brokered else "report-by-hand", done.value.pk)
    button, effects = ("Have Casekeep send it", _BROKERED) if brokered else ("Get permission to send", _SENT_BY_HAND)
    return case_page.render_form(form, f"Send “{key}”", button, effects=effects, proposal=proposal, leased=True)


@form_page(Role.REVIEWER, lock=lock_case_of_route)
def report(request: PageRequest, attempt_id: UUID) -> HttpResponse:
    case_page = CasePage.of(request, case_id_of(Attempt, attempt_id))
    attempt = Attempt.objects.select_related("outcome", "revision__by", "revision__lowered_by").get(pk=attempt_id)
    if attempt.sender_id != request.user.pk:
        raise Conflict("Only the sender reports on an attempt. Reconcile it instead.", code="not_the_sender")
    form = ReportForm(posted(request))

    def save_report() -> Attempt:
        result, details = Result(form.cleaned_data["result"]), form.cleaned_data["details"] or None
        receipt, error = (details, None) if result == Result.ACCEPTED else (None, details)
        reported = evidence.report(attempt_id=attempt_id, result=result, receipt=receipt, error=error, by=request.user)
        return reported.attempt

    key = attempt.outcome.key
    # Not bound to the attempt's status, which becomes unknown with time: a late report must still be accepted.
    if done := shows(request, {"Reports": attempt.receipts.count()}).submit(form, save_report):
        status = label(done.value.status).lower()
        return case_page.done(f"Your report is kept. The status of “{key}”: {status}.", to="by-hand")
    return case_page.render(
        "cases/report.html",
        title=f"Send “{key}”, and report",
        form=form,
        attempt=attempt,
        may_send=attempt.status_at(case_page.reader.now) == AttemptStatus.IN_FLIGHT,
        proposal=case_page.read_revision(attempt.revision),
        submit="Report",
        leased=case_page.holds_lease,
    )
