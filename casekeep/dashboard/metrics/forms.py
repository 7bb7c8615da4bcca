"""The dashboard's filters, and the forms for the prior process's figures."""

from datetime import date, timedelta
from typing import Any
from urllib.parse import urlencode

from babel.numbers import is_currency
from django import forms
from django.http import QueryDict
from django.utils import timezone

from casekeep.dashboard.metrics import periods
from casekeep.dashboard.metrics.actions import NewPriorFigure
from casekeep.dashboard.metrics.catalogue import METRICS, Unit
from casekeep.dashboard.metrics.periods import midnight
from casekeep.dashboard.metrics.queries import MetricsQuery, Tally
from cases.models import Workflow
from cases.rules.vocabulary import Origin
from core.db import clock
from core.errors import Invalid
from core.models import Actor

DEFAULT_PERIOD = timedelta(weeks=6)


def workflow_choices(by: Actor) -> list[tuple[str, str]]:
    return [(name, name) for name in sorted(by.workflows or Workflow.objects.values_list("name", flat=True))]


def cleaned(form: forms.Form) -> dict[str, Any]:
    """The values of a form that was read from the address, for a page that cannot be drawn without them."""
    if not form.is_valid():
        raise Invalid({name: str(errors[0]) for name, errors in form.errors.items()})
    return form.cleaned_data


class DayField(forms.DateField):
    def __init__(self) -> None:
        super().__init__(required=False, widget=forms.DateInput(attrs={"type": "date"}))

    def validate(self, value: date | None) -> None:
        if value and not 1900 <= value.year < 9000:
            raise forms.ValidationError("Give a year from 1900 to 8999.")


class FilterForm(forms.Form):
    def __init__(self, asked: QueryDict, by: Actor) -> None:
        today = timezone.localdate(clock.now())
        defaults = {
            "from": str(today - DEFAULT_PERIOD + timedelta(days=1)),
            "to": str(today),
            "origin": Origin.LIVE.value,
        }
        super().__init__(defaults | {name: value for name, value in asked.dict().items() if value})
        self.by = by
        origins = [(Origin.LIVE.value, "Live work"), (Origin.TRANSCRIPT.value, "Imported history")]
        self.fields = {
            "from": DayField(),
            "to": DayField(),
            "workflow": forms.ChoiceField(choices=[("", "All"), *workflow_choices(by)], required=False),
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
    def query(self) -> str:
        """The filters, for a link to another page."""
        return urlencode({name: self.data[name] for name in self.fields if name in self.data})

    def query_for(self, days: periods.Step, **more: str) -> str:
        kept = {name: self.data[name] for name in ("workflow", "origin") if name in self.data}
        return urlencode({"from": days.first, "to": days.last} | kept | more)

    @property
    def period(self) -> periods.Step:
        return periods.Step(self.cleaned_data["from"], self.cleaned_data["to"])

    @property
    def steps(self) -> list[periods.Step]:
        return periods.steps(self.cleaned_data["from"], self.cleaned_data["to"])

    def tally(self) -> Tally:
        return self.metrics_query().tally(
            [midnight(step.first) for step in self.steps], midnight(self.period.before.first)
        )

    def metrics_query(self) -> MetricsQuery:
        given = self.cleaned_data
        return MetricsQuery(self.by, *self.period.bounds, workflow=given["workflow"], origin=Origin(given["origin"]))


class PriorFigureKeyForm(forms.Form):
    metric = forms.ChoiceField(
        choices=[("", "Choose"), *((key, f"{metric.title} ({metric.rate_unit})") for key, metric in METRICS.items())],
        error_messages={"invalid_choice": "There is no such metric. Use one from the template."},
    )

    def __init__(self, data: Any, by: Actor) -> None:
        super().__init__(data)
        self.fields["workflow"] = forms.ChoiceField(
            choices=workflow_choices(by) if by.workflows else [("", "All together"), *workflow_choices(by)],
            required=bool(by.workflows),
            error_messages=dict.fromkeys(["invalid_choice", "required"], "Name one of your workflows."),
        )
        self.order_fields(["metric", "workflow"])


class PriorForm(PriorFigureKeyForm):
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

    def new_figure(self) -> NewPriorFigure:
        return NewPriorFigure(**self.cleaned_data)


class UploadForm(forms.Form):
    file = forms.FileField(label="CSV or XLSX file", widget=forms.FileInput(attrs={"accept": ".csv,.tsv,.xlsx"}))
