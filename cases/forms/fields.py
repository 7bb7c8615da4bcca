"""The fields that decisions are made of."""

from datetime import datetime
from decimal import Decimal
from typing import Any

from django import forms
from django.core.validators import ProhibitNullCharactersValidator
from django.utils.html import format_html

from cases.rules import money
from core.display.values import visible


def option(title: str, meaning: str) -> str:
    """A radio button's label, with a line that says what choosing it does."""
    return format_html('<span>{} <span class="muted">{}</span></span>', visible(title), visible(meaning))


def as_typed(text: str) -> str:
    """Text as a browser would send it back from a field that nobody touched."""
    shown = "".join("\ufffd" if c == "\0" or "\ud800" <= c <= "\udfff" else c for c in text)
    return shown.replace("\r\n", "\n").replace("\r", "\n").strip()


class TextInput(forms.CharField):
    """Content. The record store keeps any character, so unlike Django's own field this refuses none."""

    def __init__(self, *, rows: int = 3, max_length: int = 20_000, **kwargs: Any) -> None:
        widget = forms.Textarea({"rows": rows}) if rows > 1 else forms.TextInput()
        super().__init__(widget=widget, max_length=max_length, **kwargs)
        self.validators = [each for each in self.validators if not isinstance(each, ProhibitNullCharactersValidator)]

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")

    def prepare_value(self, value: Any) -> Any:
        return as_typed(value) if isinstance(value, str) else value


class TimeInput(forms.DateTimeField):
    def __init__(self, **kwargs: Any) -> None:
        widget = forms.DateTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M")
        super().__init__(widget=widget, required=False, **kwargs)

    def validate(self, value: datetime | None) -> None:
        if value and not 1900 <= value.year < 9000:
            raise forms.ValidationError("Give a year from 1900 to 8999.", code="invalid")


class AmountInput(forms.Field):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(widget=forms.TextInput({"inputmode": "decimal"}), required=False, **kwargs)

    def to_python(self, value: str | None) -> Decimal | None:
        try:
            return money.parse_amount(value.strip()) if value and value.strip() else None
        except ValueError:
            raise forms.ValidationError("Give an amount such as 1250.00, with no commas.", code="invalid") from None


class ReasonForm(forms.Form):
    reason = TextInput(help_text="It is kept in the case's history.")
