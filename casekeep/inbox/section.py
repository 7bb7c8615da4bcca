"""What a section of the inbox provides. To add one, subclass `Section` and list it in `sections.py`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.db.models import Model, Q, QuerySet

from cases.models import Case
from cases.rules.vocabulary import CaseStatus
from core.models import Actor
from core.rules.roles import REVIEWERS, Role
from retention.queries.access import Readings

Row = TypeVar("Row", bound=Model)


@dataclass(frozen=True, kw_only=True)
class Item:
    """One thing to do, as it is shown."""

    id: UUID
    case: Case | None
    what: str
    # Content, so None if this reader may not have it.
    about: str | None = None
    amount: Decimal | None = None
    currency: str = ""
    status: str
    tone: str
    notes: Sequence[str] = ()
    since: datetime | None
    verb: str
    url: str


class Section(ABC, Generic[Row]):
    key: str
    title: str
    advice: str
    tone: str
    # The badge on a case that has such a row.
    flag: str
    roles: tuple[Role, ...] = REVIEWERS
    # How a row names its case. None if rows have no case.
    case_field: str | None = "case"
    # The order of rows that are equally pressing. Let it be that of the index which `waiting` comes off.
    queue: tuple[str, ...]
    # Whether the rows of open cases with a deadline come before the rest, the soonest first.
    minds_deadlines = True

    @abstractmethod
    def waiting(self, now: datetime) -> QuerySet[Row]:
        """All that waits for anyone. It must come off a partial index, so that finished work costs nothing."""

    @abstractmethod
    def for_person(self, person: Actor, now: datetime) -> QuerySet[Row]:
        """Those that this person may see and can act on, with all that `item` reads."""

    def tiers(self, rows: QuerySet[Row]) -> list[QuerySet[Row]]:
        """All of `rows`, most pressing first. No index has that order, but each of these parts can be read off one."""
        order = (*self.queue, "pk")
        if not self.minds_deadlines:
            return [rows.order_by(*order)]
        case = "" if self.case_field == "pk" else f"{self.case_field}__"
        dated = Q(**{f"{case}status": CaseStatus.OPEN, f"{case}deadline__isnull": False})
        return [rows.filter(dated).order_by(f"{case}deadline", *order), rows.filter(~dated).order_by(*order)]

    def records(self, row: Row) -> Sequence[UUID | None]:
        """The content that `item` needs. It is read for the whole page at once."""
        return ()

    @abstractmethod
    def item(self, row: Row, readings: Readings, now: datetime) -> Item: ...

    def items(self, rows: Sequence[Row], readings: Readings, now: datetime) -> list[Item]:
        """Override it to look something up once for a whole page."""
        return [self.item(row, readings, now) for row in rows]


AnySection = Section[Any]
