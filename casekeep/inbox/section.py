"""What a section of the inbox provides. To add one, subclass `Section` and list it in `sections.py`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.db.models import F, Model, QuerySet

from cases.models import Case
from core.models import Actor
from core.rules.roles import REVIEWERS, Role
from retention.queries.access import Readings

Row = TypeVar("Row", bound=Model)

SOONEST_DEADLINE = F("case__deadline").asc(nulls_last=True)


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

    @abstractmethod
    def waiting(self, now: datetime) -> QuerySet[Row]:
        """All that waits for anyone. It must come off a partial index, so that finished work costs nothing."""

    @abstractmethod
    def for_person(self, person: Actor, now: datetime) -> QuerySet[Row]:
        """Those that this person may see and can act on, most pressing first, with all that `item` reads."""

    def records(self, row: Row) -> Sequence[UUID | None]:
        """The content that `item` needs. It is read for the whole page at once."""
        return ()

    @abstractmethod
    def item(self, row: Row, readings: Readings, now: datetime) -> Item: ...

    def items(self, rows: Sequence[Row], readings: Readings, now: datetime) -> list[Item]:
        """Override it to look something up once for a whole page."""
        return [self.item(row, readings, now) for row in rows]


AnySection = Section[Any]
