"""The forms for service levels, working hours, absence and reassignment."""

from collections.abc import Iterable
from datetime import date
from typing import Any
from uuid import UUID

from django import forms
from django.db.models import QuerySet
from django.http import QueryDict

from casekeep.dashboard.team.kinds import KINDS
from casekeep.dashboard.team.models import WEEKDAYS, WorkingHours
from cases.forms.fields import TextInput, TimeInput, option
from cases.models import Workflow
from cases.queries import ownership
from cases.queries.schemas import CaseSummary
from core.db import clock
from core.models import Actor
from core.rules.roles import Role
from core.web.forms import LinesField, NameInput, PeriodField
from core.web.middleware import known_zones


class Pick(forms.ModelChoiceField):  # type: ignore[type-arg]
    """A choice of rows, which its form supplies."""

    default_error_messages = {"invalid_choice": "That is no longer offered. Choose again."}

    def __init__(self, empty_label: str, **kwargs: Any) -> None:
        super().__init__(None, empty_label=empty_label, **kwargs)


def _supply(form: forms.Form, **rows: QuerySet[Any]) -> None:
    for name, queryset in rows.items():
        field: Any = form.fields[name]
        field.queryset = queryset


def _workflows(by: Actor) -> QuerySet[Workflow]:
    workflows = Workflow.objects.order_by("name")
    return workflows.filter(name__in=by.workflows) if by.workflows else workflows


def _zones() -> list[tuple[str, str]]:
    places = sorted(name for name in known_zones() if "/" in name and not name.startswith("Etc/"))
    return [("UTC", "UTC"), *((name, name.replace("_", " ")) for name in places)]


class LevelForm(forms.Form):
    workflow = Pick("Every workflow", required=False, help_text="A workflow's own level comes before the one for all.")
    kind = forms.ChoiceField(label="Kind of item", choices=KINDS)
    within = PeriodField(label="Due within", help_text="Working time, from when it begins to wait. A day is 24 hours.")
    warn_before = PeriodField(label="Warn this long before", unit="minutes", help_text="Those who can do it are told.")
    hours = Pick("Round the clock", label="Working hours", required=False)
    escalate_to = Pick("Nobody else", label="When it is missed, tell the managers and", required=False)

    def __init__(self, data: QueryDict | None, by: Actor, initial: dict[str, Any]) -> None:
        super().__init__(data, initial=initial)
        staff = Actor.objects.filter(is_active=True, is_agent=False, roles__overlap=[Role.REVIEWER, Role.MANAGER])
        hours = WorkingHours.objects.order_by("name")
        _supply(self, workflow=_workflows(by), hours=hours, escalate_to=staff.order_by("name"))
        if by.workflows:
            workflow: Any = self.fields["workflow"]
            workflow.required, workflow.empty_label = True, None


class DatesField(LinesField):
    def prepare_value(self, value: Any) -> Any:
        return super().prepare_value(list(map(str, value)) if isinstance(value, list) else value)

    def clean(self, value: Any) -> list[Any]:
        days = []
        for line in super().clean(value):
            try:
                days.append(date.fromisoformat(line))
            except ValueError:
                raise forms.ValidationError(f"“{line[:40]}” is not a date. Write it as 2030-12-25.") from None
        return days


class HoursForm(forms.Form):
    name = NameInput(help_text="Such as “Berlin office”.")
    zone = forms.ChoiceField(label="Time zone", choices=_zones, help_text="The hours follow its summer time.")
    weekdays = forms.TypedMultipleChoiceField(
        label="Working days",
        choices=WEEKDAYS,
        coerce=int,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Tick at least one day."},
    )
    opens = forms.TimeField(label="From", widget=forms.TimeInput({"type": "time"}, format="%H:%M"))
    closes = forms.TimeField(
        label="To",
        widget=forms.TimeInput({"type": "time"}, format="%H:%M"),
        help_text="An earlier time is on the next day. The same time means 24 hours.",
    )
    days_off = DatesField(required=False, help_text="One to a line, as 2030-12-25.", widget=forms.Textarea({"rows": 4}))


class AbsenceForm(forms.Form):
    person = Pick("Choose a reviewer", label="Who is away")
    starts_at = TimeInput(label="From", help_text="Left empty, from now.")
    ends_at = TimeInput(label="Back at", required=True)
    cover = Pick("Every reviewer", label="Covered by", required=False)

    def __init__(self, data: QueryDict | None, by: Actor) -> None:
        super().__init__(data, initial={"person": by.pk})
        reviewers = ownership.active_reviewers().order_by("name")
        theirs = [each.pk for each in reviewers if ownership.may_set_absence(each, by)]
        _supply(self, person=reviewers.filter(pk__in=theirs), cover=reviewers.all())


class MoveFilter(forms.Form):
    """Whose cases to move, and to whom. Sending it changes nothing."""

    owner = Pick("No owner", label="From", required=False)
    workflow = Pick("Every workflow", required=False)
    to = Pick("Choose a reviewer", error_messages={"required": "Choose who gets the cases."})

    field_order = ["owner", "to"]

    def __init__(self, data: QueryDict, by: Actor) -> None:
        super().__init__(data if "to" in data else None, initial={"owner": data.get("owner")})
        # Someone who has left can still own cases.
        people = Actor.objects.filter(is_agent=False).order_by("name")
        present = ownership.active_reviewers().exclude(pk__in=ownership.away(clock.now()).values("person"))
        _supply(self, owner=people, workflow=_workflows(by), to=present.order_by("name"))

    def clean(self) -> dict[str, Any]:
        if (to := self.cleaned_data.get("to")) and to == self.cleaned_data.get("owner"):
            self.add_error("to", "They own these already. Choose someone else.")
        return self.cleaned_data


class CaseTicks(forms.TypedMultipleChoiceField):
    """It takes a case that has since left the list, so that the action can leave it out and name it."""

    widget = forms.CheckboxSelectMultiple
    default_error_messages = {"required": "Tick at least one case."}

    def valid_value(self, value: str) -> bool:
        return True


class ReassignForm(forms.Form):
    case_ids = CaseTicks(label="Cases", coerce=UUID)
    reason = TextInput(rows=2, help_text="The new owner reads it, and it is kept in each case's history.")

    def __init__(self, data: QueryDict | None, cases: Iterable[CaseSummary]) -> None:
        choices = [(str(case.id), option(f"Case {case.number}", (case.objective or "")[:160])) for case in cases]
        super().__init__(data, initial={"case_ids": [id for id, _ in choices]})
        ticks: Any = self.fields["case_ids"]
        ticks.choices = choices
