"""The rows of the policy editor. Each gives its part of the policy's document, which is then validated whole."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar

from django import forms

from cases.admin.policy_fields import AmountField, ExactLinesField, ExactPeriodField, PercentField
from cases.rules import simple_conditions
from cases.rules.policy import UNLISTED_ACTION, ActionRule, Cap, Money, Tier
from cases.rules.simple_conditions import COMPARISONS, FIELDS, SimpleCondition
from cases.rules.vocabulary import Kind
from cases.views.policy_sentences import CAP_SCOPES, rule_sentences
from core.errors import Invalid
from core.web.forms import NameInput
from core.web.pages import add_errors

MAX_ROWS = 500
APPROVALS = {0: "Automatic", 1: "One person", 2: "Two people"}
KEPT = "kept"

Document = dict[str, Any]


class Row(forms.Form):
    """A field is named after the key that it sets, unless `places` says otherwise."""

    places: ClassVar[dict[str, str]] = {}
    # The key that the row's `amount` and `currency` set, and what people call it.
    money: ClassVar[tuple[str, str] | None] = None

    def clean(self) -> None:
        typed = self.cleaned_data
        if (
            self.money
            and {"amount", "currency"} <= typed.keys()
            and (typed["amount"] is None) == bool(typed["currency"])
        ):
            missing = "amount" if typed["currency"] else "currency"
            self.add_error(missing, f"{self.money[1]} needs both an amount and a currency.")

    def keys_of(self, model: type[ActionRule | Tier | Cap]) -> Document:
        """What was typed for each of the model's keys."""
        typed = self.cleaned_data
        document = {key: None if typed[key] == "" else typed[key] for key in model.model_fields if key in typed}
        if self.money:
            given = {"amount": typed["amount"], "currency": typed["currency"]}
            document[self.money[0]] = given if typed["currency"] else None
        return document

    def refuse(self, path: str, texts: list[str]) -> None:
        """Show an error from the policy's validation, whose `path` starts inside this row."""
        key, _, rest = path.partition(".")
        name = (rest or "amount") if self.money and key == self.money[0] else self.places.get(key, key)
        self.add_error(name if name in self.fields else None, forms.ValidationError(texts))


class Rows(forms.BaseFormSet):  # type: ignore[type-arg]
    def remaining(self) -> list[Any]:
        """The rows that are filled in and not removed."""
        filled = (form for index, form in enumerate(self) if index < self.initial_form_count() or form.has_changed())
        return [form for form in filled if not form.cleaned_data.get("DELETE")]

    def in_order(self) -> list[Any]:
        return sorted(self.remaining(), key=lambda form: form.cleaned_data["position"] or MAX_ROWS)


def rows(row: type[Row], form: forms.Form, prefix: str, initial: Sequence[Document]) -> Any:
    """A formset inside `form`. Once sent, it holds only what was sent: the stored rows may have changed since."""
    formset = forms.formset_factory(row, Rows, can_delete=True, max_num=MAX_ROWS + 1, absolute_max=MAX_ROWS + 1)
    return formset(form.data, prefix=prefix) if form.is_bound else formset(prefix=prefix, initial=list(initial))


def _money(money: Money | None) -> Document:
    return dict(money) if money else {"amount": None}


def _position() -> forms.Field:
    return forms.IntegerField(label="Order", required=False, min_value=1, max_value=MAX_ROWS)


def _currency() -> forms.Field:
    return forms.CharField(required=False, max_length=3)


class TierRow(Row):
    places, money = {"when": "field"}, ("up_to", "A tier's ceiling")

    position = _position()
    approvals = forms.TypedChoiceField(label="Approval", choices=[("", "Choose…"), *APPROVALS.items()], coerce=int)
    amount = AmountField(label="Up to")
    currency = _currency()
    group = NameInput(label="Specialist group", required=False)
    field = forms.ChoiceField(label="Only when", required=False, choices={"": "(no condition)", **FIELDS})
    argument = forms.CharField(label="Named", required=False, widget=forms.TextInput({"placeholder": "Its name"}))
    comparison = forms.ChoiceField(
        choices={name: words for name, (words, _) in COMPARISONS.items()}, initial="is", required=False
    )
    value = forms.CharField(
        required=False, widget=forms.TextInput({"placeholder": " "}), help_text="Put commas between several."
    )
    # As JSON, since a browser changes the line breaks in what it sends.
    written = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.written_condition:
            choices = {KEPT: "this condition holds", "": "(no condition)", **FIELDS}
            self.fields["field"] = forms.ChoiceField(label="Only when", required=False, choices=choices)

    @staticmethod
    def initial_for(position: int, tier: Tier) -> Document:
        initial = {"position": position, "approvals": tier.approvals, "group": tier.group, **_money(tier.up_to)}
        if tier.when and (simple := simple_conditions.parse(tier.when)):
            return initial | vars(simple)
        return initial | {"field": KEPT, "written": json.dumps(tier.when)} if tier.when else initial

    @cached_property
    def written_condition(self) -> str:
        """CEL that is more than one comparison. It is shown, and kept as it is."""
        sent = self.data.get(self.add_prefix("written")) if self.is_bound else self.initial.get("written")
        try:
            return str(json.loads(sent or '""'))
        except (ValueError, RecursionError):
            return ""

    def clean(self) -> None:
        super().clean()
        typed = self.cleaned_data
        if not {"field", "argument", "comparison", "value"} <= typed.keys():
            return
        if typed["field"] in FIELDS:
            condition = SimpleCondition(typed["field"], typed["argument"], typed["comparison"] or "is", typed["value"])
            try:
                typed["when"] = condition.cel()
            except Invalid as problem:
                add_errors(self, problem, {})
        elif typed["argument"] or typed["value"]:
            self.add_error("field", "Choose what to compare, or empty the rest of the condition.")
        elif typed["field"] == KEPT:
            typed["when"] = self.written_condition


