"""How forms are drawn, and the fields that Django lacks."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from django import forms
from django.forms.renderers import TemplatesSetting
from django.utils.html import format_html

from core.rules.addresses import check_url
from core.rules.names import check_key, check_name
from core.web.display.quantities import duration
from core.web.display.values import label

PASSWORD_ADVICE = "At least 12 characters, not a common password, and unlike the name."


class Renderer(TemplatesSetting):
    form_template_name = "core/forms/form.html"
    field_template_name = "core/forms/field.html"
    formset_template_name = "core/forms/rows.html"


def explained(meanings: Mapping[Any, str]) -> dict[str, str]:
    """Choices for radio buttons or checkboxes, each with a line that says what it means."""
    return {
        str(value): format_html('<span>{} <span class="muted">{}</span></span>', label(value), meaning)
        for value, meaning in meanings.items()
    }


class NameInput(forms.CharField):
    """A name, held to the same rule as in the API."""

    def __init__(self, *, in_urls: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.check = check_key if in_urls else check_name

    def validate(self, value: str) -> None:
        super().validate(value)
        try:
            if value:
                self.check(value)
        except ValueError as error:
            raise forms.ValidationError(str(error), code="invalid") from None


class UrlInput(forms.CharField):
    """An address that Casekeep will call."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(label="URL", max_length=2000, **kwargs)

    def clean(self, value: Any) -> str:
        try:
            return check_url(super().clean(value))
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None


class LinesField(forms.CharField):
    """A list of strings, typed one to a line."""

    widget = forms.Textarea

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list | tuple) else value

    def clean(self, value: Any) -> list[str]:
        lines = (line.strip() for line in super().clean(value).splitlines())
        return list(dict.fromkeys(line for line in lines if line))


PERIOD_UNITS = ("seconds", "minutes", "hours", "days")


class PeriodWidget(forms.MultiWidget):
    template_name = "core/forms/period.html"

    def __init__(self, usual_unit: str) -> None:
        self.usual_unit = usual_unit
        count = forms.NumberInput({"aria-label": "Number", "min": 0})
        unit = forms.Select({"aria-label": "Unit"}, [(unit, unit) for unit in PERIOD_UNITS])
        super().__init__({"count": count, "unit": unit})

    def decompress(self, value: timedelta | None) -> list[object]:
        if value is None:
            return [None, self.usual_unit]
        for unit in reversed(PERIOD_UNITS):
            count, rest = divmod(value, timedelta(**{unit: 1}))
            if not rest:
                break
        return [count, unit]


class PeriodField(forms.MultiValueField):
    """A timedelta, typed as a number and a unit."""

    def __init__(self, *, unit: str = "hours", between: tuple[int, int] | None = None, **kwargs: Any) -> None:
        """`between` is the shortest and the longest, in seconds."""
        self.between = between and [timedelta(seconds=each) for each in between]
        count = forms.IntegerField(min_value=0, max_value=100_000)
        units = forms.ChoiceField(choices=[(each, each) for each in PERIOD_UNITS])
        super().__init__([count, units], widget=PeriodWidget(unit), **kwargs)

    def has_changed(self, initial: Any, data: Any) -> bool:
        """A unit is always sent. With no number beside it, it must not make a spare row count as filled in."""
        return bool(data and data[0]) if initial is None else super().has_changed(initial, data)

    def compress(self, data_list: Sequence[Any]) -> timedelta | None:
        count, unit = data_list or (None, None)
        if count is None:
            return None
        if not unit:
            raise forms.ValidationError("Choose a unit.", code="invalid")
        period = timedelta(**{unit: count})
        if self.between and not self.between[0] <= period <= self.between[1]:
            word, limit = ("least", self.between[0]) if period < self.between[0] else ("most", self.between[1])
            raise forms.ValidationError(f"Give at {word} {duration(limit)}.", code="invalid")
        return period
