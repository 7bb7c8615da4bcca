"""The inbox's forms."""

from datetime import date, datetime, time, timedelta
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.db.models import QuerySet
from django.forms.renderers import Jinja2
from django.http import QueryDict
from django.utils import timezone

from casekeep.dashboard.inbox.actions import MAX_SNOOZE
from casekeep.dashboard.inbox.filters import Filters
from casekeep.dashboard.inbox.sections import SECTIONS
from cases.models import Workflow
from core.db import prepared
from core.models import Actor
from core.web.forms import NameInput, Renderer

ANY = ("", "Any")
_KINDS = {section.key: section.kind for section in SECTIONS}
_AGES = [ANY, (1, "Over an hour"), (4, "Over 4 hours"), (24, "Over a day"), (168, "Over a week")]
_ORDERS = [("", "Soonest due"), ("amount", "Largest"), ("age", "Oldest")]


@prepared.Query
def _actors() -> QuerySet[Actor, tuple[str, bool]]:
    return Actor.objects.filter(is_active=True).order_by("name").values_list("name", "is_agent")


@prepared.Query
def _workflows() -> QuerySet[Workflow, str]:
    return Workflow.objects.order_by("name").values_list("name", flat=True)


class _QuickWidgets(Renderer):
    """Each option of a list is a template, and Django also ships its widgets for Jinja, which is quicker."""

    _jinja = Jinja2()

    def get_template(self, template_name: str) -> Any:
        if template_name.startswith("django/forms/widgets/"):
            return self._jinja.get_template(template_name)
        return super().get_template(template_name)


class FilterForm(forms.Form):
    """The query parameters of the inbox."""

    default_renderer = _QuickWidgets()

    # The rest are shown when one of them is in use, or on request.
    MAIN = ("q", "workflow", "min_amount", "order")

    section = forms.ChoiceField(required=False, choices=[(key, key) for key in _KINDS], widget=forms.HiddenInput)
    snoozed = forms.BooleanField(required=False, widget=forms.HiddenInput)
    q = forms.CharField(
        label="Search",
        required=False,
        max_length=500,
        widget=forms.SearchInput({"placeholder": "Words in a case, or its number", "data-key": "/"}),
    )
    workflow = NameInput(required=False, widget=forms.Select)
    min_amount = forms.DecimalField(label="Amount from", required=False, min_value=0, max_digits=20, decimal_places=4)
    max_amount = forms.DecimalField(label="Amount up to", required=False, min_value=0, max_digits=20, decimal_places=4)
    currency = NameInput(required=False)
    action = NameInput(required=False, widget=forms.TextInput({"list": "actions"}))
    agent = NameInput(required=False, widget=forms.Select)
    owner = NameInput(label="Case owner", required=False, widget=forms.Select)
    min_age_hours = forms.IntegerField(
        label="Waiting", required=False, min_value=0, max_value=100_000, widget=forms.Select(choices=_AGES)
    )
    due = forms.ChoiceField(required=False, choices=[ANY, ("soon", "Due soon"), ("late", "Late")])
    order = forms.ChoiceField(label="Show first", required=False, choices=_ORDERS)

    def __init__(self, query: QueryDict) -> None:
        given = query.copy()
        if given.get("order") == "due":
            del given["order"]
        super().__init__(given)

    def clean(self) -> None:
        least, most = self.cleaned_data.get("min_amount"), self.cleaned_data.get("max_amount")
        if least is not None and most is not None and most < least:
            self.add_error("max_amount", "This is less than the amount from. Give a larger one.")

    def offer_choices(self, person: Actor) -> None:
        """Fill the lists of names. Only a page that draws the form needs them."""
        actors = _actors()
        for field, names in {
            "workflow": [name for name in _workflows() if person.entitled_to(name)],
            "agent": [name for name, is_agent in actors if is_agent],
            "owner": [name for name, is_agent in actors if not is_agent],
        }.items():
            offered = dict.fromkeys(filter(None, [*names, self.data.get(field)]))
            self.fields[field].widget.choices = [ANY, *((name, name) for name in offered)]

    @property
    def chosen(self) -> dict[str, Any]:
        """The parameters that are given and valid."""
        self.is_valid()
        return {
            name: value for name, value in self.cleaned_data.items() if value is not False and value not in ("", None)
        }

    @property
    def has_more(self) -> bool:
        return any(field.data for field in self.visible_fields() if field.name not in self.MAIN)

    def in_words(self) -> list[tuple[str, str]]:
        """The label and value of each chosen filter, without the search."""
        words: dict[str, dict[Any, str]] = {
            "section": {each.key: each.title for each in SECTIONS},
            "order": dict(_ORDERS),
            "min_age_hours": dict(_AGES),
        }
        chosen = ((name, value) for name, value in self.chosen.items() if name != "q")
        return [(str(self[name].label), str(words.get(name, {}).get(value, value))) for name, value in chosen]

    def filters(self, **changes: str | None) -> Filters:
        chosen = self.chosen | changes
        chosen.pop("snoozed", None)
        return Filters.model_validate({"kind": _KINDS.get(chosen.pop("section", "") or ""), **chosen})

    def query(self, **changes: object) -> str:
        return urlencode({name: value for name, value in (self.chosen | changes).items() if value is not None})


class SaveViewForm(forms.Form):
    name = NameInput(
        max_length=60, help_text="Only you see it. It replaces any view of that name. Name no customer in it."
    )


class SnoozeForm(forms.Form):
    """It is sent with one of `presets`, or with a time."""

    preset = forms.CharField(required=False)
    until = forms.DateTimeField(
        label="Or until", required=False, widget=forms.DateTimeInput({"type": "datetime-local"})
    )

    def __init__(self, data: QueryDict | None, now: datetime) -> None:
        super().__init__(data)
        today = timezone.localdate(now)
        self.presets = {
            "1 hour": now + timedelta(hours=1),
            "4 hours": now + timedelta(hours=4),
            "Tomorrow morning": _morning(today + timedelta(days=1)),
            "Next Monday": min(_morning(today + timedelta(days=7 - today.weekday())), now + MAX_SNOOZE),
        }

    def clean(self) -> dict[str, Any]:
        until = self.presets.get(self.cleaned_data.get("preset", "")) or self.cleaned_data.get("until")
        if until is None and not self.errors:
            self.add_error("until", "Give a time, or choose one of the buttons above.")
        return {"until": until}


def _morning(day: date) -> datetime:
    return timezone.make_aware(datetime.combine(day, time(9)))


class BulkForm(forms.Form):
    decision = forms.ChoiceField(
        choices=[("approve", "Approve"), ("decline", "Decline")],
        error_messages={"required": "Choose whether to approve or decline."},
    )
    reason = forms.CharField(
        required=False,
        max_length=2000,
        widget=forms.Textarea(attrs={"rows": 2}),
        help_text="Needed to decline. It is kept with every one of these cases, so name no customer in it.",
    )

    def clean(self) -> None:
        if self.cleaned_data.get("decision") == "decline" and self.cleaned_data.get("reason") == "":
            self.add_error("reason", "Say why they are declined. Their agents will read it.")
