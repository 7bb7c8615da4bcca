"""The policy editor: a row of fields for each rule, cap and state. It saves a policy, or hands it to simulation."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.admin.utils import quote
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from cases.actions.policy_edits import revise_policy
from cases.admin import policy_drafts
from cases.admin.policy_display import describe
from cases.admin.policy_fields import ExactLinesField
from cases.admin.policy_rows import MAX_ROWS, ActionRow, CapRow, Document, PatternRow, Row, RuleRow, TransitionRow, rows
from cases.models import Workflow
from cases.rules.policy import UNLISTED_ACTION, Policy
from cases.views import policy_sentences
from core.admin.operations import Operation
from core.errors import Invalid
from core.rules.names import normal_form
from core.rules.types import validate
from core.web.forms import NameInput, explained
from core.web.pages import add_errors

RULES_PER_PAGE = 15
CHECK_ROWS = "Nothing was saved. Check the marked rows."
DRAFT_GONE = "The draft that this page started from is no longer kept. Open the editor again from the workflow's page."


class PolicyForm(Operation[Workflow]):
    """It shows one page of actions and one of patterns. Those on other pages keep their rules."""

    template = "admin/cases/policy_form.html"

    mode = forms.ChoiceField(widget=forms.RadioSelect, choices=explained(policy_sentences.MODES))
    environment = NameInput(label="Usual environment", help_text="For cases that name none.")
    sharing = forms.ChoiceField(
        label="Model providers that may see this workflow's content",
        widget=forms.RadioSelect,
        choices=explained({"any": "Every entitled agent.", "listed": "Only agents registered with a provider below."}),
    )
    providers = ExactLinesField(required=False, help_text="One to a line.")

    revised: Policy

    def load_policy(self, stored: Policy, name: str | None = None) -> None:
        """Start from the stored policy, or from the draft of it that the address names."""
        draft = policy_drafts.find(self.request)
        self.draft = draft if draft and name in (None, draft.workflow) else None
        self.draft_is_gone = "draft" in self.request.GET and not self.draft
        policy = self.policy = self.draft.policy if self.draft else stored
        self.warnings = policy.warnings()
        self.initial = {
            "name": self.draft and self.draft.workflow,
            "mode": policy.mode,
            "environment": policy.environment,
            "sharing": "any" if policy.providers is None else "listed",
            "providers": policy.providers,
        }
        self._load_rules(policy)
        self.caps = rows(CapRow, self, "caps", [CapRow.initial_for(cap) for cap in policy.caps])
        transitions = [{"name": state, "later": later} for state, later in sorted(policy.transitions.items())]
        self.transitions = rows(TransitionRow, self, "transitions", transitions)

    def _load_rules(self, policy: Policy) -> None:
        query = self.request.GET
        found = sorted(name for name in policy.actions if normal_form(query.get("find", "")) in normal_form(name))
        self.action_page = Paginator(found, RULES_PER_PAGE).get_page(query.get("page"))
        self.has_many_actions = len(policy.actions) > RULES_PER_PAGE
        actions = [RuleRow.initial_for(policy.actions[name], name=name, was=name) for name in self.action_page]
        self.actions = rows(ActionRow, self, "actions", actions)
        self.pattern_page = Paginator(list(enumerate(policy.patterns, 1)), RULES_PER_PAGE).get_page(
            query.get("patterns")
        )
        patterns = [RuleRow.initial_for(each, name=each.match, position=at) for at, each in self.pattern_page]
        self.patterns = rows(PatternRow, self, "patterns", patterns)
        initial = None if self.is_bound else RuleRow.initial_for(policy.default or UNLISTED_ACTION)
        self.default = RuleRow(self.data if self.is_bound else None, prefix="default", initial=initial)

    def clean(self) -> None:
        if self.draft_is_gone:
            self.add_error(None, DRAFT_GONE)
        if self.cleaned_data.get("sharing") == "any" and self.cleaned_data.get("providers"):
            self.add_error("providers", "This list would have no effect. Choose “Listed” above, or empty it.")
        parts = (self.actions, self.patterns, self.default, self.caps, self.transitions)
        if not all([part.is_valid() for part in parts]) or self._mark_repeated_names():  # noqa: C419
            self.add_error(None, CHECK_ROWS)
        if self.errors:
            return
        try:
            self.revised = validate(Policy, self._document())
            self.revised.check_amounts()
        except Invalid as problem:
            self._place_errors(problem)

    def _mark_repeated_names(self) -> bool:
        actions, states = set(map(normal_form, self._other_actions())), set[str]()
        repeated = []
        for formset, seen, spelling in ((self.actions, actions, normal_form), (self.transitions, states, str)):
            for row in formset.remaining():
                if (name := spelling(row.cleaned_data["name"])) in seen:
                    repeated.append(row)
                seen.add(name)
        for row in repeated:
            row.add_error("name", "This is listed twice, here or on another page. Remove one of the rows.")
        return bool(repeated)

    def _other_actions(self) -> Document:
        shown = {row["was"].data for row in self.actions}
        return {name: rule for name, rule in self.policy.actions.items() if name not in shown}

    def _all_patterns(self) -> list[Any]:
        """In order, a row for each that this page shows, and the others as they are."""
        shown = dict(self.pattern_page)
        typed = [(row.cleaned_data["position"] or MAX_ROWS, row) for row in self.patterns.remaining()]
        others = [(at, each) for at, each in enumerate(self.policy.patterns, 1) if at not in shown]
        return [each for _, each in sorted(typed + others, key=lambda pair: pair[0])]

    def _document(self) -> Document:
        typed = self.cleaned_data
        return dict(self.policy) | {
            "mode": typed["mode"],
            "environment": typed["environment"],
            "providers": typed["providers"] if typed["sharing"] == "listed" else None,
            "actions": self._other_actions()
            | {row.cleaned_data["name"]: row.document() for row in self.actions.remaining()},
            "patterns": [
                each.document() | {"match": each.cleaned_data["name"]} if isinstance(each, PatternRow) else each
                for each in self._all_patterns()
            ],
            "default": self.default.document() if self.default.has_changed() else self._usual_default(),
            "caps": [row.document() for row in self.caps.remaining()],
            "transitions": {
                row.cleaned_data["name"]: row.cleaned_data["later"] for row in self.transitions.remaining()
            },
        }

    def _usual_default(self) -> object:
        """A policy may leave the usual default out or spell it out, and the editor keeps to its choice."""
        return UNLISTED_ACTION if self.policy.default == UNLISTED_ACTION else None

    def _rows_by_path(self) -> Iterator[tuple[str, Row]]:
        for row in self.actions.remaining():
            yield from row.located(f"actions.{row.cleaned_data['name']}")
        for index, each in enumerate(self._all_patterns()):
            if isinstance(each, PatternRow):
                yield from each.located(f"patterns.{index}")
        yield from self.default.located("default")
        yield from ((f"caps.{index}", row) for index, row in enumerate(self.caps.remaining()))
        yield from ((f"transitions.{row.cleaned_data['name']}", row) for row in self.transitions.remaining())

    def _place_errors(self, problem: Invalid) -> None:
        """Put each of the policy's errors in the innermost row that it is about, or else at the top."""
        located = dict(self._rows_by_path())
        self.add_error(None, "Nothing was saved. Check what is marked.")
        for path, texts in problem.errors.items():
            if within := max((each for each in located if f"{path}.".startswith(f"{each}.")), key=len, default=None):
                located[within].refuse(path[len(within) + 1 :], texts)
            else:
                add_errors(self, Invalid({path: texts}), {})

    def save_as(self, name: str, seen: int) -> Workflow:
        if "simulate" in self.data:
            return Workflow(name=name, version=seen)
        return revise_policy(name=name, seen=seen, policy=self.revised, by=self.by)

    def receipt(self, request: HttpRequest, row: Workflow) -> HttpResponse | None:
        if "simulate" in self.data:
            return redirect(policy_drafts.keep(request, row.name, self.revised, seen=row.version))
        return None


