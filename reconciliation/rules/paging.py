"""Following a paged list to the end that its settings declare."""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, Literal

import httpx

from core.rules import jsontext
from reconciliation.rules import links
from reconciliation.rules.answers import named_values
from reconciliation.rules.templates import pick

StyleName = Literal[
    "none",
    "link_header",
    "next_url",
    "links_array",
    "cursor",
    "offset_token",
    "next_page_header",
    "has_more",
    "page_number",
    "offset",
    "start_at",
]


class Step(Enum):
    """Where the way to the next page comes from."""

    NONE = auto()
    LINK_HEADER = auto()
    LINKS_ARRAY = auto()
    FIELD = auto()
    HEADER = auto()
    LAST_ITEM = auto()
    PAGE_COUNT = auto()
    ITEM_COUNT = auto()


@dataclass(frozen=True)
class Style:
    label: str
    step: Step
    next_field: str = ""
    # The request parameter that takes the step's value. With none, that value is a URL.
    parameter: str = ""
    more_field: str = ""
    last_field: str = ""
    total_field: str = ""

    def adjusted(self, **given: str | None) -> "Style":
        changes: dict[str, Any] = {name: value for name, value in given.items() if value}
        return replace(self, **changes)


STYLES: dict[StyleName, Style] = {
    "none": Style("None: one answer always holds the whole list", Step.NONE),
    "link_header": Style("A Link header, as GitHub", Step.LINK_HEADER),
    "next_url": Style("The next page's URL in the answer", Step.FIELD, "next"),
    "links_array": Style("An array of links, as PayPal", Step.LINKS_ARRAY, "links"),
    "cursor": Style("A cursor, as Square", Step.FIELD, "cursor", "cursor"),
    "offset_token": Style("An offset token, as Airtable", Step.FIELD, "offset", "offset"),
    "next_page_header": Style("An X-Next-Page header, as GitLab", Step.HEADER, "X-Next-Page", "page"),
    "has_more": Style("has_more and the last ID, as Stripe", Step.LAST_ITEM, "id", "starting_after", "has_more"),
    "page_number": Style("Page numbers, from 0 or from 1", Step.PAGE_COUNT, parameter="page"),
    "offset": Style("A count of items to skip", Step.ITEM_COUNT, parameter="offset"),
    "start_at": Style("startAt and isLast, as Jira", Step.ITEM_COUNT, parameter="startAt", last_field="isLast"),
}

_SIGN_OF_MORE = re.compile(r"(^|_)(next|more|continuation)(_|$)|^(end_|after_)?cursor$|^after$")
_TOTAL = re.compile(r"(x_)?(count|total_(count|items|results|records|size|entries))")


class PagingMismatch(Exception):
    """The answers do not page as the style says, so their end cannot be told."""


@dataclass(frozen=True)
class Page:
    body: Any
    items: list[Any]
    headers: httpx.Headers


class Pager:
    """One pass through a list. The first request is made as it was written, whichever page the list starts from."""

    def __init__(self, style: Style, *, start: int = 0) -> None:
        """`start` is the page number or the offset that the first request already holds."""
        self.style, self.pages = style, 0
        self._start, self._count = start, 0
        self._distinct: set[str] = set()

    def after(self, page: Page) -> str | int | None:
        """The next page's URL or the value that asks for it, or None at the declared end."""
        known = len(self._distinct)
        self._distinct |= {jsontext.canonical(item) for item in page.items}
        self._count += len(page.items)
        self.pages += 1
        # Where pages count from 1, page 1 is the first page again. Any other repeat means that it was not turned.
        may_repeat = self.style.step == Step.PAGE_COUNT and self.pages == 2 and not self._start
        if page.items and len(self._distinct) == known and not may_repeat:
            raise PagingMismatch
        has_more = self._has_more(page)
        if has_more is False:
            return None
        next_value = self._next_value(page)
        # A mistyped field reads as the end of the list, on its very first page.
        if next_value is None and (has_more or (self.pages == 1 and _shows_more(page))):
            raise PagingMismatch
        return next_value

    def _has_more(self, page: Page) -> bool | None:
        """Whether the page says that more follow. None if the style has no field for that."""
        style = self.style
        if flag_field := style.more_field or style.last_field:
            if not isinstance(flag := pick(page.body, flag_field), bool):
                raise PagingMismatch
            return flag if style.more_field else not flag
        if style.total_field:
            if type(total := pick(page.body, style.total_field)) is not int or total < len(page.items):
                raise PagingMismatch
            # A mistyped total is often the size of this page, so a next page that is offered is still read.
            if len(self._distinct) < total:
                return True
            return False if self.pages > 1 or style.step in (Step.PAGE_COUNT, Step.ITEM_COUNT) else None
        return None

    def _next_value(self, page: Page) -> str | int | None:
        field = self.style.next_field
        value: object = None
        match self.style.step:
            case Step.LINK_HEADER:
                value = _single_url(_next_urls_in_header(page))
            case Step.LINKS_ARRAY:
                value = _single_url(_next_urls_in_array(pick(page.body, field)))
            case Step.FIELD:
                value = pick(page.body, field)
            case Step.HEADER:
                value = page.headers.get(field)
            case Step.LAST_ITEM if page.items:
                value = pick(page.items[-1], field)
            case Step.PAGE_COUNT if page.items:
                value = self._start + self.pages
            case Step.ITEM_COUNT if page.items:
                value = self._start + self._count
        if value is None or value is False or value == "":
            return None
        if not isinstance(value, str | int):
            raise PagingMismatch
        return value


def _next_urls_in_header(page: Page) -> set[str]:
    try:
        return links.next_links(page.headers.get("Link", ""))
    except ValueError:
        raise PagingMismatch from None


def _next_urls_in_array(array: Any) -> set[str]:
    listed = array if isinstance(array, list) else []
    named = (link for link in listed if links.is_next(str(pick(link, "rel") or pick(link, "relation"))))
    return {str(pick(link, "href") or pick(link, "url")) for link in named}


def _single_url(targets: set[str]) -> str | None:
    if len(targets) > 1:
        raise PagingMismatch
    return next(iter(targets), None)


def _shows_more(page: Page) -> bool:
    """Whether anything on the page suggests that more follow. False does not prove that none do."""
    fields = [*named_values(page.body), *named_values({name: page.headers[name] for name in _paging_headers(page)})]
    if _next_urls_in_header(page):
        return True
    says_no_more = any(value is False and _SIGN_OF_MORE.search(name) for name, value in fields)
    return not says_no_more and any(_is_sign_of_more(name, value, page) for name, value in fields)


def _paging_headers(page: Page) -> list[str]:
    return [name for name in page.headers if re.search("next-?(page|cursor|token)|total|continuation", name)]


def _is_sign_of_more(name: str, value: Any, page: Page) -> bool:
    if isinstance(value, list):
        return value is not page.items and bool(_next_urls_in_array(value))
    if name in ("is_last", "is_last_page", "last", "done"):
        return value is False
    if re.fullmatch(r"\d{1,18}", str(value)):
        if _TOTAL.fullmatch(name):
            return int(value) > len(page.items)
        if name.removeprefix("x_") == "total_pages":
            return int(value) > 1
    is_token = name == "offset" and isinstance(value, str) and not value.isdecimal()
    if isinstance(value, dict):
        return name == "next" and any(value.values())
    return bool(value and (is_token or _SIGN_OF_MORE.search(name)))
