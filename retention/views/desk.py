"""What the privacy desk's pages share."""

import functools
import re
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django import forms
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpResponseBase

from core.pages import PageRequest, View, page
from core.rules.roles import Role
from retention.models import Record
from retention.queries.access import Reader, Reading
from retention.queries.requests import require_desk
from retention.rules.snippets import snippet

PER_PAGE = 50
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


def desk_page(view: View) -> View:
    """For privacy staff who are entitled to every workflow."""

    @functools.wraps(view)
    def guarded(request: PageRequest, /, **parameters: Any) -> HttpResponseBase:
        require_desk(request.user)
        return view(request, **parameters)

    return page(Role.PRIVACY)(guarded)


def paged(request: PageRequest, rows: QuerySet[Any, Any]) -> Page[Any]:
    return Paginator(rows, PER_PAGE).get_page(request.GET.get("page"))


@dataclass(frozen=True)
class Excerpt:
    reading: Reading
    text: str


def excerpts(records: QuerySet[Record], reader: Reader, *, around: str = "") -> list[Excerpt]:
    readings = reader.read_all(records).values()
    return [Excerpt(reading, snippet(reading.content, around=around)) for reading in readings]


def ids_in(values: list[str]) -> list[UUID]:
    """From checkboxes that the page itself drew."""
    return list(dict.fromkeys(UUID(value) for value in values if _UUID.fullmatch(value)))


class AddressField(forms.CharField):
    """An identifier, or the address of a page that has one, since that is what people have to hand."""

    def clean(self, value: Any) -> UUID | None:
        if not (text := super().clean(value)):
            return None
        if found := _UUID.search(text):
            return UUID(found[0])
        raise forms.ValidationError("Paste the address of its page, or its identifier.")


class ReasonForm(forms.Form):
    reason = forms.CharField(max_length=20_000, widget=forms.Textarea(attrs={"rows": 3}))
