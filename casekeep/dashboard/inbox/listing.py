"""What the inbox's page lists: the first few of every section, or a page of what matches its filters."""

from collections import Counter
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.core.paginator import Page, Paginator
from django.http import QueryDict

from casekeep.dashboard.inbox import front as fronts
from casekeep.dashboard.inbox.contents import load_inbox
from casekeep.dashboard.inbox.filters import Filters
from casekeep.dashboard.inbox.forms import FilterForm
from casekeep.dashboard.inbox.front import Front
from casekeep.dashboard.inbox.queue import Queue, Total
from casekeep.dashboard.inbox.rows import load_rows
from casekeep.dashboard.inbox.section import AnySection
from casekeep.dashboard.inbox.sections import BY_KIND, SECTIONS
from cases.rules.inputs import MAX_DECISIONS
from core.web.paging import BoundedPaginator, bound_for

PER_PAGE = 50


@dataclass(frozen=True)
class Tab:
    key: str
    title: str
    count: str
    query: str
    current: bool


@dataclass(frozen=True)
class Listed:
    page: Page[Any]
    rows: list[tuple[AnySection, UUID]]
    counts: Counter[str]
    # None if the list is too long to add up unasked.
    totals: list[Total] | None
    bounded: bool = False


def overview(front: Front) -> dict[str, Any]:
    sections = load_inbox(front)
    tabs = [
        Tab(each.section.key, each.section.title, each.count_label, f"section={each.section.key}", False)
        for each in sections
    ]
    tabs += _snoozed_tab(front, current=False)
    return {
        "sections": sections,
        "rows": [row for each in sections for row in each.items],
        "tabs": [Tab("all", "Everything", "", "", True), *tabs] if tabs else [],
    }


def filtered(front: Front, form: FilterForm, query: QueryDict) -> dict[str, Any]:
    filters, snoozed = form.filters(), "snoozed" in form.chosen
    section = BY_KIND.get(filters.kind or "")
    if section and filters.are_plain and form.is_valid() and not snoozed and "totals" not in query:
        listed = _front_of(section, front, query.get("page"))
    else:
        listed = _all_that_match(front, form, query.get("page"))
    counts, label = listed.counts, fronts.count_label if listed.bounded else "{:,}".format
    tabs = [
        Tab(each.key, each.title, label(counts[each.kind]), form.query(section=each.key), each is section)
        for each in SECTIONS
        if not snoozed and (counts[each.kind] or each is section)
    ]
    everything = Tab("all", "Everything", "", form.query(section=None, snoozed=None), not (section or snoozed))
    sums = (each for each in listed.totals or () if each.currency and each.kind == (filters.kind or "approval"))
    return {
        "page": listed.page,
        "bulk_limit": MAX_DECISIONS,
        "section": section,
        "rows": load_rows(front.reader, listed.rows),
        "tabs": [everything, *tabs, *_snoozed_tab(front, current=snoozed)],
        "approvals": counts["approval"] if filters.kind in (None, "approval") and not snoozed else 0,
        "sums": sorted(sums, key=lambda each: each.currency),
        "uncounted": listed.totals is None,
    }


def _front_of(section: AnySection, front: Front, number: str | None) -> Listed:
    bound = bound_for(number, PER_PAGE, fronts.MAX_COUNT)
    first = front.first(bound + 1, section.kind).get(section, [])
    page = BoundedPaginator(first, PER_PAGE, bound).get_page(number)
    counts = Counter({each.kind: count for each, count in front.counts.items()})
    is_short = counts[section.kind] <= fronts.MAX_COUNT
    totals = Queue(front.reader, Filters(kind=section.kind)).totals() if is_short else None
    return Listed(page, [(section, pk) for pk in page], counts, totals, bounded=True)


def _all_that_match(front: Front, form: FilterForm, number: str | None) -> Listed:
    snoozed = "snoozed" in form.chosen
    queue = Queue(front.reader, form.filters(), snoozed=snoozed)
    of_every_kind = Queue(front.reader, form.filters(section=None), snoozed=snoozed) if queue.filters.kind else queue
    totals = of_every_kind.totals() if form.is_valid() else []
    counts: Counter[str] = Counter()
    for total in totals:
        counts[total.kind] += total.count
    count = counts[queue.filters.kind] if queue.filters.kind else counts.total()
    page = Paginator(range(count), PER_PAGE).get_page(number)
    entries = queue.entries(limit=PER_PAGE, offset=page.start_index() - 1) if count else []
    return Listed(page, [(each.section, each.pk) for each in entries], counts, totals)


def _snoozed_tab(front: Front, *, current: bool) -> list[Tab]:
    count = len(front.put_aside)
    return [Tab("snoozed", "Snoozed", f"{count:,}", "snoozed=True", current)] if count or current else []
