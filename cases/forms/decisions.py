"""Deciding a proposal or a conflict. Nothing is preselected."""

from typing import Any

from django import forms
from django.http import QueryDict

from cases.forms.fields import AmountInput, TextInput, TimeInput, option
from cases.queries.shapes import ConflictView, ProposalView

APPROVE, LESS, CHANGES, REFUSE = "approve", "less", "changes", "refuse"
NEITHER = "neither"

_OPTIONS = {
    APPROVE: ("Approve", "Exactly these fields. Any edit needs a new approval."),
    LESS: ("Approve less", "The same, for a smaller amount."),
    CHANGES: ("Ask for changes", "Ends its approvals and sends it back. The worker may propose again."),
    REFUSE: ("Refuse", "Blocks this action for this subject in every case, until the refusal ends or is lifted."),
}
_FIELDS = {
    APPROVE: {"expires_at", "allow_repeat"},
    LESS: {"amount", "expires_at", "allow_repeat"},
    CHANGES: {"reason"},
    REFUSE: {"reason", "refused_until"},
}


class ReviewForm(forms.Form):
    revision = forms.IntegerField(widget=forms.HiddenInput)
    decision = forms.ChoiceField(widget=forms.RadioSelect, error_messages={"required": "Choose a decision."})
    amount = AmountInput(label="Amount to approve")
    expires_at = TimeInput(label="Approval ends", help_text="Left empty, it lasts as long as the policy allows.")
    allow_repeat = forms.BooleanField(required=False, label="This repeat is meant")
    reason = TextInput(required=False, help_text="The worker reads this.")
    refused_until = TimeInput(label="Refusal ends", help_text="Left empty, 30 days after the case ends.")

    def __init__(self, data: QueryDict | None, proposal: ProposalView, *, may_approve: bool) -> None:
        super().__init__(data, initial={"revision": proposal.revision})
        approvals = [APPROVE, *([LESS] if proposal.amount else [])] if may_approve else []
        decision = self.fields["decision"]
        assert isinstance(decision, forms.ChoiceField)
        decision.choices = [(name, option(*_OPTIONS[name])) for name in (*approvals, CHANGES, REFUSE)]
        self.fields["amount"].help_text = f"In {proposal.currency}, and less than {proposal.amount}."
        self.fields["amount"].required = self.fields["reason"].required = True
        if not proposal.repeats:
            del self.fields["allow_repeat"]

    def clean(self) -> dict[str, Any]:
        """The page hides the fields of the other decisions, so what they hold must not count."""
        used = {"revision", "decision", *_FIELDS.get(self.cleaned_data.get("decision", ""), ())}
        for name in self.fields.keys() - used:
            self.errors.pop(name, None)
            self.cleaned_data.pop(name, None)
        return self.cleaned_data


class ConflictForm(forms.Form):
    # How many readings were shown. They are only ever added to.
    revision = forms.IntegerField(widget=forms.HiddenInput)
    decision = forms.ChoiceField(
        label="Which reading stands?", widget=forms.RadioSelect, error_messages={"required": "Choose a reading."}
    )
    finding = TextInput(label="Your own reading")
    reason = TextInput(help_text="The readings that you overrule are kept.")

    def __init__(self, data: QueryDict | None, conflict: ConflictView) -> None:
        super().__init__(data, initial={"revision": len(conflict.readings)})
        decision = self.fields["decision"]
        assert isinstance(decision, forms.ChoiceField)
        readings = [
            (str(each.id), option(f"Reading {number}", (each.text or "Erased or withheld")[:200]))
            for number, each in enumerate(conflict.readings, start=1)
        ]
        decision.choices = [*readings, (NEITHER, option("My own reading", "It overrules all the others."))]

    def clean(self) -> dict[str, Any]:
        if self.cleaned_data.get("decision") != NEITHER:
            self.errors.pop("finding", None)
        return self.cleaned_data

    @property
    def chosen(self) -> str:
        return str(self.cleaned_data["finding" if self.cleaned_data["decision"] == NEITHER else "decision"])
