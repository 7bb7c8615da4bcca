"""The short forms with which a person does a worker's job."""

from django import forms
from django.http import QueryDict

from cases.forms.fields import TextInput, TimeInput, offer, option
from cases.queries.schemas import RecoveryRecord
from cases.rules.vocabulary import OutcomeStatus, Result
from core.web.forms import LinesField


class ReportForm(forms.Form):
    result = forms.ChoiceField(
        label="What came back?",
        widget=forms.RadioSelect,
        error_messages={"required": "Choose what came back."},
        choices=[
            (Result.ACCEPTED.value, option("Accepted", "The destination took it. It may still need verifying.")),
            (Result.REJECTED.value, option("Rejected", "The destination said no, and did nothing.")),
            (Result.NO_RESPONSE.value, option("No clear answer", "It may have happened, and must be reconciled.")),
            (Result.NOT_SENT.value, option("I did not send it", "It may be sent again.")),
        ],
    )
    details = TextInput(required=False, label="Receipt or error")


class CompletionForm(forms.Form):
    result = TextInput(help_text="What you did or found.")


class WaitTimeForm(forms.Form):
    until = TimeInput(required=True, help_text="If the wait has not ended by then, the case escalates.")


class WaitForm(WaitTimeForm):
    field_order = ["description"]
    description = TextInput(rows=2, label="Waiting for", help_text="Such as the provider's next update.")
    outcome = forms.ChoiceField(label="What must wait", required=False)

    def __init__(self, data: QueryDict | None, record: RecoveryRecord) -> None:
        super().__init__(data)
        keys = [each.key for each in record.outcomes if each.status == OutcomeStatus.OPEN]
        offer(self, "outcome", [("", "The whole case"), *((key, f"Only “{key}”") for key in keys)])


class WaitEndForm(forms.Form):
    note = TextInput(required=False, label="What happened", help_text="The next worker reads this.")


class SubjectsForm(forms.Form):
    subjects = LinesField(
        label="People whom it is about",
        help_text="One to a line, such as email:pat@example.com or customer:1042.",
        widget=forms.Textarea({"rows": 3}),
        max_length=2000,
    )


class ClosingForm(forms.Form):
    disposition = TextInput(help_text="How it ended, for whoever reads it later.")
    keep_effects = forms.BooleanField(
        label="Leave these in place", error_messages={"required": "Undo them first, or tick this to leave them."}
    )
    field_order = ["keep_effects"]

    def __init__(self, data: QueryDict | None, not_undone: list[str]) -> None:
        super().__init__(data)
        self.not_undone = not_undone
        if not not_undone:
            del self.fields["keep_effects"]

    def clean_keep_effects(self) -> list[str]:
        return self.not_undone
