"""Recording what was done by hand, and looking into what was done without approval."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from cases.actions import fallback
from cases.forms.fallback import DoneByHandForm
from cases.forms.fields import ReasonForm
from cases.models import Attempt
from cases.queries.cases import case_id_of
from cases.queries.proposals import read_revisions, view_revision
from cases.queries.shapes import OutcomeView, RevisionView
from cases.views import steps
from cases.views.sight import Sight
from core.pages import PageRequest, page, posted, replace_value, submit
from core.rules.roles import Role

TITLE = "Record what I did by hand"


@page(Role.REVIEWER)
def choose(request: PageRequest, case_id: UUID) -> HttpResponse:
    sight = Sight.of(request, case_id)
    if len(sight.record.outcomes) == 1:
        return redirect("record-manual-effect", case_id, sight.record.outcomes[0].key)
    return sight.render("cases/fallback/choose.html", title=TITLE, steps=steps.steps(sight.record))


@page(Role.REVIEWER)
def record(request: PageRequest, case_id: UUID, key: str) -> HttpResponse:
    sight = Sight.of(request, case_id)
    outcome = sight.outcome(key)
    recorded = sight.case.attempts.filter(outcome__key=key, manual=True).count()
    form = DoneByHandForm(posted(request), _shown_revision(sight, outcome), recorded=recorded)

    def record_it() -> Attempt:
        known = form.cleaned_data["recorded"] or 0
        return fallback.record_manual_effect(case_id=case_id, done=form.done(key), by=request.user, recorded=known)

    if done := submit(form, record_it):
        attempt = done.value
        flagged = attempt.unapproved or attempt.possible_duplicate
        messages.add_message(request, messages.WARNING if flagged else messages.SUCCESS, _receipt(key, attempt))
        return redirect("reconcile", attempt.pk)
    if form.is_bound and form.non_field_errors():
        replace_value(form, "recorded", str(recorded))
    effects = [
        f"It is recorded as an attempt at “{key}”, and no agent will do it again. Nothing is sent.",
        "Change whatever you did differently. If it lacked approval or repeated a send, it is flagged, not refused.",
    ]
    return sight.render("cases/decision.html", title=TITLE, effects=effects, form=form, submit="Record it")


@page(Role.REVIEWER)
def check_unapproved(request: PageRequest, attempt_id: UUID) -> HttpResponse:
    sight, form = Sight.of(request, case_id_of(Attempt, attempt_id)), ReasonForm(posted(request))
    form.fields["reason"].label = "What did you find?"
    if submit(form, lambda: fallback.check_unapproved(attempt_id=attempt_id, by=request.user, **form.cleaned_data)):
        return sight.done("What you found is kept, and this has left the inbox.")
    revision = Attempt.objects.get(pk=attempt_id).revision
    return sight.render(
        "cases/decision.html",
        title="Look into an unapproved effect",
        effects=[
            "Say whether it can stand and, if not, what was done about it. It then leaves the inbox.",
            "This is no approval: the attempt keeps its label, and its status.",
        ],
        proposal=view_revision(sight.case, revision, sight.reader.read_as_written([revision.record_id])),
        form=form,
        submit="Record what you found",
    )


def _shown_revision(sight: Sight, outcome: OutcomeView) -> RevisionView | None:
    """The one that filled the form in, even if a worker has proposed another since."""
    if outcome.proposal is None or sight.request.method != "POST":
        return outcome.proposal
    revisions = read_revisions(sight.case, outcome.proposal.id, sight.reader)
    return next((each for each in revisions if str(each.revision) == sight.request.POST.get("revision")), None)


def _receipt(key: str, attempt: Attempt) -> str:
    flags = {"no approval covered it": attempt.unapproved, "it may repeat another send": attempt.possible_duplicate}
    if raised := " and ".join(words for words, flagged in flags.items() if flagged):
        return f"You recorded “{key}”. It is flagged for review, because {raised}."
    return f"You recorded “{key}”. It was within authority and repeats nothing, so it is not flagged."
