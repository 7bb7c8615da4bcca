"""Asking, answering and commenting."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.html import escape, format_html

from cases.forms.fields import TextInput
from core.models import Actor
from core.web.display.values import visible

NAMES_OFFERED = 6


class QuestionForm(forms.Form):
    text = TextInput(label="Your question", max_length=2000, help_text="The agent sees it when it next resumes.")


class CommentForm(forms.Form):
    text = TextInput(label="Your comment")

    def __init__(self, data: QueryDict | None, colleagues: Sequence[Actor], **options: Any) -> None:
        super().__init__(data, **options)
        names = ", ".join(f"@{each.name}" for each in colleagues[:NAMES_OFFERED])
        hint = f" To tell a colleague, name them: {names}{'…' if colleagues[NAMES_OFFERED:] else '.'}" if names else ""
        self.fields["text"].help_text = escape(f"No agent sees it.{hint}")


class ChoiceKeys(forms.RadioSelect):
    """Radio buttons that the keys 1 to 9 choose."""

    def create_option(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        option = super().create_option(*args, **kwargs)
        if (number := int(option["index"]) + 1) < 10:
            option["attrs"]["data-key"] = str(number)
            option["label"] = format_html('<span data-key-hint="{}">{} </span>', number, option["label"])
        return option


class AnswerForm(forms.Form):
    choice = forms.TypedChoiceField(
        label="The agent's choices", coerce=int, empty_value=None, required=False, widget=ChoiceKeys
    )
    text = TextInput(label="Your answer", max_length=10_000)

    def __init__(self, data: QueryDict | None, choices: Sequence[str]) -> None:
        super().__init__(data)
        self.choices, choice, text = choices, self.fields["choice"], self.fields["text"]
        text.widget.attrs |= {"data-key": "w", "data-key-label": "Write an answer"}
        if choices and isinstance(choice, forms.ChoiceField):
            choice.choices = list(enumerate([*map(visible, choices), "Something else"]))
            text.label, text.required = "Another answer, or more detail", False
        else:
            del self.fields["choice"]

    def clean(self) -> None:
        if not self.errors and not self.answer:
            self.add_error("text", "Choose an answer, or write one.")

    @property
    def answer(self) -> str:
        place = self.cleaned_data.get("choice")
        chosen = [] if place is None else self.choices[place : place + 1]
        return "\n".join(filter(None, [*chosen, self.cleaned_data["text"]]))
