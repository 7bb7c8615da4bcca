"""Form fields that give back exactly what they were shown, for any value that a policy can hold."""

from collections.abc import Sequence
from datetime import timedelta
from decimal import Decimal
from typing import Any

from django import forms

from cases.views.policy_sentences import percent
from core.rules.periods import MAX_PERIOD
from core.web.forms import LinesField, PeriodField, PeriodWidget

_MICROSECOND = timedelta(microseconds=1)


class ExactPeriodWidget(PeriodWidget):
    def decompress(self, value: timedelta | None) -> list[object]:
        if value and value.microseconds:
            return [f"{Decimal(value // _MICROSECOND).scaleb(-6).normalize():f}", "seconds"]
        return super().decompress(value)


class ExactPeriodField(PeriodField):
    """Any period that the API takes, however long, and with any fraction of a second."""

    def __init__(self, *, unit: str = "hours", **kwargs: Any) -> None:
        super().__init__(unit=unit, **kwargs)
        self.fields = [forms.DecimalField(min_value=0, max_digits=20, required=False), self.fields[1]]
        self.widget = ExactPeriodWidget(unit)

    def compress(self, data_list: Sequence[Any]) -> timedelta | None:
        if not data_list or data_list[0] is None:
            return None
        unit = super().compress([1, data_list[1]])
        assert unit is not None
        microseconds = int(data_list[0] * (unit // _MICROSECOND))
        if microseconds > MAX_PERIOD // _MICROSECOND:
            raise forms.ValidationError("Give a period of up to 500 years.", code="invalid")
        return microseconds * _MICROSECOND


class ExactLinesField(LinesField):
    """Lines, with any that is repeated."""

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in value.splitlines() if line.strip()] if super().clean(value) else []


class AmountField(forms.DecimalField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(required=False, min_value=0, max_digits=27, **kwargs)

    def prepare_value(self, value: Any) -> Any:
        return f"{value:f}" if isinstance(value, Decimal) else value


class PercentField(forms.DecimalField):
    """A share from 0 to 1, typed as a percentage."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(required=False, min_value=0, max_value=100, **kwargs)

    def prepare_value(self, value: Any) -> Any:
        return value if isinstance(value, str) else percent(value) if value else ""

    def clean(self, value: Any) -> float:
        return float((super().clean(value) or Decimal(0)).scaleb(-2))
