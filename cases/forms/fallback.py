"""The form for recording what a person did outside Casekeep. It is filled in from the proposal."""

import copy
from collections.abc import Iterator
from typing import Any

from django import forms
from django.http import QueryDict

from cases.forms.fields import AmountInput, TextInput, TimeInput, as_typed, offer, option
from cases.models import Attempt
from cases.queries.schemas import RevisionView
from cases.rules.inputs import DoneByHand
from cases.rules.vocabulary import Result
from core.errors import Invalid
from core.rules import jsontext
from core.rules.types import validate
from core.web.display.values import label
from core.web.forms import NameInput

Path = tuple[str | int, ...]

# Arguments past this many are recorded as they were proposed.
MAX_ARGUMENTS = 100
NOT_DONE = "not_done"
_EFFECT_FIELDS = ("action", "subject", "destination", "amount", "currency")


class DoneByHandForm(forms.Form):
    """An untouched field keeps exactly the proposed value, so that its approval still covers it."""

    action = NameInput(help_text="As the workflow's policy names it, such as refund.")
    subject = TextInput(rows=1, help_text="What it acted on, such as an order.")
    destination = NameInput(in_urls=True, help_text="The system in which you did it.")
    amount = AmountInput()
    currency = forms.CharField(required=False, max_length=3)
    undoes = forms.ChoiceField(label="It undid", required=False)
    result = forms.ChoiceField(
        label="Did it go through?",
        widget=forms.RadioSelect,
        error_messages={"required": "Say whether it went through."},
        choices=[
            (Result.ACCEPTED.value, option("Yes", "The destination took it.")),
            (Result.NO_RESPONSE.value, option("I cannot tell", "It may have happened, and must be reconciled.")),
        ],
    )
    done_at = TimeInput(label="When", help_text="Its approval is judged as of then. Left empty, it is now.")
    correlation_id = TextInput(rows=1, required=False, label="The destination's reference")
    evidence = TextInput(label="What you did and saw")
    # The revision that the form was filled from. It says which argument each `argument_N` field is.
    revision = forms.IntegerField(required=False, widget=forms.HiddenInput)
    corrects = forms.UUIDField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: QueryDict | None, proposed: RevisionView | None, not_undone: list[str]) -> None:
        super().__init__(data, initial=dict(proposed or {}))
        self.proposed = proposed
        offer(self, "undoes", [("", "Nothing"), *((key, key) for key in not_undone)] if not_undone else [])
        self.arguments = {"arguments": proposed.arguments if proposed and proposed.arguments is not None else {}}
        leaves = list(_leaves(self.arguments["arguments"], ()))[:MAX_ARGUMENTS]
        self.leaves = {f"argument_{index}": leaf for index, leaf in enumerate(leaves)}
        for name, (path, value) in self.leaves.items():
            names = ", ".join(str(part + 1) if isinstance(part, int) else label(as_typed(part)) for part in path)
            text = _as_text(value)
            self.fields[name] = TextInput(
                rows=3 if "\n" in text else 1,
                max_length=len(text) + 20_000,
                required=False,
                label=names or "Arguments",
                initial=text,
            )
        self.order_fields([*_EFFECT_FIELDS, *self.leaves])

    def correct(self, attempt: Attempt) -> None:
        """Make it the form that replaces this record."""
        self.initial.update(corrects=attempt.pk, done_at=attempt.dispatched_at)
        result: Any = self.fields["result"]
        result.choices = [*result.choices, (NOT_DONE, option("I did not do it at all", "A worker may then send it."))]

    def done(self, outcome: str) -> DoneByHand:
        typed = self.cleaned_data
        values = {name: typed.get(name) for name in (*_EFFECT_FIELDS, "undoes", "result", "correlation_id", "evidence")}
        values = {name: value for name, value in values.items() if value not in ("", None)}
        if self.proposed and self.proposed.subject and typed["subject"] == as_typed(self.proposed.subject):
            values["subject"] = self.proposed.subject
        if typed["done_at"]:
            values["done_at"] = typed["done_at"].isoformat()
        return validate(DoneByHand, {**values, **self._edited_arguments(), "outcome": outcome})

    def _edited_arguments(self) -> dict[str, Any]:
        done = copy.deepcopy(self.arguments)
        for name, (path, value) in self.leaves.items():
            if (typed := self.cleaned_data[name]) != _as_text(value):
                parent: Any = done
                steps: Path = ("arguments", *path)
                for step in steps[:-1]:
                    parent = parent[step]
                parent[steps[-1]] = typed if isinstance(value, str) else _parse_value(typed)
        return done


def _leaves(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(part, (*path, key))
    else:
        yield path, value


def _as_text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else as_typed(str(value))


def _parse_value(typed: str) -> Any:
    """Parse text that replaced a number, a boolean or a null."""
    known = {"": None, "yes": True, "no": False}
    try:
        return known[typed.lower()] if typed.lower() in known else jsontext.parse(typed.encode(errors="replace"))
    except Invalid:
        return typed