class AddWorkflow(PolicyForm):
    slug, label, done = "workflow", "Add a workflow", "The workflow is added."
    field_order = ["name"]

    name = NameInput(in_urls=True, help_text="Agents give this name when they open a case. It cannot be changed later.")

    def prepare(self) -> None:
        self.load_policy(Policy())

    def perform(self) -> Workflow:
        name = self.cleaned_data["name"]
        if Workflow.objects.filter(name=name, version__gt=0).exists():
            raise Invalid({"name": "This workflow already has a policy. Edit that, or choose another name."})
        return self.save_as(name, seen=0)


class EditPolicy(PolicyForm):
    slug, label, done = "policy", "Edit policy", "The policy is saved."
    submit_label = "Save as a new version"
    effect = "Where an action's rule becomes stricter, what was approved under the old rule needs approving again."

    def prepare(self) -> None:
        self.load_policy(self.row.policy, self.row.name)

    def state(self) -> dict[str, object]:
        return {"Version": self.row.version, **describe(self.row.policy)}

    def draft_differences(self) -> tuple[Document, Document]:
        return describe(self.row.policy), describe(self.policy)

    def perform(self) -> Workflow:
        return self.save_as(self.row.name, seen=self.row.version)

    def receipt(self, request: HttpRequest, row: Workflow) -> HttpResponse | None:
        if "simulate" in self.data or row.version != self.row.version:
            return super().receipt(request, row)
        messages.info(request, "Nothing was changed, so there is no new version.")
        return redirect("admin:cases_workflow_change", quote(row.pk))
