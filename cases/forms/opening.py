"""Opening a case from the dashboard."""

from django import forms
from django.http import QueryDict

from cases.forms.fields import AmountInput, FormWithRows, TextInput, TimeInput, filled, lines_input, with_budget
from cases.forms.task import OutcomeRows
from cases.rules.inputs import NewCase
from core.rules.types import validate
from core.web.forms import NameInput


class OpeningForm(FormWithRows):
    workflow = NameInput(in_urls=True, help_text="Its policy applies to the case.")
    objective = TextInput(help_text="What is asked for, and why.")
    subjects = lines_input("One to a line, such as email:pat@example.com.", label="People whom it is about")
    reference = TextInput(
        rows=1, required=False, help_text="Such as a ticket's number. A workflow has one case for each."
    )
    owner = NameInput(required=False, help_text="Left empty, it is you.")
    target = TextInput(rows=1, required=False, help_text="The address of what it is about, such as shop://orders/1.")
    conversation = TextInput(rows=1, required=False)
    environment = NameInput(required=False, help_text="Left empty, the workflow's own.")
    purposes = lines_input()
    budget = AmountInput()
    currency = forms.CharField(required=False, max_length=3)
    deadline = TimeInput()
    tucked_away = ("owner", "target", "conversation", "environment", "purposes", "budget", "currency", "deadline")

    def __init__(self, data: QueryDict | None) -> None:
        super().__init__(data)
        self.rows = {"outcomes": OutcomeRows(data, prefix="outcomes")}

    def case(self) -> NewCase:
        return validate(NewCase, filled(with_budget(self.cleaned_data) | {"outcomes": self.typed_rows("outcomes")}))
