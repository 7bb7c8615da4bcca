"""The forms on an attempt's page."""

from django import forms
from django.http import QueryDict

from cases.forms.fields import AmountInput, TextInput, TimeInput, option
from cases.queries.schemas import AttemptView
from cases.rules import money
from cases.rules.vocabulary import UNSETTLED, AttemptStatus

HAPPENED = "happened"
ABSENT = "absent"
UNSURE = "unsure"
ABANDON = "abandon"


class ReconcileForm(forms.Form):
    finding = forms.ChoiceField(
        label="What did you find in the destination?",
        widget=forms.RadioSelect,
        error_messages={"required": "Choose what you found."},
    )
    amount = AmountInput(label="Amount that really moved")
    currency = forms.CharField(required=False, max_length=3)
    evidence = TextInput(help_text="Where you looked and what you saw, such as a transaction's identifier.")
    looked_at = TimeInput(label="When you looked", help_text="Leave it empty if that was just now.")

    def __init__(self, data: QueryDict | None, attempt: AttemptView, found: money.Sum | None) -> None:
        """`found` is the amount that the evidence so far points to."""
        super().__init__(data)
        self.found = found
        if found:
            self.fields["amount"].help_text = _amount_help(attempt, found)
            self.fields["currency"].help_text = f"Leave it empty for {found.currency}."
        else:
            del self.fields["amount"], self.fields["currency"]
        status = attempt.status
        disputes = "This contradicts earlier evidence, so it opens a dispute."
        promised = status in (AttemptStatus.ACKNOWLEDGED, AttemptStatus.SUCCEEDED)
        unchanged = "Your check is kept, and nothing else changes."
        absent = "It counts as failed, and may be sent again."
        if status in (AttemptStatus.FAILED, AttemptStatus.ABANDONED):
            absent = unchanged
        options = {
            HAPPENED: option("It happened", disputes if status == AttemptStatus.FAILED else "The outcome is done."),
            ABSENT: option("It did not happen", disputes if promised else absent),
            UNSURE: option("I checked, and still cannot tell", unchanged),
        }
        if status in UNSETTLED or data:
            options[ABANDON] = option(
                "Abandon it",
                "Stop looking. It may have happened, so it stays spent and this outcome is never sent again.",
            )
        finding = self.fields["finding"]
        assert isinstance(finding, forms.ChoiceField)
        finding.choices = list(options.items())

    def clean_currency(self) -> str:
        try:
            return self.cleaned_data["currency"] and money.check_currency(self.cleaned_data["currency"])
        except ValueError as problem:
            raise forms.ValidationError(str(problem), code="invalid") from None

    @property
    def stated(self) -> money.Sum | None:
        """The amount that was given, if the finding is that it happened."""
        data = self.cleaned_data
        if not self.found or data["finding"] != HAPPENED or data["amount"] is None:
            return None
        currency = data["currency"] or self.found.currency
        return money.Sum(money.exact(data["amount"], currency), currency)


def _amount_help(attempt: AttemptView, found: money.Sum) -> str:
    approved = f"{attempt.approved_amount} {attempt.approved_currency}" if attempt.approved_amount else "no amount"
    default = f"{money.format_amount(*found)} {found.currency}"
    verb = "recorded" if attempt.manual else "proposed" if attempt.would_block else "approved"
    origin = f"as {verb}" if default == approved else f"which was seen; {approved} was {verb}"
    return f"If it happened, budgets count this. Leave it empty for {default}, {origin}."


class ObservationForm(forms.Form):
    text = TextInput(label="What came of it", help_text="Such as “The customer confirmed that the money arrived.”")
