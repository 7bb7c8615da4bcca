"""What a person fills in to do a worker's job."""

from typing import Any

from django import forms
from django.http import QueryDict

from cases.forms.fields import AmountInput, TextInput, option
from cases.queries.shapes import RecoveryRecord
from cases.rules.inputs import NewCheckpoint, NewProposal
from cases.rules.vocabulary import Result
from core.errors import Invalid
from core.forms import LinesField, NameInput
from core.rules import jsontext
from core.rules.types import validate


class CheckpointForm(forms.Form):
    state = NameInput()
    summary = TextInput(help_text="Enough for the next worker to go on without asking you.")
    decisions = LinesField(required=False, help_text="One to a line.", widget=forms.Textarea({"rows": 2}))
    open_questions = LinesField(required=False, help_text="One to a line.", widget=forms.Textarea({"rows": 2}))

    def __init__(self, data: QueryDict | None, record: RecoveryRecord) -> None:
        super().__init__(data, initial={"state": record.state})
        if record.permitted_states is not None:
            states = dict.fromkeys(filter(None, [record.state, *record.permitted_states]))
            self.fields["state"].help_text = f"One of: {', '.join(states)}."
        kept = {"uri", "version", "observed_at", "classification", "max_age"}
        self.sources = [each.model_dump(mode="json", include=kept, exclude_none=True) for each in record.sources]
        if record.target and not any(each.is_target for each in record.sources):
            self.sources.append({"uri": record.target})
        for index, source in enumerate(self.sources):
            self.fields[f"source_{index}"] = TextInput(
                rows=1,
                required=False,
                label=f"Version of {source['uri'].encode(errors='replace').decode()}",
                help_text="Fill this in only if you have just read it.",
            )

    def checkpoint(self) -> NewCheckpoint:
        typed = self.cleaned_data
        stated = {name: typed[name] for name in self.base_fields if typed[name]}
        read = {index: version for index in range(len(self.sources)) if (version := typed[f"source_{index}"])}
        if read:
            cited = [_read_again(each, read[i]) if i in read else each for i, each in enumerate(self.sources)]
            stated["sources"] = [each for each in cited if "version" in each]
        return validate(NewCheckpoint, stated)


def _read_again(source: dict[str, Any], version: str) -> dict[str, Any]:
    return {name: value for name, value in source.items() if name != "observed_at"} | {"version": version}


class ProposalForm(forms.Form):
    action = NameInput(help_text="As the workflow's policy names it, such as refund.")
    subject = TextInput(rows=1, help_text="What it acts on, such as an order.")
    destination = NameInput(in_urls=True, help_text="The system in which it happens.")
    amount = AmountInput()
    currency = forms.CharField(required=False, max_length=3)
    arguments = TextInput(required=False, help_text="Any other fields that the destination needs, as JSON.")

    def clean_arguments(self) -> Any:
        try:
            return jsontext.parse((self.cleaned_data["arguments"] or "{}").encode())
        except Invalid:
            raise forms.ValidationError('Give JSON, such as {"note": "Broken lamp"}, or leave it empty.') from None

    def proposal(self, outcome: str) -> NewProposal:
        typed = self.cleaned_data
        return validate(NewProposal, {**typed, "currency": typed["currency"] or None, "outcome": outcome})


class ReportForm(forms.Form):
    result = forms.ChoiceField(
        label="What came back?",
        widget=forms.RadioSelect,
        error_messages={"required": "Choose what came back."},
        choices=[
            (Result.ACCEPTED.value, option("Accepted", "The destination took it. It may still need verifying.")),
            (Result.REJECTED.value, option("Rejected", "The destination said no, and did nothing.")),
            (Result.NO_RESPONSE.value, option("No clear answer", "It may have happened, and must be reconciled.")),
            (Result.NOT_SENT.value, option("I did not send it", "It may be dispatched again.")),
        ],
    )
    details = TextInput(required=False, label="Receipt or error")


class CompletionForm(forms.Form):
    result = TextInput(help_text="What you did or found.")


class ClosingForm(forms.Form):
    disposition = TextInput(help_text="How it ended, for whoever reads it later.")
