"""A workflow's policy as a form: a row of fields for each action, and one for each state."""

from typing import Any

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS

from cases.actions.policy_edits import revise_policy
from cases.admin.policy_words import describe, described_at
from cases.models import Workflow
from cases.rules.policy import UNLISTED_ACTION, ActionRule, Policy
from cases.rules.vocabulary import Kind
from core.admin.operations import Operation
from core.errors import Invalid
from core.forms import LinesField, NameInput, PeriodField, explained
from core.pages import add_errors
from core.rules.types import validate

MOST_ROWS = 500


class ActionRow(forms.Form):
    """Each field but the name and the limit's two is named after the field of `ActionRule` that it sets."""

    tucked_away = ("approval_ttl", "repeat_window", "retries", "group", "fresh_read", "prohibited")

    name = NameInput(label="Action")
    kind = forms.ChoiceField(choices={kind.value: kind.capitalize() for kind in Kind}, initial=UNLISTED_ACTION.kind)
    approvals = forms.TypedChoiceField(
        choices={0: "None", 1: "One person", 2: "Two people"}, coerce=int, initial=UNLISTED_ACTION.approvals
    )
    amount = forms.DecimalField(label="Limit for one effect", required=False, min_value=0, max_digits=19)
    currency = forms.CharField(required=False, max_length=3)
    approval_ttl = PeriodField(label="An approval lasts", initial=UNLISTED_ACTION.approval_ttl)
    repeat_window = PeriodField(label="Repeats are blocked for", initial=UNLISTED_ACTION.repeat_window)
    retries = forms.IntegerField(label="Retries after a failure", min_value=0, initial=UNLISTED_ACTION.retries)
    group = NameInput(label="Specialist group", required=False, help_text="One approver must belong to it.")
    fresh_read = PeriodField(
        label="Fresh read within",
        unit="seconds",
        required=False,
        help_text="The target's version must have been confirmed this recently at dispatch.",
    )
    prohibited = forms.BooleanField(required=False, help_text="Never allowed, even with approval.")

    rule: ActionRule

    @staticmethod
    def initial_for(name: str, rule: ActionRule) -> dict[str, Any]:
        return {"name": name, **dict(rule), **dict(rule.limit or {})}

    def unusual(self) -> bool:
        """Whether something tucked away is not at its default, and so should be on show."""
        return any(
            self.initial.get(name) != getattr(UNLISTED_ACTION, name) for name in self.tucked_away if self.initial
        )

    def clean(self) -> None:
        typed = self.cleaned_data
        if self.errors:
            return
        if (typed["amount"] is None) != (not typed["currency"]):
            missing = "currency" if typed["amount"] is not None else "amount"
            self.add_error(missing, "A limit needs both an amount and a currency.")
            return
        given = {name: typed[name] for name in ActionRule.model_fields if name in typed}
        limit = {"amount": typed["amount"], "currency": typed["currency"]} if typed["currency"] else None
        try:
            self.rule = validate(ActionRule, given | {"group": typed["group"] or None, "limit": limit})
            if self.rule.limit:
                self.rule.limit.exact("limit")
        except Invalid as problem:
            add_errors(
                self, problem, {"limit.amount": "amount", "limit.currency": "currency", "body": NON_FIELD_ERRORS}
            )


class TransitionRow(forms.Form):
    name = NameInput(label="From the state")
    later = LinesField(label="To any of these, one to a line", required=False)


class NamedRows(forms.BaseFormSet):  # type: ignore[type-arg]
    def kept(self) -> list[Any]:
        return [form for form in self if form.cleaned_data.get("name") and not form.cleaned_data.get("DELETE")]

    def clean(self) -> None:
        seen = set()
        for form in self.kept():
            name = form.cleaned_data["name"]
            if name in seen:
                form.add_error("name", "This is listed twice. Remove one of the rows.")
            seen.add(name)


