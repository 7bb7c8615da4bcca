"""The forms that open a privacy request and record its steps."""

from django import forms

from core.rules.types import validate
from core.web.forms import LinesField, explained
from retention.rules.inputs import NewRequest, Person
from retention.rules.vocabulary import Regime, RequestKind

KINDS = {
    RequestKind.ACCESS: "They want a copy of what is kept about them.",
    RequestKind.ERASURE: "They want it destroyed.",
    RequestKind.RECTIFICATION: "They say that some of it is wrong.",
    RequestKind.RESTRICTION: "They want it kept, but not used.",
    RequestKind.OBJECTION: "They object to its use.",
    RequestKind.PORTABILITY: "They want what they gave, in a form that another service can read.",
}


class PersonForm(forms.Form):
    subject = forms.CharField(
        help_text="An email address or a phone number, in any spelling. Or another identifier, exactly as your agents "
        "write it, such as crm:003Qx0aBcDe."
    )
    subjects = LinesField(
        label="Their other identifiers",
        required=False,
        widget=forms.Textarea(attrs={"rows": 3}),
        help_text="One to a line: another address, a phone number, an account number.",
    )

    def identifiers(self) -> list[str]:
        person = validate(Person, self.cleaned_data)
        return [person.subject, *person.subjects]


class RequestForm(PersonForm):
    kind = forms.ChoiceField(choices=explained(KINDS), widget=forms.RadioSelect)
    reference = forms.CharField(required=False, help_text="Your own, such as a ticket's number.")
    regime = forms.ChoiceField(
        label="Clock",
        choices=[
            (Regime.GDPR, "GDPR: one month"),
            (Regime.CCPA, "CCPA: 45 days, or 15 business days for a restriction or an objection"),
        ],
    )
    received_at = forms.DateTimeField(
        label="Received",
        required=False,
        widget=forms.DateTimeInput(attrs={"type": "datetime-local"}),
        help_text="The clock runs from then. If it is empty, the clock starts now.",
    )
    note = forms.CharField(label="What they asked for", required=False, widget=forms.Textarea(attrs={"rows": 3}))
    purposes = LinesField(
        label="Purposes objected to",
        required=False,
        widget=forms.Textarea(attrs={"rows": 2}),
        help_text="Only for an objection. One to a line, such as marketing. With none, it is to every use.",
    )

    field_order = ("kind",)

    def clean(self) -> None:
        given = self.cleaned_data
        if given.get("purposes") and given.get("kind") not in (None, RequestKind.OBJECTION):
            self.add_error("purposes", "Only an objection has purposes. Remove them, or change the kind.")

    def asked(self) -> NewRequest:
        return validate(NewRequest, {name: value for name, value in self.cleaned_data.items() if value})


class IdentityForm(forms.Form):
    method = forms.CharField(
        label="How you checked",
        max_length=20_000,
        widget=forms.Textarea(attrs={"rows": 3}),
        help_text="Say what you did. Leave out the numbers of any documents.",
    )


class PurposesForm(forms.Form):
    purposes = LinesField(required=False, widget=forms.Textarea(attrs={"rows": 3}), help_text="One to a line.")
