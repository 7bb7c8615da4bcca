from datetime import timedelta
from typing import Any

from django import forms
from django.utils import timezone

from casekeep.dashboard.audits.actions import MAX_SAMPLE_SIZE, Answer
from casekeep.dashboard.audits.questions import CONCERNS, ELEMENTS
from cases.models import Workflow
from core.db import clock
from core.models import Actor

Question = tuple[str, forms.BoundField, forms.BoundField]


class SampleForm(forms.Form):
    workflow = forms.ChoiceField(required=False)
    first_day = forms.DateField(label="Opened from", widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))
    last_day = forms.DateField(label="Opened until", widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))
    size = forms.IntegerField(
        label="How many cases", min_value=1, max_value=MAX_SAMPLE_SIZE, help_text="If there are fewer, all are taken."
    )

    def __init__(self, data: Any, manager: Actor) -> None:
        today = timezone.localdate(clock.now())
        super().__init__(data, initial={"first_day": today - timedelta(days=30), "last_day": today, "size": 10})
        names = filter(manager.entitled_to, Workflow.objects.order_by("pk").values_list("pk", flat=True))
        field: Any = self.fields["workflow"]
        field.choices = [("", "Any workflow"), *((name, name) for name in names)]


class WithdrawalForm(forms.Form):
    sure = forms.BooleanField(
        label="Withdraw every unfinished audit of this sample",
        help_text="They leave the reviewers' inboxes, even if started, and stay listed as withdrawn.",
        error_messages={"required": "Tick this to go on."},
    )


class AuditForm(forms.Form):
    def __init__(self, data: Any) -> None:
        super().__init__(data)
        for key, question in ELEMENTS.items():
            self.fields[f"{key}_text"] = _text_field(question, "Give your answer, or say what the record lacks.")
            self.fields[key] = _yes_no_field("Could you rebuild it?", "Yes, from the record", "No, or only in part")
        for key, question in CONCERNS.items():
            self.fields[key] = _yes_no_field(question, "Yes", "No")
            self.fields[f"{key}_text"] = _text_field("If yes, where? Name it, and do not copy it")

    def elements(self) -> list[Question]:
        return [(key, self[f"{key}_text"], self[key]) for key in ELEMENTS]

    def concerns(self) -> list[Question]:
        return [(key, self[key], self[f"{key}_text"]) for key in CONCERNS]

    def answers(self) -> dict[str, Answer]:
        data = self.cleaned_data
        return {key: Answer(data[key] == "yes", data[f"{key}_text"]) for key in (*ELEMENTS, *CONCERNS)}


def _text_field(label: str, if_blank: str = "") -> forms.CharField:
    return forms.CharField(
        label=label,
        required=bool(if_blank),
        max_length=5000,
        widget=forms.Textarea({"rows": 2}),
        error_messages={"required": if_blank},
    )


def _yes_no_field(label: str, yes: str, no: str) -> forms.ChoiceField:
    return forms.ChoiceField(
        label=label,
        choices=[("yes", yes), ("no", no)],
        widget=forms.RadioSelect,
        error_messages={"required": "Choose an answer."},
    )
