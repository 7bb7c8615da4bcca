"""What a person says about an attempt."""

from django import forms
from django.http import QueryDict

from cases.forms.fields import TextInput, TimeInput, option
from cases.queries.shapes import AttemptView
from cases.rules.vocabulary import UNSETTLED, AttemptStatus

HAPPENED, ABSENT, UNSURE, ABANDON = "happened", "absent", "unsure", "abandon"


class ReconcileForm(forms.Form):
    seen = forms.CharField(widget=forms.HiddenInput)
    finding = forms.ChoiceField(
        label="What did you find in the destination?",
        widget=forms.RadioSelect,
        error_messages={"required": "Choose what you found."},
    )
    evidence = TextInput(help_text="Where you looked and what you saw, such as a transaction's identifier.")
    looked_at = TimeInput(label="When you looked", help_text="Leave it empty if that was just now.")

    def __init__(self, data: QueryDict | None, attempt: AttemptView) -> None:
        super().__init__(data, initial={"seen": attempt.status})
        status = attempt.status
        disputes = "This contradicts earlier evidence, so it opens a dispute."
        promised = status in (AttemptStatus.ACKNOWLEDGED, AttemptStatus.SUCCEEDED)
        options = {
            HAPPENED: option("It happened", disputes if status == AttemptStatus.FAILED else "The outcome is done."),
            ABSENT: option(
                "It did not happen", disputes if promised else "It counts as failed, and may be sent again."
            ),
            UNSURE: option("I checked, and still cannot tell", "Your check is kept, and nothing else changes."),
        }
        if status in UNSETTLED or data:
            options[ABANDON] = option(
                "Abandon it",
                "Stop looking. It may have happened, so it stays spent and this outcome is never sent again.",
            )
        finding = self.fields["finding"]
        assert isinstance(finding, forms.ChoiceField)
        finding.choices = list(options.items())


class ObservationForm(forms.Form):
    text = TextInput(label="What came of it", help_text="Such as “The customer confirmed that the money arrived.”")
