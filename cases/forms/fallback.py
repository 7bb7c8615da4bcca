"""What a person did outside Casekeep, starting from what was proposed."""

import copy
from collections.abc import Iterator
from typing import Any

from django import forms
from django.http import QueryDict

from cases.forms.fields import AmountInput, TextInput, TimeInput, as_typed, option
from cases.queries.shapes import RevisionView
from cases.rules.inputs import DoneByHand
from cases.rules.vocabulary import Result
from core.display.values import label
from core.errors import Invalid
from core.forms import NameInput
from core.rules import jsontext
from core.rules.types import validate

Path = tuple[str | int, ...]

# Arguments past this many are recorded as they were proposed.
MOST_ARGUMENTS = 100
_EFFECT = ("action", "subject", "destination", "amount", "currency")


class DoneByHandForm(forms.Form):
    """A field that is left alone keeps the very value that was proposed, so that its approval still covers it."""

    action = NameInput(help_text="As the workflow's policy names it, such as refund.")
    subject = TextInput(rows=1, help_text="What it acted on, such as an order.")
    destination = NameInput(in_urls=True, help_text="The system in which you did it.")
    amount = AmountInput()
    currency = forms.CharField(required=False, max_length=3)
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
    revision = forms.IntegerField(required=False, widget=forms.HiddenInput)
    recorded = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: QueryDict | None, proposed: RevisionView | None, *, recorded: int) -> None:
        super().__init__(data, initial={**dict(proposed or {}), "recorded": recorded})
        self.proposed = proposed
        self.arguments = {"arguments": proposed.arguments if proposed and proposed.arguments is not None else {}}
        leaves = list(_leaves(self.arguments["arguments"], ()))[:MOST_ARGUMENTS]
        self.leaves = {f"argument_{index}": leaf for index, leaf in enumerate(leaves)}
        for name, (path, value) in self.leaves.items():
            words = ", ".join(str(part + 1) if isinstance(part, int) else label(as_typed(part)) for part in path)
            text = _shown(value)
            self.fields[name] = TextInput(
                rows=3 if "\n" in text else 1,
                max_length=len(text) + 20_000,
                required=False,
                label=words or "Arguments",
                initial=text,
            )
        self.order_fields([*_EFFECT, *self.leaves])

    def done(self, outcome: str) -> DoneByHand:
        typed = self.cleaned_data
        said = {name: typed[name] for name in (*_EFFECT, "result", "correlation_id", "evidence")}
        said = {name: value for name, value in said.items() if value not in ("", None)}
        if self.proposed and self.proposed.subject and typed["subject"] == as_typed(self.proposed.subject):
            said["subject"] = self.proposed.subject
        if typed["done_at"]:
            said["done_at"] = typed["done_at"].isoformat()
        return validate(DoneByHand, {**said, **self._arguments_as_done(), "outcome": outcome})

    def _arguments_as_done(self) -> dict[str, Any]:
        done = copy.deepcopy(self.arguments)
        for name, (path, value) in self.leaves.items():
            if (typed := self.cleaned_data[name]) != _shown(value):
                holder: Any = done
                steps: Path = ("arguments", *path)
                for step in steps[:-1]:
                    holder = holder[step]
                holder[steps[-1]] = typed if isinstance(value, str) else _read(typed)
        return done


def _leaves(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(part, (*path, key))
    else:
        yield path, value


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else as_typed(str(value))


def _read(typed: str) -> Any:
    """What was typed over a number, a yes or a no."""
    words = {"": None, "yes": True, "no": False}
    try:
        return words[typed.lower()] if typed.lower() in words else jsontext.parse(typed.encode(errors="replace"))
    except Invalid:
        return typed
