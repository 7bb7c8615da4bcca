"""What the address of a list may ask for."""

import re
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import QueryDict

from casekeep.inbox.sections import cases_waiting
from cases.models import Case, Workflow
from cases.queries.cases import find
from cases.rules.vocabulary import CaseStatus, Origin
from core.models import Actor
from retention.queries.access import Reader

ANY, NOBODY = ("", "Any"), "none"
_CASE_NUMBER = re.compile(r"(?:case\s*)?#?([0-9]{1,18})", re.IGNORECASE)


def position(query: QueryDict, name: str) -> int | None:
    """A paging number. One that makes no sense leads to the first page."""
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
        return self._narrowed(text=self.cleaned_data["q"]) if self.is_valid() else Case.objects.none()

    def numbered(self) -> Case | None:
        """The case whose number was searched for. The same digits may also be in other cases, as an order's are."""
        match = _CASE_NUMBER.fullmatch(self.cleaned_data["q"]) if self.is_valid() else None
        return self._narrowed().filter(number=match[1]).select_related("owner").first() if match else None

    def _narrowed(self, text: str | None = None) -> QuerySet[Case]:
        asked = self.cleaned_data
        cases = find(self.reader, status=asked["status"], workflow=asked["workflow"], text=text)
        if asked["owner"]:
            cases = cases.filter(owner=None if asked["owner"] == NOBODY else asked["owner"])
        if asked["origin"]:
            cases = cases.filter(origin=asked["origin"])
        if asked["attention"]:
            first, *rest = (waiting for _, waiting in cases_waiting(self.reader.now))
            cases = cases.filter(pk__in=first.union(*rest, all=True))
        return cases
