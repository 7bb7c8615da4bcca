"""Offering cases to a colleague."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.http import QueryDict

from cases.forms.fields import TextInput, TimeInput, option
from cases.queries.schemas import CaseSummary
from core.models import Actor


class OfferForm(forms.Form):
    to = forms.ChoiceField(
        label="Oncoming owner",
        error_messages={
            "required": "Choose who takes over.",
            "invalid_choice": "They can no longer take this. Choose someone else.",
        },
    )
    note = TextInput(required=False, help_text="It joins the brief, which agents read too. Add only what is not there.")
    due_at = TimeInput(label="Answer by", help_text="Unanswered by then, it escalates. Left empty, in an hour.")

    def __init__(self, data: QueryDict | None, colleagues: Iterable[Actor]) -> None:
        super().__init__(data)
        to: Any = self.fields["to"]
        to.choices = [("", "Choose a reviewer"), *((each.name, each.name) for each in colleagues)]
        if len(to.choices) == 1:
            to.help_text = "No other reviewer has access. An administrator can add one."


class ShiftForm(OfferForm):
    case_ids = forms.MultipleChoiceField(
        label="Cases",
        widget=forms.CheckboxSelectMultiple,
        error_messages={
            "required": "Tick at least one case.",
            "invalid_choice": "A case that you ticked is no longer yours to offer. Check the list, and send it again.",
        },
    )
    field_order = ["case_ids"]

    def __init__(self, data: QueryDict | None, colleagues: Iterable[Actor], owned: Iterable[CaseSummary]) -> None:
        super().__init__(data, colleagues)
        ticks: Any = self.fields["case_ids"]
        ticks.choices = [(str(case.id), option(f"Case {case.number}", (case.objective or "")[:160])) for case in owned]
