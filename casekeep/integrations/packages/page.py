"""A package as one web page, for its recipient to read."""

from collections.abc import Iterable, Iterator
from typing import Any
from uuid import UUID

from django.template.loader import render_to_string
from django.utils import timezone

from casekeep.integrations.packages.contents import Contents, Item
from casekeep.integrations.packages.processing import Tally, processing_of
from casekeep.integrations.packages.stories import own_cases, stories
from retention.queries import purposes
from retention.rules import deadlines
from retention.rules.vocabulary import GRAPH_KINDS, RequestKind


def as_html(contents: Contents) -> Iterator[str]:
    cases, tally = own_cases(contents), Tally()
    yield _render(
        "cover",
        contents,
        cover=contents.cover,
        cases=len(cases),
        count=len(contents.items),
        controller=purposes.controller().name,
        portability=contents.request.kind == RequestKind.PORTABILITY,
    )
    for number, story in enumerate(stories(cases, contents), start=1):
        yield _render("case", contents, case=tally.add(story.case), number=number)
        yield from _records(contents, contents.by_folder[story.id], without=story.told, folded=True)
        yield "</article>"
    own = set(cases)
    if elsewhere := [item for folder, items in contents.by_folder.items() if folder not in own for item in items]:
        yield _render("elsewhere", contents)
        yield from _records(contents, elsewhere, without=(), folded=False)
    processing = processing_of(contents, cases, tally)
    yield _render("end", contents, cover=contents.cover, processing=processing, count=len(contents.items))


def _records(contents: Contents, items: list[Item], *, without: Iterable[UUID], folded: bool) -> Iterator[str]:
    """A thread's records mean nothing one by one, so they are counted, and given in the data file."""
    told = set(without)
    listed = [item.id for item in items if item.id not in told and item.kind not in GRAPH_KINDS]
    if folded and listed:
        yield _render("more", contents, count=len(listed))
    classes = {each.code: each.name for each in contents.cover.classes}
    for record in contents.read(listed):
        yield _render("record", contents, record=record, class_name=classes.get(record.retention_class, ""))
    if folded and listed:
        yield "</details>"
    if steps := sum(item.kind in GRAPH_KINDS for item in items):
        yield _render("steps", contents, count=steps)


def _render(name: str, contents: Contents, **context: Any) -> str:
    with timezone.override(deadlines.zone_named(contents.request.time_zone)):
        return render_to_string(f"packages/{name}.html", context)
