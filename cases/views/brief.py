"""The brief as pages show it: the items that an agent is given, each with links to what a person can do about it."""

from collections.abc import Iterator
from dataclasses import replace
from uuid import UUID

from cases.rules.brief.structure import Item, ItemKind, ItemOrigin, Topic
from cases.views.case_page import CasePage
from cases.views.steps import Button, button, button_for


def brief_sections(
    case_page: CasePage, *, without: UUID | None = None
) -> list[tuple[Topic, list[tuple[Item, list[Button]]]]]:
    """`without` is something that the page already shows."""
    items = tuple(item for item in case_page.brief.items if without is None or item.about != without)
    return [
        (section.topic, [(item, [*_to_act(item, case_page), *_to_read(item)]) for item in section.items])
        for section in replace(case_page.brief, items=items).sections
    ]


def _to_read(item: Item) -> Iterator[Button]:
    if item.kind == ItemKind.EFFECT and item.about:
        yield button("See the attempt", "reconcile", item.about)
    elif item.kind == ItemKind.AUTHORITY and item.about:
        yield button("See the proposal", "review-proposal", item.about)
    elif item.kind in (ItemKind.CONFLICT, ItemKind.DECISION) and item.about:
        yield button("See the readings", "decide-conflict", item.about)
    elif item.record and (item.kind in (ItemKind.RECORD, ItemKind.PINNED_RECORD) or _is_cut(item)):
        yield button("Open the record", "case-record", item.record)


def _to_act(item: Item, case_page: CasePage) -> Iterator[Button]:
    if not case_page.decides:
        return
    record = case_page.record
    if item.kind == ItemKind.BLOCKER:
        of_outcomes = (blocker for outcome in record.outcomes for blocker in outcome.blockers)
        alike = (each for each in (*record.blockers, *of_outcomes) if each.code == item.code)
        blocker = next((each for each in alike if not item.outcomes or each.outcome in item.outcomes), None)
        # A wait has an item of its own.
        if blocker and not blocker.wait and (found := button_for(record, blocker)):
            yield found
    elif item.kind == ItemKind.WAIT and any(each.id == item.about and not each.ended_at for each in record.waits):
        yield button("End the wait", "end-wait", item.about)
        yield button("Give it more time", "extend-wait", item.about)
    elif item.kind == ItemKind.QUESTION and item.origin == ItemOrigin.AGENT:
        yield button("Answer it", "answer-question", item.about)
    elif item.kind == ItemKind.OPEN_QUESTION and case_page.is_open:
        yield button("Answer it", "checkpoint-by-hand", record.id)
    elif item.kind == ItemKind.LIMIT and item.standing == "overdue":
        yield button("Set the next review", "amend-case", record.id)


def _is_cut(item: Item) -> bool:
    return any(quote.shortened for quote in item.quotes)
