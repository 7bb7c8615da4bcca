"""Recording what was done by hand, and looking into what was done without approval."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from cases.actions import fallback, mistakes
from cases.forms.fallback import NOT_DONE, DoneByHandForm
from cases.forms.fields import ReasonForm
from cases.models import Attempt
from cases.queries import history
from cases.queries.cases import case_id_of
from cases.queries.proposals import read_revisions
from cases.queries.schemas import OutcomeView, RevisionView
from cases.views import steps
from cases.views.binding import lock_case_of_route, outcome_state
from cases.views.case_page import CasePage
from cases.views.sentences import lack_of_authority
from core.errors import NotFound
from core.rules.roles import Role
from core.web.binding import form_page, shows
from core.web.pages import PageRequest, page, posted

TITLE = "Record what I did by hand"


@page(Role.REVIEWER)
def choose(request: PageRequest, case_id: UUID) -> HttpResponse:
    case_page = CasePage.of(request, case_id)
    if len(case_page.record.outcomes) == 1:
        return redirect("record-manual-effect", case_id, case_page.record.outcomes[0].key)
    return case_page.render("cases/fallback/choose.html", title=TITLE, steps=steps.steps(case_page.record))


@form_page(Role.REVIEWER, lock=lock_case_of_route)
def record(request: PageRequest, case_id: UUID, key: str) -> HttpResponse:
    case_page = CasePage.of(request, case_id)
    outcome = case_page.outcome(key)
    form = DoneByHandForm(posted(request), _shown_revision(case_page, outcome), list(case_page.undos))
    if mistaken := _to_correct(case_page, key):
        form.correct(mistaken)
        form.initial["correlation_id"] = outcome.attempt and outcome.attempt.correlation_id

    def save() -> Attempt:
        typed, by = form.cleaned_data, request.user
        if typed["result"] == NOT_DONE:
            return mistakes.withdraw_manual_effect(
                case_id=case_id, outcome=key, attempt_id=typed["corrects"], reason=typed["evidence"], by=by
            )
        return fallback.record_manual_effect(case_id=case_id, done=form.done(key), by=by, corrects=typed["corrects"])

    if done := shows(request, outcome_state(case_page, key)).submit(form, save):
        attempt = done.value
        if form.cleaned_data["result"] == NOT_DONE:
            return case_page.done(f"Your record is struck out, and “{key}” is as it was before.")
        flagged = attempt.unapproved or attempt.possible_duplicate
        messages.add_message(request, messages.WARNING if flagged else messages.SUCCESS, _result_message(key, attempt))
        return redirect("reconcile", attempt.pk)
    if mistaken:
        effects = [
            "Your earlier record is struck out, and this takes its place. Both stay in the history.",
            "If it replaced a proposal, that comes back with its approvals, and this is compared with it.",
        ]
        return case_page.render_form(form, "Correct what I recorded", "Correct it", effects=effects)
    effects = [
        f"It is recorded as an attempt at “{key}”, and no agent will do it again. Nothing is sent.",
        "Change whatever you did differently. If it lacked approval or repeated a send, it is flagged, not refused.",
    ]
    if case_page.case.attempts.filter(outcome__key=key, manual=True).exists():
        effects.append("This is already recorded as done by hand. Record it again only if it was done twice.")
    return case_page.render_form(form, TITLE, "Record it", effects=effects)


@form_page(Role.REVIEWER, lock=lock_case_of_route)
def check_unapproved(request: PageRequest, attempt_id: UUID) -> HttpResponse:
    case_page, form = CasePage.of(request, case_id_of(Attempt, attempt_id)), ReasonForm(posted(request))
    form.fields["reason"].label = "What did you find?"
    attempt = Attempt.objects.get(pk=attempt_id)
    shown = shows(request, {"Looked into": attempt.unapproved_checked_at})
    if shown.submit(
        form, lambda: fallback.check_unapproved(attempt_id=attempt_id, by=request.user, **form.cleaned_data)
    ):
        return case_page.done("What you found is kept, and this has left the inbox.")
    proposal = case_page.read_revision(attempt.revision)
    effects = [
        *([f"It was flagged because {why_unauthorised(attempt)}."] if attempt.unapproved else []),
        "Say whether it can stand and, if not, what was done about it. It then leaves the inbox.",
        "This is no approval: the attempt keeps its label, and its status.",
    ]
    return case_page.render_form(
        form, "Look into work that was not authorised", "Record what you found", effects=effects, proposal=proposal
    )


def _to_correct(case_page: CasePage, key: str) -> Attempt | None:
    request = case_page.request
    if not (named := (request.POST or request.GET).get("corrects")):
        return None
    recorded = case_page.case.attempts.filter(outcome__key=key, manual=True)
    if found := next((each for each in recorded if str(each.pk) == named), None):
        return found
    raise NotFound("There is no such record of work done by hand. Open it from its case.")


def why_unauthorised(attempt: Attempt) -> str:
    """Why work done by hand was flagged. Empty if it was not."""
    if not attempt.unapproved:
        return ""
    events = history.events_of(attempt.case_id).filter(type="attempt.done_by_hand", about=attempt.pk)
    return lack_of_authority(events.values_list("data", flat=True).first() or {})


def _shown_revision(case_page: CasePage, outcome: OutcomeView) -> RevisionView | None:
    """The revision that the form was filled from, even if a worker has proposed another since."""
    if outcome.proposal is None or case_page.request.method != "POST":
        return outcome.proposal
    revisions = read_revisions(case_page.case, outcome.proposal.id, case_page.reader)
    return next((each for each in revisions if str(each.revision) == case_page.request.POST.get("revision")), None)


def _result_message(key: str, attempt: Attempt) -> str:
    flags = {why_unauthorised(attempt): attempt.unapproved, "it may repeat another send": attempt.possible_duplicate}
    if reasons := " and ".join(reason for reason, flagged in flags.items() if flagged):
        return f"You recorded “{key}”. It is flagged for review, because {reasons}."
    return f"You recorded “{key}”. It was within authority and repeats nothing, so it is not flagged."
