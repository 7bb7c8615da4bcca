"""The read log's filters, which its list of people and its exports share."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Q, QuerySet
from django.http import QueryDict
from django.utils import timezone

from core.models import Actor, Token
from retention.forms.fields import UUID_PATTERN, AddressField, CaseField
from retention.models import PrivacyRequest, Read, Record
from retention.queries import reads
from retention.queries.requests import load

_YEARS = "Give a year from 1900 to 8999."


class DayField(forms.DateField):
    widget = forms.DateInput(attrs={"type": "date"})
    default_validators = [MinValueValidator(date(1900, 1, 1), _YEARS), MaxValueValidator(date(8999, 12, 31), _YEARS)]


class TokenField(forms.ModelChoiceField):  # type: ignore[type-arg]
    def label_from_instance(self, obj: Token) -> str:
        return f"…{obj.hint}, {obj.actor.name}"


@dataclass(frozen=True)
class Selection:
    reads: QuerySet[Read]
    # Of all that those reads served, the records that were asked about.
    records: QuerySet[Record]
    request: PrivacyRequest | None = None
    # With a token, its holder's reads that the other filters let through, and that were not made with it.
    by_other_means: QuerySet[Read] | None = None


class ReadFilters(forms.Form):
    actor = forms.ModelChoiceField(
        Actor.objects.order_by("name"), to_field_name="name", label="Reader", required=False, empty_label="Anyone"
    )
    token = TokenField(Token.objects.none(), required=False, empty_label="Any")
    since = DayField(label="From", required=False)
    until = DayField(label="To", required=False)
    case = CaseField(required=False)
    record = AddressField(required=False, widget=forms.TextInput(attrs={"placeholder": "Its page's address"}))
    request = forms.UUIDField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: QueryDict) -> None:
        super().__init__(data)
        # There can be a token for every case, so one of those is offered only once a read has linked to it.
        chosen = [data["token"]] if UUID_PATTERN.fullmatch(data.get("token", "")) else []
        offered = Token.objects.filter(Q(scope=None) | Q(pk__in=chosen)).select_related("actor")
        self.fields["token"].queryset = offered.order_by("actor__name", "-created_at")  # type: ignore[attr-defined]

    def clean(self) -> dict[str, Any]:
        asked = self.cleaned_data
        if asked.get("since") and asked.get("until") and asked["until"] < asked["since"]:
            self.add_error("until", "This is before the first day. Choose a later one.")
        return asked

    def selection(self, by: Actor) -> Selection:
        """Nothing, if a filter is invalid."""
        if not self.is_valid():
            return Selection(Read.objects.none().order_by("id"), Record.objects.none())
        asked = self.cleaned_data
        request = load(asked["request"], by) if asked["request"] else None
        of = reads.records_of(case=asked["case"], record=asked["record"], request=request)
        rows = reads.find(
            actor=asked["actor"] and asked["actor"].name,
            since=asked["since"] and _start_of(asked["since"]),
            until=asked["until"] and _start_of(asked["until"] + timedelta(days=1)),
            of=of,
        )
        records = Record.objects.all() if of is None else of
        if token := asked["token"]:
            theirs = rows.filter(actor=token.actor)
            return Selection(theirs.filter(token=token), records, request, theirs.exclude(token=token))
        return Selection(rows, records, request)


def _start_of(day: date) -> datetime:
    return timezone.make_aware(datetime.combine(day, time()))
