"""What a simulation is asked: a period, the amounts in imported tool calls, which rows to list, or one effect."""

import hashlib
from datetime import timedelta
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils import timezone

from casekeep.dashboard.metrics.forms import DayField
from casekeep.dashboard.metrics.periods import midnight
from cases.queries.past_proposals import History, Tool
from cases.rules.simulation import Count, Replayed, TrialEffect
from cases.rules.tool_amounts import ToolAmount
from cases.rules.vocabulary import Origin
from core.db import clock
from core.db.planning import row_by_row
from core.errors import Invalid
from core.models import Actor
from core.rules import jsontext
from core.rules.types import validate
from core.web.forms import NameInput
from core.web.pages import add_errors
from retention.queries.access import Reader

DEFAULT_PERIOD = timedelta(days=30)
# More proposals than this are replayed only once the reader has chosen their period.
MAX_UNASKED = 2000


class PeriodForm(forms.Form):
    def __init__(self, asked: QueryDict) -> None:
        today = timezone.localdate(clock.now())
        defaults = {"from": str(today - DEFAULT_PERIOD + timedelta(days=1)), "to": str(today)}
        super().__init__(defaults | {name: value for name in asked if (value := asked.get(name, "").strip())})
        self.was_chosen = "from" in asked
        origins = {"": "Live and imported", Origin.LIVE.value: "Live work", Origin.TRANSCRIPT.value: "Imported history"}
        self.fields = {
            "from": DayField(),
            "to": DayField(),
            "origin": forms.ChoiceField(label="Showing", choices=origins, required=False),
        }

    def clean(self) -> None:
        if not self.errors and self.cleaned_data["to"] < self.cleaned_data["from"]:
            self.add_error("to", "This is before the first day. Choose a later one.")

    def needs_choosing(self, workflow: str, by: Actor) -> bool:
        """Whether replaying it would keep someone waiting who has only opened the page."""
        if self.was_chosen or not self.is_valid():
            return False
        with row_by_row():
            return self.history(workflow, by).has_more_than(MAX_UNASKED)

    def history(self, workflow: str, by: Actor) -> History:
        typed = self.cleaned_data
        start, end = midnight(typed["from"]), midnight(typed["to"] + timedelta(days=1))
        return History(
            Reader(by, clock.now()), workflow, start, end, Origin(typed["origin"]) if typed["origin"] else None
        )


class ToolAmountForm(forms.Form):
    argument = NameInput(label="Amount argument", required=False)
    unit = forms.ChoiceField(choices={"major": "Whole units", "minor": "Cents, or the like"}, required=False)
    currency = forms.CharField(required=False, max_length=3)

    amount: ToolAmount | None = None

    def __init__(self, asked: QueryDict, tool: Tool) -> None:
        # Short, and the same whichever other tools the period holds.
        super().__init__(asked, prefix=hashlib.sha256(tool.name.encode()).hexdigest()[:8])
        self.tool = tool
        for name, field in self.fields.items():
            field.widget.attrs["aria-label"] = f"{self[name].label} of {tool.name}"
        self.fields["argument"].widget.attrs["list"] = f"{self.prefix}-arguments"

    def clean(self) -> None:
        if not self.errors and self.cleaned_data["argument"]:
            typed = self.cleaned_data
            if not typed["currency"]:
                self.add_error("currency", "Give the amount's currency, such as USD.")
                return
            try:
                self.amount = validate(ToolAmount, {name: value for name, value in typed.items() if value})
            except Invalid as problem:
                add_errors(self, problem, {})


class RowsForm(forms.Form):
    """The count whose rows are listed."""

    show = forms.ChoiceField(choices={count.value: count.value for count in Count}, required=False)
    action = NameInput(required=False)
    up_to = forms.DecimalField(required=False)
    currency = forms.CharField(required=False, max_length=3)
    page = forms.IntegerField(required=False, min_value=1)

    @property
    def count(self) -> Count:
        return Count(self.cleaned_data.get("show") or Count.PROPOSALS)

    def selects(self, row: Replayed) -> bool:
        typed, effect = self.cleaned_data, row.past.effect
        up_to = typed.get("up_to")
        return (
            self.count in row.counts
            and typed.get("action") in (None, "", effect.action)
            and typed.get("currency") in (None, "", effect.currency)
            and (up_to is None or (effect.amount is not None and effect.amount <= up_to))
        )


class EffectForm(forms.Form):
    action = NameInput()
    amount = forms.CharField(required=False)
    currency = forms.CharField(required=False, max_length=3)
    subject = forms.CharField(required=False, help_text="What it acts on, such as an order.")
    destination = NameInput(required=False)
    agent = NameInput(required=False)
    arguments = forms.CharField(
        required=False, widget=forms.Textarea({"rows": 3}), help_text='As JSON, such as {"country": "NO"}.'
    )

    def effect(self) -> TrialEffect:
        given: dict[str, Any] = {name: value for name, value in self.cleaned_data.items() if value}
        if "arguments" in given:
            try:
                given["arguments"] = jsontext.parse(given["arguments"].encode())
            except Invalid as problem:
                raise Invalid({"arguments": problem.errors["body"]}) from None
        return validate(TrialEffect, given)
