"""Reading a list from a JSON API, a page at a time."""

import time
from collections.abc import Callable
from typing import Any

import httpx

from core.outbound import Answer
from core.rules import addresses, jsontext
from reconciliation.connectors.base import CannotTell
from reconciliation.connectors.http_settings import Search
from reconciliation.rules import answers
from reconciliation.rules.answers import Status
from reconciliation.rules.faults import Fault
from reconciliation.rules.paging import Page, Pager, PagingMismatch
from reconciliation.rules.templates import pick

# Given a URL, a body and the seconds that are left.
Fetch = Callable[[str, Any, float], Answer]

_NOT_READY = (Status.FAILED, Status.PENDING)


def find(search: Search, fetch: Fetch, key: str, *, first_url: str, body: Any, timeout: float) -> tuple[list[Any], int]:
    """The records that hold the key, and how many pages the list has."""
    deadline = time.monotonic() + timeout
    requests: list[tuple[httpx.URL, Any]] = []
    matches: list[Any] = []

    def read(url: httpx.URL, body: Any) -> Page:
        if addresses.origin(str(url)) != addresses.origin(first_url):
            raise CannotTell(Fault.REDIRECTED)
        if (left := deadline - time.monotonic()) <= 0:
            raise CannotTell(Fault.TIMEOUT)
        requests.append((url, body))
        page = _page(search, fetch(str(url), body, left))
        # A record that shifts from one page to the next is still one record; two on one page are two.
        matches.extend([item for item in page.items if pick(item, search.key_field) == key and item not in matches])
        return page

    _read_to_end(search, read, httpx.URL(first_url), body)
    pages = len(requests)
    # When the list loses an item, a record can move to a page that was already read. Going back cannot miss it.
    for request in requests[-2::-1] if search.paging else ():
        if not matches:
            read(*request)
    return matches, pages


def _read_to_end(search: Search, read: Callable[[httpx.URL, Any], Page], url: httpx.URL, body: Any) -> None:
    """Read each page, up to the end that the settings declare. With none declared, as far as can be guessed."""
    requested = set()
    pager: Pager | None = None
    while (request := (url, jsontext.canonical(body))) not in requested:
        requested.add(request)
        page = read(url, body)
        pager = pager or _pager(search, page, url, body)
        try:
            if (next_value := pager.after(page)) is None:
                return
            if not (parameter := pager.style.parameter):
                url = url.join(str(next_value))
            elif search.paging_in_body:
                body = {**(body or {}), parameter: next_value}
            else:
                url = url.copy_set_param(parameter, next_value)
        except (PagingMismatch, httpx.InvalidURL):
            break
    # With no paging declared, stopping early loses nothing: the search is never taken for whole.
    if search.paging:
        raise CannotTell(Fault.PAGING_MISMATCH)


def _pager(search: Search, first: Page, url: httpx.URL, body: Any) -> Pager:
    style = search.style(has_link_header="Link" in first.headers)
    start = str(pick(body, style.parameter) if search.paging_in_body else url.params.get(style.parameter))
    return Pager(style, start=int(start) if start.isdecimal() else 0)


def _page(search: Search, answer: Answer) -> Page:
    body = answer.json()
    if answer.status != 200:
        raise CannotTell.because_of(answer)
    # Where the list is part of something that has an ID, such as an order, the status is that thing's own.
    if answers.reports_error(body) or (pick(body, "id") is None and answers.status_of(body) in _NOT_READY):
        raise CannotTell(Fault.ERROR_ANSWER, status=answer.status)
    items = body if isinstance(body, list) else pick(body, search.items)
    # Some APIs, such as Square's, leave an empty list out.
    if items is None and body == {} and search.paging == "cursor":
        items = []
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise CannotTell.because_of(answer)
    return Page(body, items, answer.headers)
