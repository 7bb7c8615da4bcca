"""A person does a worker's job, through the same actions and the same gate."""

from uuid import UUID

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from cases.actions import checkpoints, dispatch, evidence, leases, outcomes, proposals
from cases.forms.by_hand import CheckpointForm, CompletionForm, ProposalForm, ReportForm
from cases.models import Attempt, Destination
from cases.queries.cases import case_id_of
from cases.queries.proposals import view_revision
from cases.rules.vocabulary import Result
from cases.views import steps
from cases.views.sight import Sight
from core.display.values import label
from core.errors import Blocked, Conflict, NotFound
from core.pages import PageRequest, page, posted, submit
from core.rules import jsontext
from core.rules.roles import Role


class TakeOverForm(forms.Form):
    holder = forms.CharField(required=False, widget=forms.HiddenInput)


@page(Role.REVIEWER)
def workbench(request: PageRequest, case_id: UUID) -> HttpResponse:
    sight = Sight.of(request, case_id)
    holder = sight.record.lease_holder
    form = TakeOverForm(posted(request), initial={"holder": holder})

    def take_over() -> None:
        # Only the holder whom the page named is pushed aside.
        resumed = leases.resume(case_id=case_id, by=request.user, takeover=form.cleaned_data["holder"] == holder)
        if not resumed.leased:
            raise Blocked(resumed.blockers)

    if submit(form, take_over):
        return sight.done("The case is yours until you hand it back.", to="by-hand")
    record = sight.record
    return sight.render("cases/by_hand.html", form=form, record=record, steps=steps.steps(record), leased=True)


@page(Role.REVIEWER)
@require_POST
def keep_lease(request: PageRequest, case_id: UUID) -> HttpResponse:
    sight = Sight.of(request, case_id)
    try:
        leases.heartbeat(case_id=case_id, lease=_lease(sight), by=request.user)
    except Blocked:
        return sight.render("cases/parts/lease_lost.html")
    return HttpResponse()


@page(Role.REVIEWER)
@require_POST
def hand_back(request: PageRequest, case_id: UUID) -> HttpResponse:
    sight = Sight.of(request, case_id)
    if sight.holds_lease:
        leases.pause(case_id=case_id, lease=_lease(sight), by=request.user)
    return sight.done("You handed the case back.")


@page(Role.REVIEWER)
def checkpoint(request: PageRequest, case_id: UUID) -> HttpResponse:
    sight = Sight.of(request, case_id)
    form, lease = CheckpointForm(posted(request), sight.record), _lease(sight)
    if done := submit(
        form,
        lambda: checkpoints.write_checkpoint(case_id=case_id, lease=lease, stated=form.checkpoint(), by=request.user),
    ):
        return sight.done(f"You wrote checkpoint {done.value.number}.", to="by-hand")
    return _ask(sight, form, "Write a checkpoint", "Write the checkpoint")


@page(Role.REVIEWER)
def propose(request: PageRequest, case_id: UUID, key: str) -> HttpResponse:
    sight = Sight.of(request, case_id)
    current, lease = sight.outcome(key).proposal, _lease(sight)
    initial = dict(current) if current else {}
    initial["arguments"] = jsontext.dumps(current.arguments) if current and current.arguments else ""
    form = ProposalForm(posted(request), initial=initial)
    if done := submit(
        form, lambda: proposals.propose(case_id=case_id, lease=lease, asked=form.proposal(key), by=request.user)
    ):
        proposal, revised = done.value
        receipt = f"You proposed revision {proposal.current.number} of “{key}”."
        return sight.done(receipt if revised else "That was already proposed, so nothing changed.", to="by-hand")
    effects = ["Nothing is sent yet. If it needs an approval, a colleague must give it."]
    return _ask(sight, form, f"Propose an action for “{key}”", "Propose", effects=effects)


@page(Role.REVIEWER)
def complete(request: PageRequest, case_id: UUID, key: str) -> HttpResponse:
    sight = Sight.of(request, case_id)
    form, lease, key = CompletionForm(posted(request)), _lease(sight), sight.outcome(key).key
    if submit(
        form,
        lambda: outcomes.complete_outcome(case_id=case_id, key=key, lease=lease, by=request.user, **form.cleaned_data),
    ):
        return sight.done(f"You completed “{key}”.", to="by-hand")
    effects = ["It is marked done for good. Use this only if it needed no write to another system."]
    return _ask(sight, form, f"Complete “{key}”", "Complete", effects=effects)


@page(Role.REVIEWER)
def send(request: PageRequest, case_id: UUID, key: str) -> HttpResponse:
    sight = Sight.of(request, case_id)
    if (proposal := sight.outcome(key).proposal) is None:
        raise NotFound("Nothing has been proposed for this outcome.")
    form = forms.Form(posted(request))

    def ask_the_gate() -> Attempt:
        answer = dispatch.dispatch(proposal_id=proposal.id, lease=_lease(sight), by=request.user)
        if isinstance(answer, Blocked):
            raise answer
        return answer

    if done := submit(form, ask_the_gate):
        return redirect("reconcile" if done.value.brokered else "report-by-hand", done.value.pk)
    if Destination.objects.filter(pk=proposal.destination, brokered=True).exists():
        effects = ["Casekeep sends this to the destination, once. Do not send it yourself."]
        return _ask(sight, form, f"Dispatch “{key}”", "Have Casekeep send it", effects=effects, proposal=proposal)
    effects = [
        "You get permission to do this once, yourself, in the destination. Open the destination first: time is short.",
        "If you do not report back in time, its outcome is unknown until someone reconciles it.",
    ]
    return _ask(sight, form, f"Dispatch “{key}”", "Get permission to send", effects=effects, proposal=proposal)


@page(Role.REVIEWER)
def report(request: PageRequest, attempt_id: UUID) -> HttpResponse:
    sight = Sight.of(request, case_id_of(Attempt, attempt_id))
    attempt = Attempt.objects.select_related("outcome", "revision__by", "revision__lowered_by").get(pk=attempt_id)
    if attempt.sender_id != request.user.pk:
        raise Conflict("Only the sender reports on an attempt. Reconcile it instead.", code="not_the_sender")
    form = ReportForm(posted(request))

    def say_what_came_back() -> Attempt:
        result, details = Result(form.cleaned_data["result"]), form.cleaned_data["details"] or None
        receipt, error = (details, None) if result == Result.ACCEPTED else (None, details)
        return evidence.report(attempt_id=attempt_id, result=result, receipt=receipt, error=error, by=request.user)

    key = attempt.outcome.key
    if done := submit(form, say_what_came_back):
        return sight.done(
            f"Your report is kept. The status of “{key}”: {label(done.value.status).lower()}.", to="by-hand"
        )
    revision = view_revision(sight.case, attempt.revision, sight.reader.read_as_written([attempt.revision.record_id]))
    return sight.render(
        "cases/report.html",
        title=f"Send “{key}”, and report",
        form=form,
        attempt=attempt,
        may_send=attempt.status_at(sight.reader.now) == "in_flight",
        proposal=revision,
        submit="Report",
        leased=sight.holds_lease,
    )


def _lease(sight: Sight) -> str:
    """Without a lease this is empty, and the action refuses it like any other that has ended."""
    return leases.token_for(sight.case, sight.reader.by, sight.reader.now) or ""


def _ask(sight: Sight, form: forms.Form, title: str, button: str, **context: object) -> HttpResponse:
    return sight.render("cases/decision.html", form=form, title=title, submit=button, leased=True, **context)
