"""The forms for deciding a proposal or a conflict. Nothing is preselected."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from django import forms
from django.http import QueryDict

from cases.forms.edits import ArgumentEdits
from cases.forms.fields import AmountInput, TextInput, TimeInput, option
from cases.queries.schemas import ConflictView, ProposalView, RevisionView

APPROVE, LESS, EDIT, CHANGES, DECLINE, REFUSE = "approve", "less", "edit", "changes", "decline", "refuse"
NEITHER = "neither"


@dataclass(frozen=True)
class Answer:
    value: str
    key: str
    title: str
    meaning: str
    fields: Collection[str]
    common_reasons: tuple[str, ...] = ()


_OF_AN_APPROVAL = ("expires_at", "allow_repeat")
_APPROVE = Answer(APPROVE, "a", "Approve", "Exactly these fields. Any edit needs a new approval.", _OF_AN_APPROVAL)
_OVERRULE = Answer(APPROVE, "a", "Approve anyway", "Exactly these fields. It overrules the decline.", _OF_AN_APPROVAL)
_LESS = Answer(
    LESS,
    "l",
    "Approve less",
    "The same, for a smaller amount. If the arguments may still hold the full amount, it goes back to the agent.",
    ("amount", *_OF_AN_APPROVAL),
)
_ANOTHER_AMOUNT = Answer(
    LESS, "l", "Approve another amount", "It was lowered. Give any amount up to the one proposed.", _LESS.fields
)
_EDIT = Answer(
    EDIT,
    "e",
    "Edit arguments",
    "Approves it with your changes, as far as the policy lets you make them alone.",
    _OF_AN_APPROVAL,
)
_CHANGES = Answer(
    CHANGES,
    "c",
    "Ask for changes",
    "Ends its approvals and sends it back. The agent may propose again.",
    ("reason",),
    ("The amount is wrong.", "Give the evidence for this.", "Confirm it with the customer first."),
)
_DECLINE = Answer(
    DECLINE,
    "d",
    "Decline",
    "No to this proposal only. It blocks nothing else.",
    ("reason",),
    ("Our policy does not allow it.", "The evidence does not support it.", "It has already been dealt with."),
)
_REFUSE = Answer(
    REFUSE,
    "r",
    "Refuse",
    "Blocks this action for this subject in every case, even where approved, until it ends or is lifted.",
    ("reason", "refused_until"),
    ("It is not owed.", "It may be fraud.", "It is under investigation."),
)


class ReviewForm(forms.Form):
    decision = forms.ChoiceField(widget=forms.RadioSelect, error_messages={"required": "Choose a decision."})
    amount = AmountInput(label="Amount to approve")
    expires_at = TimeInput(label="Approval ends", help_text="Left empty, it lasts as long as the policy allows.")
    allow_repeat = forms.BooleanField(required=False, label="This repeat is meant")
    reason = TextInput(rows=2, required=False, help_text="The agent reads this.")
    refused_until = TimeInput(label="Refusal ends", help_text="Left empty, 30 days after the case ends.")

    def __init__(
        self,
        data: QueryDict | None,
        proposal: ProposalView,
        *,
        asked: RevisionView,
        may_approve: bool,
    ) -> None:
        self.edits = ArgumentEdits(proposal.arguments, proposal.editable)
        super().__init__(None if data is None else self.edits.brought_up_to_date(data))
        self.answers = [_OVERRULE if proposal.declined else _APPROVE] if may_approve else []
        if may_approve and proposal.amount and not proposal.undoes:
            self.answers.append(_ANOTHER_AMOUNT if proposal.lowered_by else _LESS)
        if may_approve and proposal.arguments and not proposal.undoes:
            self.answers.append(_EDIT)
            self.fields |= self.edits.fields
        self.answers += [_REFUSE] if proposal.declined else [_CHANGES, _DECLINE, _REFUSE]
        decision = self.fields["decision"]
        assert isinstance(decision, forms.ChoiceField)
        decision.choices = [(each.value, each.title) for each in self.answers]
        self.fields["amount"].help_text = f"In {proposal.currency}, and no more than the {asked.amount} proposed."
        self.fields["amount"].required = self.fields["reason"].required = True
        self.fields["reason"].widget.attrs |= {"data-key": "t", "data-key-label": "Type a reason of your own"}
        self.fields["allow_repeat"].widget.attrs["data-key"] = "y"
        if not proposal.repeats:
            del self.fields["allow_repeat"]

    @property
    def argument_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.edits.inputs if name in self.fields]

    def clean(self) -> dict[str, Any]:
        """The page hides the fields of the other decisions, so what they hold must not count."""
        chosen = self.cleaned_data.get("decision")
        used = {"decision", *(name for each in self.answers if each.value == chosen for name in each.fields)}
        if chosen == EDIT:
            used |= self.edits.inputs.keys()
            if not self.edits.is_changed(self.data):
                self.add_error(None, "No argument was changed. Change one, or choose Approve.")
        for name in self.fields.keys() - used:
            self.errors.pop(name, None)
            self.cleaned_data.pop(name, None)
        return self.cleaned_data


class ConflictForm(forms.Form):
    decision = forms.ChoiceField(
        label="Which reading stands?", widget=forms.RadioSelect, error_messages={"required": "Choose a reading."}
    )
    finding = TextInput(label="Your own reading")
    reason = TextInput(help_text="The readings that you overrule are kept.")

    def __init__(self, data: QueryDict | None, conflict: ConflictView) -> None:
        super().__init__(data)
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
    def is_own_reading(self) -> bool:
        return bool(self.cleaned_data["decision"] == NEITHER)

    @property
    def chosen(self) -> str:
        return str(self.cleaned_data["finding" if self.is_own_reading else "decision"])
