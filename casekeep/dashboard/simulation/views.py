"""The list of policies, one effect's simulation, suggested tiers, and saving a draft."""

from django.contrib import messages
from django.contrib.admin.utils import quote
from django.core.paginator import Paginator
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import path

from casekeep.dashboard.simulation import history, observed
from casekeep.dashboard.simulation.forms import EffectForm, PeriodForm
from casekeep.dashboard.simulation.trial import NO_DRAFT, PAGE_SIZE, Trial
from cases.actions.policy_edits import revise_policy
from cases.admin import policy_drafts
from cases.models import Workflow
from cases.queries.simulation import HISTORY_READERS, replay
from cases.rules import suggestions
from cases.rules.simulation import judge_alone
from core.errors import NotFound
from core.rules.roles import STAFF, Role
from core.web.binding import form_page, row_lock
from core.web.pages import PageRequest, page, posted, submit


@page(*STAFF)
def policies(request: PageRequest) -> HttpResponse:
    workflows = Workflow.objects.order_by("name")
    if request.user.workflows:
        workflows = workflows.filter(name__in=request.user.workflows)
    listed = Paginator(workflows, PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "simulation/policies.html", {"title": "Simulation", "page": listed})


@page(*STAFF, harmless_post="It saves nothing. It is a POST so that a subject and arguments stay out of the address.")
def one_effect(request: PageRequest, name: str) -> HttpResponse:
    trial, form = Trial.of(request, name), EffectForm(posted(request))
    done = submit(form, lambda: judge_alone(trial.policy, form.effect()))
    return trial.render("effect", form=form, judgement=done and done.value)


@page(*STAFF)
def suggested_tiers(request: PageRequest, name: str) -> HttpResponse:
    trial, period = Trial.of(request, name), PeriodForm(request.GET)
    if trial.reads_history and period.needs_choosing(trial.workflow.name, request.user):
        return trial.render("suggestions", period=period, page=None, needs_choosing=True)
    done = trial.reads_history and submit(period, lambda: _suggest(trial, period))
    listed = Paginator(done.value, PAGE_SIZE).get_page(request.GET.get("page")) if done else None
    return trial.render("suggestions", period=period, page=listed, enough=suggestions.MIN_APPROVED)


@page(*HISTORY_READERS)
def try_suggestion(request: PageRequest, name: str) -> HttpResponse:
    """Make a draft of a suggestion, and go to its simulation over the same period."""
    trial, period = Trial.of(request, name), PeriodForm(request.GET)
    wanted = request.GET.get("action"), request.GET.get("currency")
    for each in _suggest(trial, period) if period.is_valid() else ():
        if (each.action, each.currency) == wanted:
            seen = trial.draft.seen if trial.draft else trial.workflow.version
            url = policy_drafts.keep(request, trial.name, each.added_to(trial.policy), seen=seen)
            days = QueryDict(mutable=True)
            days.update({field: period.data[field] for field in ("from", "to")})
            return redirect(f"{url}&{days.urlencode()}")
    raise NotFound("The decisions of that period no longer suggest this tier. Open the suggestions again.")


@form_page(Role.ADMIN, lock=row_lock(Workflow, "name"))
def save_draft(request: PageRequest, name: str) -> HttpResponse:
    trial = Trial.of(request, name)
    if not (draft := trial.draft):
        raise NotFound(NO_DRAFT)
    if request.method != "POST":
        return trial.render("effect", form=EffectForm())
    saved = trial.shown.press(lambda: revise_policy(name=name, seen=draft.seen, policy=draft.policy, by=request.user))
    messages.success(request, f"The policy is in force, as version {saved.version}.")
    return redirect("admin:cases_workflow_change", quote(saved.pk))


def _suggest(trial: Trial, period: PeriodForm) -> list[suggestions.Suggestion]:
    past = period.history(trial.workflow.name, trial.request.user)
    return suggestions.suggest(replay(past, trial.policy, in_force=trial.policy), trial.policy)


urlpatterns = [
    path("", policies, name="policies"),
    path("<str:name>/", history.history, name="simulate"),
    path("<str:name>/effect/", one_effect, name="simulate-effect"),
    path("<str:name>/suggestions/", suggested_tiers, name="suggested-tiers"),
    path("<str:name>/suggestions/try/", try_suggestion, name="try-suggestion"),
    path("<str:name>/observed/", observed.report, name="observed"),
    path("<str:name>/save/", save_draft, name="save-draft"),
]
