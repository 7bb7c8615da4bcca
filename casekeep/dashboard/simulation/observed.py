"""What a policy would have stopped while it only observed, and the step from there to enforcing it."""

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, F, Func, Q, QuerySet, Sum, TextField
from django.http import HttpResponse
from django.shortcuts import redirect

from casekeep.dashboard.simulation.forms import PeriodForm
from casekeep.dashboard.simulation.trial import PAGE_SIZE, Trial
from cases.actions.policy_edits import revise_policy
from cases.models import Attempt, Workflow
from cases.rules.blockers import Code
from cases.rules.vocabulary import Mode
from core.rules.roles import STAFF
from core.web.binding import form_page, row_lock
from core.web.display.values import label
from core.web.forms import NameInput
from core.web.pages import PageRequest
from retention.queries.access import folders_open_to

MAX_GROUPS = 50
REASONS: dict[str, str] = {
    Code.APPROVAL_PENDING: "Needed a person",
    Code.OVER_LIMIT: "Over its limit",
    Code.OVER_CAP: "Over a cap",
    Code.ACTION_PROHIBITED: "Prohibited",
}


class RowsForm(forms.Form):
    code = NameInput(required=False)
    action = NameInput(required=False)
    currency = NameInput(required=False)
    show = forms.ChoiceField(choices={"all": "all"}, required=False)

    def narrow(self, sent: QuerySet[Attempt]) -> QuerySet[Attempt]:
        typed = self.cleaned_data if self.is_valid() else {}
        if typed.get("code"):
            sent = sent.filter(would_block__contains=[typed["code"]], currency=typed["currency"])
        if typed.get("action"):
            sent = sent.filter(revision__action=typed["action"])
        return sent if typed.get("show") else sent.exclude(would_block=[])


@form_page(*STAFF, lock=row_lock(Workflow, "name"))
def report(request: PageRequest, name: str) -> HttpResponse:
    trial, period = Trial.of(request, name), PeriodForm(request.GET)
    workflow = trial.workflow
    if request.method == "POST" and workflow.policy.observes:
        enforcing = workflow.policy.model_copy(update={"mode": Mode.ENFORCE})
        trial.shown.press(
            lambda: revise_policy(name=workflow.name, seen=workflow.version, policy=enforcing, by=request.user)
        )
        messages.success(request, "The policy is now enforced.")
        return redirect("observed", name)
    if not period.is_valid():
        return trial.render("observed", period=period)

    sent = _sent(trial, period)
    rows = RowsForm(request.GET).narrow(sent).select_related("case", "revision").order_by("-dispatched_at", "pk")
    listed = Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))
    groups = (
        sent.annotate(code=Func("would_block", function="unnest", output_field=TextField()))
        .values("code", "currency", action=F("revision__action"))
        .annotate(count=Count("*"), total=Sum("amount"))
        .order_by("-count", "action", "code", "currency")
    )
    return trial.render(
        "observed",
        period=period,
        counts=sent.aggregate(sent=Count("*"), stopped=Count("pk", filter=~Q(would_block=[]))),
        groups=[group | {"reason": _reason(group["code"])} for group in groups[:MAX_GROUPS]],
        page=listed,
        rows=[(attempt, [_reason(code) for code in attempt.would_block]) for attempt in listed],
    )


def _sent(trial: Trial, period: PeriodForm) -> QuerySet[Attempt]:
    """The period's dispatches under observation. They hold no content, so an administrator sees them too."""
    by, days = trial.request.user, period.history(trial.workflow.name, trial.request.user)
    sent = Attempt.objects.filter(
        case__workflow=days.workflow, observed=True, dispatched_at__range=(days.start, days.end)
    )
    return sent.filter(folders_open_to(by, "case__folder")) if trial.reads_history else sent


def _reason(code: str) -> str:
    return REASONS.get(code) or label(code)
