"""Loading what a page shows of its items, in a number of queries that depends only on how many kinds there are."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet, Subquery

from casekeep.dashboard.inbox.compiling import PerAccess
from casekeep.dashboard.inbox.queue import claims_on_row
from casekeep.dashboard.inbox.section import AnySection, Item
from cases.queries.titles import case_titles
from core.db.planning import row_by_row
from retention.queries.access import Reader


@dataclass(frozen=True)
class Details:
    """What a page shows beside an item, whatever its kind."""

    section: AnySection
    objective: str | None
    # The item's ID in the queue.
    id: UUID
    revision: int | None
    action: str | None
    agent: str | None
    due: datetime | None
    # "bad" once it is late, and "warn" when it soon will be.
    due_tone: str
    claimed_by: str | None


def load_rows(reader: Reader, wanted: Sequence[tuple[AnySection, UUID]]) -> list[tuple[Item, Details]]:
    """The rows with these primary keys, in this order. One that no longer waits for the reader is left out."""
    now, keys = reader.now, defaultdict(list)
    for section, pk in wanted:
        keys[section].append(pk)
    found: dict[tuple[AnySection, UUID], Any] = {}
    with row_by_row():
        asked = {section: _with_keys.ask(reader, pks, section=section) for section, pks in keys.items()}
        for section, answer in asked.items():
            section.prefetch(own := answer())
            found |= {(section, row.pk): row for row in own}
    rows = [(section, found[section, pk]) for section, pk in wanted if (section, pk) in found]
    cases = [row.case if section.to_case else row for section, row in rows if section.shows_content]
    records = [id for section, row in rows for id in section.records(row)]
    readings = reader.read_many([*records, *(case.task_id for case in cases)])
    titles = case_titles(cases, readings, reader)
    return [
        (section.item(row, readings, now), _details(section, row, titles.get(row.item_case), now))
        for section, row in rows
    ]


@PerAccess
def _with_keys(reader: Reader, pks: list[UUID], *, section: AnySection) -> QuerySet[Any]:
    rows = section.with_columns(section.for_person(reader.by, reader.now).filter(pk__any=pks))
    held: QuerySet[Any] = rows.annotate(holder=Subquery(claims_on_row(reader.now).values("person__name")))
    return held


def _details(section: AnySection, row: Any, objective: str | None, now: datetime) -> Details:
    late, soon = (at is not None and at <= now for at in (row.item_due, row.item_warn))
    return Details(
        section=section,
        objective=objective,
        id=row.item_id,
        revision=row.item_revision,
        action=row.item_action,
        agent=row.item_agent,
        due=row.item_due,
        due_tone="bad" if late else "warn" if soon else "",
        claimed_by=row.holder,
    )
