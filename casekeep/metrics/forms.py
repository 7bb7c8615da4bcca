"""The dashboard's filters, and the forms for the prior process's figures."""

from datetime import date, datetime, time, timedelta
from typing import Any

from babel.numbers import is_currency
from django import forms
from django.http import QueryDict
from django.utils import timezone

from casekeep.metrics import periods
from casekeep.metrics.actions import Measured
from casekeep.metrics.catalogue import METRICS, Unit
from casekeep.metrics.queries import Survey, Tally
from cases.models import Workflow
from cases.rules.vocabulary import Origin
from core import clock
from core.models import Actor

USUAL_PERIOD = timedelta(weeks=6)


def midnight(day: date) -> datetime:
    """In the reader's zone."""
    return timezone.make_aware(datetime.combine(day, time()))


def _workflows(by: Actor) -> list[tuple[str, str]]:
    return [(name, name) for name in sorted(by.workflows or Workflow.objects.values_list("name", flat=True))]


class DayField(forms.DateField):
    def __init__(self) -> None:
        super().__init__(required=False, widget=forms.DateInput(attrs={"type": "date"}))

    def validate(self, value: date | None) -> None:
        if value and not 1900 <= value.year < 9000:
            raise forms.ValidationError("Give a year from 1900 to 8999.")


class Filters(forms.Form):
    def __init__(self, asked: QueryDict, by: Actor) -> None:
        today = timezone.localdate(clock.now())
        usual = {"from": str(today - USUAL_PERIOD + timedelta(days=1)), "to": str(today), "origin": Origin.LIVE.value}
        super().__init__(usual | {name: value for name, value in asked.dict().items() if value})
        self.by, self._usual = by, usual
        origins = [(Origin.LIVE.value, "Live work"), (Origin.TRANSCRIPT.value, "Imported history")]
        self.fields = {
            "from": DayField(),
            "to": DayField(),
            "workflow": forms.ChoiceField(choices=[("", "All"), *_workflows(by)], required=False),
            "origin": forms.ChoiceField(label="Showing", choices=origins),
        }

    def clean(self) -> None:
        first, last = self.cleaned_data.get("from"), self.cleaned_data.get("to")
        if first and last and last < first:
            self.add_error("to", "This is before the first day. Choose a later one.")
        for name in ("from", "to"):
            if name not in self.errors and not self.cleaned_data.get(name):
                self.add_error(name, "Give a date.")

    @property
    def chosen(self) -> dict[str, str]:
        """Those that are not as usual."""
        given = {name: str(value) for name, value in self.cleaned_data.items()}
        return {name: value for name, value in given.items() if value != self._usual.get(name, "")}

    @property
    def steps(self) -> list[periods.Step]:
        return periods.steps(self.cleaned_data["from"], self.cleaned_data["to"])

    def tally(self) -> Tally:
        return self.survey().tally([midnight(step.first) for step in self.steps])

    def survey(self) -> Survey:
        given = self.cleaned_data
        start, end = midnight(given["from"]), midnight(given["to"] + timedelta(days=1))
        return Survey(self.by, start, end, workflow=given["workflow"], origin=Origin(given["origin"]))


class WhichFigure(forms.Form):
    metric = forms.ChoiceField(
        choices=[("", "Choose"), *((key, f"{metric.title} ({metric.rate_unit})") for key, metric in METRICS.items())],
        error_messages={"invalid_choice": "There is no such metric. Use one from the template."},
    )

    def __init__(self, data: Any, by: Actor) -> None:
        super().__init__(data)
        self.fields["workflow"] = forms.ChoiceField(
            choices=_workflows(by) if by.workflows else [("", "All together"), *_workflows(by)],
            required=bool(by.workflows),
            error_messages=dict.fromkeys(["invalid_choice", "required"], "Name one of your workflows."),
        )
        self.order_fields(["metric", "workflow"])


class PriorForm(WhichFigure):
    """One figure, typed in or read from a row of a file."""

    value = forms.DecimalField(
        min_value=0,
        max_digits=15,
        decimal_places=6,
        help_text="In the unit shown with the metric. For a time, give the median.",
        error_messages={"invalid": "Give a plain number, such as 12.5."},
    )
    sample_size = forms.IntegerField(
        min_value=1, max_value=10**9, help_text="How many cases, resumes, writes or handoffs it was measured over."
    )
    currency = forms.CharField(required=False, max_length=3, help_text="For model cost only, such as USD.")

    def clean(self) -> None:
        given = self.cleaned_data
        if (metric := METRICS.get(given.get("metric", ""))) is None:
            return
        if metric.rate_is_percent and given.get("value", 0) > 100:
            self.add_error("value", "This is a percentage. Give a number from 0 to 100.")
        given["currency"] = given.get("currency", "").upper() if metric.unit == Unit.MONEY else ""
        if metric.unit == Unit.MONEY and not is_currency(given["currency"]):
            self.add_error("currency", "Give the cost's currency as three letters, such as USD.")

    def measured(self) -> Measured:
        return Measured(**self.cleaned_data)


class UploadForm(forms.Form):
    file = forms.FileField(label="CSV or XLSX file", widget=forms.FileInput(attrs={"accept": ".csv,.tsv,.xlsx"}))
