"""The query parameters of the list of cases."""

import re
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import QueryDict

from casekeep.dashboard.inbox.sections import needing_attention
from cases.models import Case, Workflow
from cases.queries.cases import find
from cases.rules.vocabulary import CaseStatus, Origin
from core.models import Actor
from retention.queries.access import Reader
from retention.rules.case_numbers import case_number_in

ANY, NOBODY = ("", "Any"), "none"


def cursor_from(query: QueryDict, name: str) -> int | None:
    """A `before` or `after` parameter. An invalid one is None, which gives the first page."""
    given = query.get(name, "")
    return int(given) if re.fullmatch(r"[0-9]{1,18}", given) else None


class CaseFilters(forms.Form):
    q = forms.CharField(
        label="Search",
        required=False,
        max_length=500,
        widget=forms.SearchInput(attrs={"placeholder": "Any words in a case, or its number"}),
    )
    status = forms.ChoiceField(required=False, choices=[ANY, *((each.value, each.title()) for each in CaseStatus)])
    workflow = forms.ChoiceField(required=False)
    owner = forms.ChoiceField(required=False)
    origin = forms.ChoiceField(required=False, choices=[ANY, (Origin.LIVE, "Live"), (Origin.TRANSCRIPT, "Imported")])
    attention = forms.ChoiceField(required=False, choices=[ANY, ("needed", "Needs attention")])

    def __init__(self, query: QueryDict, reader: Reader) -> None:
        super().__init__(query)
        self.reader = reader
        names = Workflow.objects.order_by("name").values_list("name", flat=True)
        people = Actor.objects.filter(is_agent=False).order_by("name").values_list("pk", "name")
        fields: dict[str, Any] = self.fields
        fields["workflow"].choices = [ANY, *((name, name) for name in names if reader.by.entitled_to(name))]
        fields["owner"].choices = [ANY, (NOBODY, "No owner"), *people]

    def matching(self) -> QuerySet[Case]:
        return self._filtered(text=self.cleaned_data["q"]) if self.is_valid() else Case.objects.none()

    def case_by_number(self) -> Case | None:
        """The case whose number was searched for. The same digits may also be in other cases, as an order's are."""
        number = case_number_in(self.cleaned_data["q"]) if self.is_valid() else None
        return self._filtered().filter(number=number).select_related("owner").first() if number else None

    def _filtered(self, text: str | None = None) -> QuerySet[Case]:
        data = self.cleaned_data
        cases = find(self.reader, status=data["status"], workflow=data["workflow"], text=text)
        if data["owner"]:
            cases = cases.filter(owner=None if data["owner"] == NOBODY else data["owner"])
        if data["origin"]:
            cases = cases.filter(origin=data["origin"])
        return needing_attention(cases, self.reader.now) if data["attention"] else cases
