"""The form in which a person proposes an action. Each of its arguments is a row."""

from collections.abc import Mapping
from contextlib import suppress
from numbers import Number
from typing import Any

from django import forms
from django.http import QueryDict

from cases.forms.fields import AmountInput, FormWithRows, TextInput, as_typed, rows_of
from cases.rules.inputs import NewProposal
from core.errors import Invalid
from core.rules import jsontext
from core.rules.types import validate
from core.web.forms import NameInput

MAX_ARGUMENTS = 200
TEXT, NUMBER, FLAG, LINES, JSON = "text", "number", "flag", "lines", "json"
_KINDS = {TEXT: "Text", NUMBER: "A number", FLAG: "Yes or no", LINES: "A list, one to a line", JSON: "Nested, as JSON"}


class ArgumentRow(forms.Form):
    name = TextInput(rows=1)
    value = TextInput(rows=2, required=False)
    kind = forms.ChoiceField(label="Send it as", choices=_KINDS, initial=TEXT)

    def clean(self) -> dict[str, Any]:
        typed = self.cleaned_data
        if "kind" in typed and "value" in typed:
            try:
                typed["parsed"] = parse_value(typed["value"], typed["kind"])
            except forms.ValidationError as error:
                self.add_error("value", error)
        return typed


class ProposalForm(FormWithRows):
    """An untouched field keeps exactly its value, which a browser may not send back."""

    action = NameInput(help_text="As the workflow's policy names it, such as refund.")
    subject = TextInput(rows=1, help_text="What it acts on, such as an order.")
    destination = NameInput(in_urls=True, help_text="The system in which it happens.")
    amount = AmountInput()
    currency = forms.CharField(required=False, max_length=3)
    rationale = TextInput(rows=2, required=False, label="Why", help_text="Reviewers read this. It is not sent.")

    def __init__(self, data: QueryDict | None, initial: Mapping[str, Any]) -> None:
        super().__init__(data, initial=dict(initial))
        arguments = initial.get("arguments")
        self.named = arguments if isinstance(arguments, dict) else {}
        # Arguments that are not an object have no rows. They are kept unless a row is added.
        self.unnamed = None if self.named else arguments
        shown = [as_row(name, value) for name, value in self.named.items()]
        rows = rows_of(ArgumentRow, max(MAX_ARGUMENTS, len(shown)))
        self.rows = {"arguments": rows(data, prefix="arguments", initial=None if data else shown)}

    def proposal(self, **fixed: Any) -> NewProposal:
        typed = self.cleaned_data | {name: self.cleaned_data[name] or None for name in ("currency", "rationale")}
        if (subject := self.initial.get("subject")) and typed["subject"] == as_typed(subject):
            typed["subject"] = subject
        return validate(NewProposal, {**typed, "arguments": self._arguments() or self.unnamed, **fixed})

    def _arguments(self) -> dict[str, Any]:
        untouched = {tuple(as_row(*each).values()): each for each in self.named.items()}
        pairs = [
            untouched.get((row["name"], row["value"], row["kind"]), (row["name"], row["parsed"]))
            for row in self.typed_rows("arguments")
        ]
        if len(arguments := dict(pairs)) < len(pairs):
            raise Invalid({"arguments": "Two have the same name. Rename or remove one."})
        return arguments


def as_row(name: str, value: Any) -> dict[str, str]:
    if isinstance(value, str):
        text, kind = value, TEXT
    elif isinstance(value, bool):
        text, kind = "yes" if value else "no", FLAG
    elif value and isinstance(value, list) and value == _lines("\n".join(map(str, value))):
        text, kind = "\n".join(value), LINES
    else:
        text, kind = jsontext.dumps(value), NUMBER if isinstance(value, Number) else JSON
    return {"name": as_typed(name), "value": as_typed(text), "kind": kind}


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def parse_value(text: str, kind: str) -> Any:
    if kind in (TEXT, LINES):
        return text if kind == TEXT else _lines(text)
    if kind == FLAG:
        if text.lower() not in ("yes", "no"):
            raise forms.ValidationError("Type yes or no.")
        return text.lower() == "yes"
    with suppress(Invalid):
        value = jsontext.parse(text.encode(errors="replace"))
        if kind == JSON or (isinstance(value, Number) and not isinstance(value, bool)):
            return value
    example = 'JSON, such as {"city": "Leeds"}' if kind == JSON else "a number, such as 12.5"
    raise forms.ValidationError(f"Give {example}, or send it as text.")
