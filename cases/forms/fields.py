"""Form fields that the pages about a case share."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import islice
from typing import Any

from django import forms
from django.core.validators import ProhibitNullCharactersValidator
from django.forms.formsets import all_valid
from django.utils.html import format_html
from django.utils.text import Truncator

from cases.queries.schemas import ContextRecord
from cases.rules import money
from core.rules import jsontext
from core.rules.periods import format_duration
from core.web.binding import digest
from core.web.display.values import label, visible
from core.web.forms import LinesField


def option(title: str, meaning: str) -> str:
    """A radio button's label, with a line that says what choosing it does."""
    return format_html('<span>{} <span class="muted">{}</span></span>', visible(title), visible(meaning))


def as_typed(text: str) -> str:
    """Text as a browser would send it back from a field that nobody touched."""
    shown = "".join("\ufffd" if c == "\0" or "\ud800" <= c <= "\udfff" else c for c in text)
    return shown.replace("\r\n", "\n").replace("\r", "\n").strip()


class TextInput(forms.CharField):
    """Text for the record store. That keeps any character, so unlike `CharField` this accepts NUL."""

    def __init__(self, *, rows: int = 3, max_length: int = 20_000, **kwargs: Any) -> None:
        widget = forms.Textarea({"rows": rows}) if rows > 1 else forms.TextInput()
        super().__init__(widget=widget, max_length=max_length, **kwargs)
        self.validators = [each for each in self.validators if not isinstance(each, ProhibitNullCharactersValidator)]

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")

    def prepare_value(self, value: Any) -> Any:
        return as_typed(value) if isinstance(value, str) else value


class TimeInput(forms.DateTimeField):
    def __init__(self, *, required: bool = False, **kwargs: Any) -> None:
        widget = forms.DateTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M")
        super().__init__(widget=widget, required=required, **kwargs)

    def validate(self, value: datetime | None) -> None:
        super().validate(value)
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


def lines_input(help_text: str = "One to a line.", **kwargs: Any) -> LinesField:
    return LinesField(required=False, help_text=help_text, widget=forms.Textarea({"rows": 2}), **kwargs)


class Ticks(forms.MultipleChoiceField):
    """Checkboxes, of which any number may be ticked."""

    widget = forms.CheckboxSelectMultiple
    default_error_messages = {"invalid_choice": "One that you ticked is no longer offered. Check the list."}

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(required=False, **kwargs)


def offer(form: forms.BaseForm, name: str, choices: Iterable[tuple[str, str]]) -> None:
    """Give a field its choices, or take it off the form if there are none."""
    field = form.fields[name]
    assert isinstance(field, forms.ChoiceField)
    field.choices = listed = list(choices)
    if not listed:
        del form.fields[name]


def record_choices(records: Iterable[ContextRecord]) -> list[tuple[str, str]]:
    return [(str(each.id), option(label(each.kind), excerpt(each.content))) for each in records]


def excerpt(content: Any) -> str:
    """The first words of a record, by which a person can tell it from others."""
    words = " ".join(str(value) for _, value in islice(jsontext.leaves(content), 20) if value is not None)
    return Truncator(words[:1000]).chars(120)


def tag_for(text: str) -> str:
    """Stands for content in a field's name or value. Unlike a position, it holds when the list around it changes."""
    return digest(text)[-16:]


def filled(values: Mapping[str, Any]) -> dict[str, Any]:
    """The values that were typed, as the API takes them."""
    given = {name: value for name, value in values.items() if value not in (None, "", [])}
    return {name: _as_sent(value) for name, value in given.items()}


def with_budget(typed: Mapping[str, Any]) -> dict[str, Any]:
    """The values, with the fields `budget` and `currency` made one."""
    values = dict(typed)
    amount, currency = values["budget"], values.pop("currency")
    return values | {"budget": None if amount is None else {"amount": f"{amount:f}", "currency": currency}}


def _as_sent(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    return format_duration(value) if isinstance(value, timedelta) else value


class FormWithRows(forms.Form):
    """A form that holds formsets, and is valid only if they are."""

    rows: dict[str, "forms.BaseFormSet[Any]"]

    def clean(self) -> dict[str, Any]:
        if not all_valid(list(self.rows.values())):
            self.add_error(None, "Check the marked rows and try again.")
        return self.cleaned_data

    def typed_rows(self, name: str) -> list[dict[str, Any]]:
        """The rows that were filled in, and not removed."""
        rows = (dict(row.cleaned_data) for row in self.rows[name])
        return [row for row in rows if row and not row.pop("DELETE")]


def rows_of(row: type[forms.Form], most: int) -> "type[forms.BaseFormSet[Any]]":
    return forms.formset_factory(row, extra=0, can_delete=True, max_num=most, validate_max=True)
