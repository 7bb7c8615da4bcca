from typing import Any

from django import forms

from core.web.forms import LinesField
from retention.rules.processing import MAX_TEXT, LegalBasis

# The name of each declared field, on the forms, the page and the spreadsheet.
LABELS = {
    "description": "Description",
    "legal_basis": "Legal basis",
    "basis_detail": "Details of the basis",
    "people": "Categories of people",
    "data": "Categories of personal data",
    "recipients": "Other recipients",
    "transfers": "Transfers to third countries",
    "name": "Controller",
    "contact": "Contact details",
    "joint_controllers": "Joint controllers",
    "representative": "Representative",
    "officer": "Data protection officer",
    "security": "Your own security measures",
}


def _text(help_text: str = "") -> forms.CharField:
    return forms.CharField(
        required=False, max_length=MAX_TEXT, help_text=help_text, widget=forms.Textarea(attrs={"rows": 2})
    )


class DeclarationForm(forms.Form):
    """It can be saved half filled in. The record shows what is missing."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, field in self.fields.items():
            field.label = LABELS[name]

    def state(self) -> dict[str, object]:
        return {LABELS[name]: self.initial[name] for name in self.fields}


class PurposeForm(DeclarationForm):
    description = _text("Why the data is processed, in words that a customer can read.")
    legal_basis = forms.TypedChoiceField(
        required=False,
        empty_value=None,
        choices=[("", "Not decided"), *((each.value, each.words) for each in LegalBasis)],
    )
    basis_detail = _text(
        "The law or the interests that you rely on, and the Art. 9 condition for any special category."
    )
    people = _text("Such as customers, and the recipients of their gifts.")
    # Django takes fields off the class, so this hides nothing of the form's own.
    data = _text("Such as contact details, orders and payments.")  # type: ignore[assignment]
    recipients = LinesField(
        required=False,
        widget=forms.Textarea(attrs={"rows": 3}),
        help_text="One to a line. Casekeep adds model providers, destinations and holders itself.",
    )
    transfers = _text("Each country or international organisation, with its safeguard. If there are none, say so.")


class ControllerForm(DeclarationForm):
    name = forms.CharField(required=False, max_length=MAX_TEXT, help_text="The company's legal name.")
    contact = _text("Its postal and email addresses.")
    joint_controllers = _text("Names and contact details, if there are any.")
    representative = _text("For a controller outside the EU.")
    officer = _text("Name and contact details, if you have one.")
    security = _text("Such as disk encryption, backups and training. Casekeep does not encrypt content itself.")
