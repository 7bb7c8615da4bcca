"""Editing any JSON value: text as text, an object field by field, and only what is nested as JSON."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from django import forms

from core.errors import Invalid
from core.rules import jsontext
from core.web.display.values import label

MAX_FIELDS = 50


class TextField(forms.CharField):
    def __init__(self, value: str | None, name: str) -> None:
        widget = forms.Textarea({"rows": 2})
        super().__init__(label=name, initial=value, widget=widget, required=False, strip=False)

    def clean(self, value: Any) -> str | None:
        text: str = super().clean(value).replace("\r\n", "\n")
        # A browser respells line ends, which must not count as an edit.
        untouched = text == re.sub("\r\n?", "\n", self.initial or "")
        return self.initial if untouched else text


class TextsField(TextField):
    def __init__(self, value: list[str], name: str) -> None:
        super().__init__("\n".join(value), name)
        self.help_text = "One to a line."

    def clean(self, value: Any) -> Any:
        return [line for line in (super().clean(value) or "").split("\n") if line.strip()]


class JsonField(forms.CharField):
    def __init__(self, value: Any, name: str) -> None:
        self.numeric = isinstance(value, int | float | Decimal)
        widget = forms.TextInput({"inputmode": "decimal"}) if self.numeric else forms.Textarea({"class": "mono"})
        hint = "" if self.numeric else "As JSON."
        super().__init__(label=name, initial=jsontext.dumps(value, indent=2), widget=widget, help_text=hint)

    def clean(self, value: Any) -> Any:
        number = forms.ValidationError("Give a number, such as 12 or 12.5.")
        try:
            parsed = jsontext.parse(super().clean(value).encode())
        except Invalid as problem:
            said = [message for messages in problem.errors.values() for message in messages]
            raise (number if self.numeric else forms.ValidationError(said)) from None
        if self.numeric and type(parsed) not in (int, float, Decimal):
            raise number
        return parsed


def fields_for(content: Any) -> dict[str, forms.Field]:
    """Named by position: a key is content, and may be any text."""
    if not _by_field(content):
        return {"content": _field(content, "Content")}
    return {f"content_{place}": _field(value, label(key)) for place, (key, value) in enumerate(content.items())}


def edited(content: Any, cleaned: Mapping[str, Any]) -> Any:
    if not _by_field(content):
        return cleaned["content"]
    return {key: cleaned[f"content_{place}"] for place, key in enumerate(content)}


def _by_field(content: Any) -> bool:
    return isinstance(content, dict) and 0 < len(content) <= MAX_FIELDS


def _field(value: Any, name: str) -> forms.Field:
    if isinstance(value, bool):
        return forms.BooleanField(label=name, initial=value, required=False)
    if value is None or _is_plain(value):
        return TextField(value, name)
    if isinstance(value, list) and value and all(map(_is_line, value)):
        return TextsField(value, name)
    return JsonField(value, name)


def _is_plain(value: Any) -> bool:
    """Text that a browser's field can hold."""
    return isinstance(value, str) and "\x00" not in value


def _is_line(value: Any) -> bool:
    return _is_plain(value) and bool(value.strip()) and value.splitlines() == [value]