class RuleRow(Row):
    """A rule, with its tiers as rows of its own."""

    money = ("limit", "A limit")
    main_fields: tuple[str, ...] = ("kind", "approvals", "group", "amount", "currency")
    review_fields: tuple[str, ...] = ("sample", "needs_rationale", "prohibited")
    further_fields = ("approval_ttl", "repeat_window", "retries", "fresh_read", "undo", "editable")

    kind = forms.ChoiceField(choices={kind.value: kind.capitalize() for kind in Kind}, initial=UNLISTED_ACTION.kind)
    approvals = forms.TypedChoiceField(
        label="Approval", choices=APPROVALS, coerce=int, initial=UNLISTED_ACTION.approvals
    )
    group = NameInput(label="Specialist group", required=False, help_text="One approver must belong to it.")
    amount = AmountField(label="Limit for one effect", help_text="Nobody can approve more.")
    currency = _currency()
    sample = PercentField(label="Spot checks, in %", help_text="Of automatic effects, checked afterwards.")
    needs_rationale = forms.BooleanField(label="The agent must say why", required=False)
    prohibited = forms.BooleanField(required=False, help_text="Never allowed, even with approval.")
    approval_ttl = ExactPeriodField(label="An approval lasts", initial=UNLISTED_ACTION.approval_ttl)
    repeat_window = ExactPeriodField(label="Repeats are blocked for", initial=UNLISTED_ACTION.repeat_window)
    retries = forms.IntegerField(label="Retries after a failure", min_value=0, initial=UNLISTED_ACTION.retries)
    fresh_read = ExactPeriodField(
        label="Fresh read within",
        unit="seconds",
        required=False,
        help_text="The target's version must have been confirmed this recently when it is sent.",
    )
    undo = NameInput(label="Undone by", required=False, help_text="The action that reverses it.")
    editable = ExactLinesField(
        label="Arguments a reviewer may edit",
        required=False,
        widget=forms.Textarea({"rows": 2}),
        help_text="One name to a line. Changing any other needs a second reviewer.",
    )

    @staticmethod
    def initial_for(rule: ActionRule, **more: object) -> Document:
        return {**dict(rule), **_money(rule.limit), "summary": " ".join(rule_sentences(rule)), **more}

    @cached_property
    def tiers(self) -> Any:
        stored = [TierRow.initial_for(*pair) for pair in enumerate(self.initial.get("tiers", ()), 1)]
        return rows(TierRow, self, self.add_prefix("tiers"), stored)

    def field_lines(self) -> list[list[forms.BoundField]]:
        return [[self[name] for name in names] for names in (self.main_fields, self.review_fields)]

    def has_changed(self) -> bool:
        return super().has_changed() or (self.tiers.is_bound and self.tiers.has_changed())

    def has_tiers(self) -> bool:
        return bool(self.tiers.initial_form_count() or (self.is_bound and self.tiers.has_changed()))

    def unusual(self) -> bool:
        """Whether a collapsed field has an error or differs from its default, so that it should start expanded."""
        if self.is_bound:
            return not {*self.errors, *self.changed_data}.isdisjoint(self.further_fields)
        return bool(self.initial) and any(
            self.initial[name] != getattr(UNLISTED_ACTION, name) for name in self.further_fields
        )

    def clean(self) -> None:
        super().clean()
        if not self.tiers.is_valid():
            self.add_error(None, "Check the marked tiers.")

    def document(self) -> Document:
        return self.keys_of(ActionRule) | {"tiers": [tier.keys_of(Tier) for tier in self.tiers.in_order()]}

    def located(self, path: str) -> Iterator[tuple[str, Row]]:
        """This row and its tiers, each with its path in the policy's document."""
        yield path, self
        yield from ((f"{path}.tiers.{index}", tier) for index, tier in enumerate(self.tiers.in_order()))


class ActionRow(RuleRow):
    main_fields = ("name", *RuleRow.main_fields)

    name = NameInput(label="Action")
    # The stored action that this row replaces.
    was = forms.CharField(required=False, widget=forms.HiddenInput)


class PatternRow(RuleRow):
    places = {"match": "name"}
    main_fields = ("name", *RuleRow.main_fields)
    review_fields = (*RuleRow.review_fields, "position")

    position = _position()
    name = NameInput(label="Names like", help_text="* stands for any text, as in refund_*.")


class CapRow(Row):
    money = ("amount", "A cap on money")

    amount = AmountField(label="At most this amount")
    currency = _currency()
    count = forms.IntegerField(label="At most this many", required=False, min_value=0)
    per = forms.ChoiceField(label="Counted", choices={"": "Choose…", **CAP_SCOPES})
    window = ExactPeriodField(label="Within", unit="days")
    then = forms.ChoiceField(
        label="Beyond that", choices={"approve": "Ask a person", "block": "Send nothing more"}, initial="approve"
    )
    actions = ExactLinesField(
        label="Actions that count", required=False, help_text="One to a line, such as refund_*. With none, every write."
    )

    @staticmethod
    def initial_for(cap: Cap) -> Document:
        return {**dict(cap), **_money(cap.amount)}

    def document(self) -> Document:
        return {key: value for key, value in self.keys_of(Cap).items() if value not in (None, [])}


class TransitionRow(Row):
    name = NameInput(label="From the state")
    later = ExactLinesField(label="To any of these, one to a line", required=False)
