"""The fields in which a reviewer edits a proposal's arguments: one for each, filled with what was proposed."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from django import forms
from django.http import QueryDict

from cases.forms.fields import TextInput, as_typed, tag_for
from cases.forms.proposal import JSON, MAX_ARGUMENTS, as_row, parse_value
from core.rules import jsontext
from core.web.display.invisible import replace_hidden
from core.web.display.values import label, visible

SHOWN = "arguments_shown"


class ArgumentInput(TextInput):
    """It keeps its argument's type. Untouched, it gives exactly the proposed value, which a browser may alter."""

    def __init__(self, name: str | None, value: Any, *, editable: bool) -> None:
        """With no name, it holds all the arguments as JSON."""
        self.name, self.value, self.editable = name, value, editable
        row, as_json = as_row(name or "", value), jsontext.dumps(value)
        self.text, self.kind = row["value"], row["kind"]
        # A field would hide invisible characters, which JSON can spell out.
        if name is None or self.kind == JSON or _spelt_out(self.text) != self.text:
            self.text, self.kind = as_typed(_spelt_out(as_json)), JSON
        title = visible(f"{'Arguments' if name is None else label(name)}{', as JSON' if self.kind == JSON else ''}")
        super().__init__(label=title, initial=self.text, required=False, max_length=len(self.text) + 20_000)
        self.widget.attrs |= {"rows": 1, "data-was": self.text}

    @property
    def field_name(self) -> str:
        return f"argument-{tag_for(repr(self.name))}"

    def tag(self, text: str) -> str:
        return tag_for(repr((self.name, as_typed(text))))

    def clean(self, value: Any) -> Any:
        typed = super().clean(value)
        return self.value if typed == self.text else parse_value(typed, self.kind)


class ArgumentEdits:
    def __init__(self, arguments: Any, editable: Collection[str]) -> None:
        if isinstance(arguments, dict) and 0 < len(arguments) <= MAX_ARGUMENTS:
            inputs = [ArgumentInput(name, value, editable=name in editable) for name, value in arguments.items()]
        else:
            inputs = [ArgumentInput(None, arguments, editable=False)]
        self.inputs = {each.field_name: each for each in sorted(inputs, key=lambda each: not each.editable)}
        self._order = [each.field_name for each in inputs]
        self._shown = " ".join(each.tag(each.text) for each in inputs)

    @property
    def fields(self) -> dict[str, forms.Field]:
        return {**self.inputs, SHOWN: forms.CharField(widget=forms.HiddenInput, required=False, initial=self._shown)}

    def brought_up_to_date(self, data: QueryDict) -> QueryDict:
        """A field that nobody touched takes its present value, so that a stale form does not undo a new revision."""
        shown, data = data.get(SHOWN, "").split(), data.copy()
        for name, each in self.inputs.items():
            if name not in data or each.tag(str(data[name])) in shown:
                data[name] = each.text
        data[SHOWN] = self._shown
        return data

    def is_changed(self, data: Mapping[str, Any]) -> bool:
        return any(as_typed(str(data[name])) != each.text for name, each in self.inputs.items())

    def arguments(self, cleaned: dict[str, Any]) -> Any:
        edited = {self.inputs[name].name: cleaned[name] for name in self._order}
        return edited.get(None, edited)


def _spelt_out(text: str) -> str:
    return replace_hidden(text, lambda character: json.dumps(character)[1:-1])