def _rows(row: type[forms.Form], form: forms.Form, prefix: str, initial: list[dict[str, Any]]) -> Any:
    rows = forms.formset_factory(row, NamedRows, can_delete=True, max_num=MOST_ROWS, validate_max=True)
    return rows(form.data if form.is_bound else None, prefix=prefix, initial=initial)


class PolicyForm(Operation[Workflow]):
    template = "admin/cases/policy_form.html"

    environment = NameInput(label="Usual environment", help_text="For cases that name none.")
    sharing = forms.ChoiceField(
        label="Model providers that may see this workflow's content",
        widget=forms.RadioSelect,
        choices=explained({"any": "Every entitled agent.", "listed": "Only agents registered with a provider below."}),
    )
    providers = LinesField(required=False, help_text="One to a line.")

    def start_from(self, policy: Policy) -> None:
        self.policy = policy
        self.initial = {
            **self.initial,
            "environment": policy.environment,
            "sharing": "any" if policy.providers is None else "listed",
            "providers": policy.providers,
        }
        actions = [ActionRow.initial_for(*pair) for pair in sorted(policy.actions.items())]
        transitions = [{"name": state, "later": later} for state, later in sorted(policy.transitions.items())]
        self.actions = _rows(ActionRow, self, "actions", actions)
        self.transitions = _rows(TransitionRow, self, "transitions", transitions)

    def clean(self) -> None:
        if self.cleaned_data.get("sharing") == "any" and self.cleaned_data.get("providers"):
            self.add_error("providers", "This list would have no effect. Choose “Listed” above, or empty it.")
        if not all([self.actions.is_valid(), self.transitions.is_valid()]):
            self.add_error(None, "Nothing was saved. Check the marked rows.")

    def save_as(self, name: str, seen: int) -> Workflow:
        typed = self.cleaned_data
        document = dict(self.policy) | {
            "environment": typed["environment"],
            "providers": typed["providers"] if typed["sharing"] == "listed" else None,
            "actions": {row.cleaned_data["name"]: self._rule_of(row) for row in self.actions.kept()},
            "transitions": {row.cleaned_data["name"]: row.cleaned_data["later"] for row in self.transitions.kept()},
        }
        return revise_policy(name=name, seen=seen, policy=validate(Policy, document), by=self.by)

    def _rule_of(self, row: ActionRow) -> ActionRule:
        """Whatever the row has no field for keeps its value."""
        shown = {name: getattr(row.rule, name) for name in row.rule.model_fields_set}
        return self.policy.rule_for(row.cleaned_data["name"]).model_copy(update=shown)


class AddWorkflow(PolicyForm):
    slug, label, done = "workflow", "Add a workflow", "The workflow is added."
    field_order = ["name"]

    name = NameInput(in_urls=True, help_text="Agents give this name when they open a case. It cannot be changed later.")

    def prepare(self) -> None:
        self.start_from(Policy())

    def perform(self) -> Workflow:
        name = self.cleaned_data["name"]
        if Workflow.objects.filter(name=name, version__gt=0).exists():
            raise Invalid({"name": "This workflow already has a policy. Edit that, or choose another name."})
        return self.save_as(name, seen=0)


class EditPolicy(PolicyForm):
    slug, label, done = "policy", "Edit policy", "The policy is saved."
    submit_label = "Save as a new version"
    effect = "Where an action's rule becomes stricter, what was approved under the old rule needs approving again."

    revision = forms.IntegerField(widget=forms.HiddenInput, min_value=0, max_value=2**31 - 1)

    def prepare(self) -> None:
        self.initial["revision"] = self.row.version
        self.start_from(self.row.policy)

    def revision_shown(self) -> int:
        return self.row.version

    def missed(self) -> dict[str, Any] | None:
        """What someone else changed while this form was open."""
        seen = self.cleaned_data.get("revision") if self.is_bound else None
        if seen is None or seen == self.row.version:
            return None
        return {"before": described_at(self.row, seen), "after": describe(self.policy)}

    def perform(self) -> Workflow:
        return self.save_as(self.row.name, seen=self.cleaned_data["revision"])
