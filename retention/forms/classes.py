"""Adding and changing a retention class, and recording the event that starts its period."""

import re
from contextlib import suppress
from typing import Any

from django import forms
from django.utils.text import Truncator

from core.admin.operations import Edit, Operation
from core.db import clock
from core.models import Actor
from core.rules.types import validate
from core.web.forms import LinesField, NameInput, explained
from retention.actions import classes, events
from retention.display.wording import period_words, rule_words
from retention.forms.fields import CaseField
from retention.models import RetentionClass
from retention.queries import forecasts
from retention.rules.inputs import ClassRule, NewClass, NewEvent
from retention.rules.vocabulary import Disposal, Trigger
from retention.schedule.periods import read_period
from retention.schedule.text import UncertainError

_TRIGGERS = {
    Trigger.CREATED: "When the record is first written, or promoted.",
    Trigger.CASE_CLOSED: "When its case closes.",
    Trigger.SUPERSEDED: "When a new version replaces it.",
    Trigger.EVENT: "When you record an event, such as the end of a contract.",
}
_ACTIONS = {
    Disposal.ERASE: "It is destroyed.",
    Disposal.REVIEW: "A person decides whether to destroy, extend or reclassify it.",
    Disposal.KEEP: "Nothing: it is kept permanently.",
}


class CalendarPeriodField(forms.CharField):
    """An ISO 8601 duration, typed in words or as it is."""

    def clean(self, value: Any) -> str | None:
        text: str = super().clean(value)
        if not text:
            return None
        # A schedule's bare 0 is a period. Typed here, it could mean none.
        if any(map(str.isalpha, text)):
            with suppress(UncertainError):
                # `period_words` writes thousands with a comma.
                return read_period(re.sub(r"(?<=\d),(?=\d{3}\b)", "", text))
        raise forms.ValidationError("Give up to 500 years, with units: 7 years, 1 year 6 months, or 2 weeks.")


class ClassForm(Operation[RetentionClass]):
    name = forms.CharField()
    reason = forms.CharField(widget=forms.Textarea, help_text="Why these records are kept. Each record's page says it.")
    trigger = forms.ChoiceField(label="The period starts", choices=explained(_TRIGGERS), widget=forms.RadioSelect)
    period = CalendarPeriodField(
        required=False, max_length=100, help_text="Such as 7 years or 30 days. With none, it never ends."
    )
    action = forms.ChoiceField(label="When it ends", choices=explained(_ACTIONS), widget=forms.RadioSelect)
    legal_duty = forms.BooleanField(
        label="The law demands this period", required=False, help_text="An erasure then waits until the period ends."
    )
    owner = forms.ChoiceField(help_text="Who answers for this rule.")
    purposes = LinesField(required=False, help_text="One to a line. Its records may be used only for these.")

    def prepare(self) -> None:
        people = Actor.objects.filter(is_agent=False, is_active=True).order_by("name").values_list("name", flat=True)
        owner = self.fields["owner"]
        assert isinstance(owner, forms.ChoiceField)
        owner.choices, owner.initial = [(name, name) for name in people], self.by.name

    def terms(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in ClassRule.model_fields}


class AddClass(ClassForm):
    field_order = ["code"]

    code = NameInput(in_urls=True, help_text="Workers file records by it. It cannot be changed later.")

    def perform(self) -> RetentionClass:
        asked = validate(NewClass, self.terms() | {"code": self.cleaned_data["code"]})
        return classes.add_class(asked=asked, by=self.by)


class ChangeClass(ClassForm, Edit[RetentionClass]):
    def prepare(self) -> None:
        super().prepare()
        self.initial = {name: getattr(self.row, name) for name in ClassRule.model_fields} | {
            "owner": (self.row.owner or self.by).name,
            "period": self.row.period and period_words(self.row.period),
        }

    def forecast(self) -> forecasts.Forecast:
        return forecasts.of_changing([(self.row, validate(ClassRule, self.terms()))], clock.now())

    def perform(self) -> RetentionClass:
        return classes.change_class(code=self.row.code, rule=validate(ClassRule, self.terms()), by=self.by)


class EventForm(Operation[RetentionClass]):
    case = CaseField(required=False)
    subject = forms.CharField(
        label="Or a person", required=False, help_text="As cases name them, such as email:customer@example.com."
    )
    at = forms.DateTimeField(
        label="When it happened",
        required=False,
        widget=forms.DateTimeInput({"type": "datetime-local"}),
        help_text="With none, now. If the period since then has already run out, it ends at once.",
    )

    def forecast(self) -> forecasts.Forecast:
        return events.preview(asked=self._event(), by=self.by)

    def perform(self) -> RetentionClass:
        events.record_event(asked=self._event(), by=self.by)
        return self.row

    def _event(self) -> NewEvent:
        given = {name: value for name, value in self.cleaned_data.items() if value}
        return validate(NewEvent, given | {"retention_class": self.row.code})


class ClassChoice(forms.ChoiceField):
    """A class's code, chosen by its name and its rule."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(choices=self._choices, **kwargs)

    @staticmethod
    def _choices() -> list[tuple[str, str]]:
        rows = RetentionClass.objects.order_by("code")
        named = [(row.code, f"{row.code}: {Truncator(row.name).chars(50)}, {rule_words(row.rule)}") for row in rows]
        return [("", "Choose a class"), *named]
