"""What the privacy desk's pages share."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpResponseBase

from core.db.transactions import lock_names
from core.rules.roles import Role
from core.web.binding import form_page, row_lock
from core.web.pages import PageRequest, View, page
from retention.actions.destruction import HOLD_LOCK
from retention.forms.fields import UUID_PATTERN
from retention.models import PrivacyRequest, Record
from retention.queries.access import Reader, Reading
from retention.queries.requests import require_desk
from retention.rules.snippets import snippet

PER_PAGE = 50


def desk_page(view: View) -> View:
    """For privacy staff who are entitled to every workflow."""
    return page(Role.PRIVACY)(desk_only(view))


def desk_form(*, lock: Callable[..., object] | None) -> Callable[[View], View]:
    """A `desk_page` that takes a form."""
    return lambda view: form_page(Role.PRIVACY, lock=lock)(desk_only(view))


def desk_only(view: View) -> View:
    @functools.wraps(view)
    def guarded(request: PageRequest, /, **parameters: Any) -> HttpResponseBase:
        require_desk(request.user)
        return view(request, **parameters)

    return guarded


def lock_holds(**_: object) -> None:
    lock_names([HOLD_LOCK])


lock_request = row_lock(PrivacyRequest, "request_id")


def paged(request: PageRequest, rows: QuerySet[Any, Any], size: int = PER_PAGE) -> Page[Any]:
    return Paginator(rows, size).get_page(request.GET.get("page"))


@dataclass(frozen=True)
class Excerpt:
    reading: Reading
    text: str


def excerpts(records: QuerySet[Record], reader: Reader, *, around: str = "") -> list[Excerpt]:
    readings = reader.read_all(records).values()
    return [Excerpt(reading, snippet(reading.content, around=around)) for reading in readings]


def ids_in(values: list[str]) -> list[UUID]:
    """From checkboxes that the page itself drew."""
    return list(dict.fromkeys(UUID(value) for value in values if UUID_PATTERN.fullmatch(value)))
