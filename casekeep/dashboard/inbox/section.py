"""What a section of the inbox provides. To add one, subclass `Section` and list it in `sections.py`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.db.models import Case as Choice
from django.db.models import (
    DateTimeField,
    DecimalField,
    Expression,
    F,
    Field,
    Func,
    IntegerField,
    Model,
    Q,
    QuerySet,
    TextField,
    UUIDField,
    Value,
    When,
)
from django.db.models.functions import Cast, Coalesce, Least

from casekeep.dashboard.team.queries import due_at, warn_at
from cases.models import Case
from cases.rules.vocabulary import CaseStatus
from core.models import Actor
from core.rules.roles import REVIEWERS, Role
from retention.queries.access import Reader, Readings, case_folders_open_to

Row = TypeVar("Row", bound=Model)

# An item is due soon from this long before its deadline.
DEADLINE_WARNING = timedelta(hours=1)


@dataclass(frozen=True, kw_only=True)
class Item:
    """One row of the inbox."""

    id: UUID
    case: Case
    what: str
    # Content, so None if this reader may not have it.
    about: str | None = None
    remedy: str = ""
    amount: Decimal | None = None
    currency: str = ""
    status: str
    # Left empty, it is the section's.
    tone: str = ""
    notes: Sequence[str] = ()
    # What a proposal would send, for a page on which it can be decided.
    effect: Mapping[str, object] | None = None
    since: datetime | None
    button: str
    url: str


@dataclass(frozen=True)
class Tier:
    """Those of a section's rows that are about as pressing, and their order."""

    where: Q
    order: tuple[str, ...]
    # Whether an index has that order.
    indexed: bool = True

    def narrowed(self, condition: Q) -> "Tier":
        return replace(self, where=self.where & condition)


class Section(ABC, Generic[Row]):
    # Its name in a page's address, and the name of its items' kind in the API and in stored rows.
    key: str
    kind: str
    title: str
    description: str
    tone: str
    # The badge that the list of cases puts on a case with such a row.
    case_badge: str
    roles: tuple[Role, ...] = REVIEWERS
    # If not, a row gives its case's workflow in place of the objective, and links to the case register.
    shows_content = True
    # Each row is for one person and holds up no work, so it is not counted among what waits for anyone.
    personal = False
    # Now keeps a copy of its rows. They must come and go only with a `Change` or `ItemChange`, or at a `CHANGES_AT`.
    kept = False
    # The field that holds a row's case. None if its case should get no badge.
    case_field: str | None = "case"
    # The ordering of rows that are equally pressing. It should match the index that `waiting` uses.
    queue: tuple[str, ...]
    # Whether the rows of open cases with a deadline come before the rest, the soonest first.
    deadlines_first = True
    # The fields that hold the item's lasting ID, when it began to wait, and the revision that it is about.
    id_field = "pk"
    since_field: str
    revision_field: str | None = None
    # The path to its `amount` and `currency`, if they are not the revision's.
    to_money: str | None = None
    # A due time of its own, in place of its case's deadline.
    due_field: str | None = None
    # When one of these changes the item has come round again, so that a claim or a snooze on it ends.
    version_fields: tuple[str, ...] = ()
    # A change in one of these ends only a snooze.
    state_fields: tuple[str, ...] = ()

    @property
    def to_case(self) -> str:
        return "" if self.case_field == "pk" else "case__"

    @abstractmethod
    def waiting(self, now: datetime) -> QuerySet[Row]:
        """The rows that wait for anyone. The query must use a partial index, so that finished work costs nothing.

        Here and in the next two, the time and the person's identity may be placeholders: only hand them to lookups.
        """

    def for_person(self, person: Actor, now: datetime) -> QuerySet[Row]:
        """The rows that this person may see and can act on, with the relations that `item` reads selected."""
        return self.waiting(now).filter(case_folders_open_to(person, "case__folder")).select_related("case")

    def decidable(self, reader: Reader) -> QuerySet[Row]:
        """The rows that the queue may serve to this person."""
        return self.for_person(reader.by, reader.now)

    def near_items(self, ids: list[UUID]) -> Q:
        """A condition that the rows of these items meet and an index serves, if none serves `id_field`."""
        return Q()

    def rank(self) -> Expression:
        """Among items that are due together, -1 comes before all kinds and 1 after them."""
        return Value(0)

    def with_columns(self, rows: QuerySet[Row]) -> QuerySet[Any]:
        named: QuerySet[Any] = rows.annotate(**self.columns())
        return named

    def columns(self, *, timed: bool = True) -> dict[str, Any]:
        """The columns that every kind has. Without `timed`, the section is known to have no service level."""
        case, revision = self.to_case, self.revision_field and f"{self.revision_field}__"
        money = revision if self.to_money is None else self.to_money
        opener, deadline = F(f"{case}opened_by__name"), self._deadline()
        version = (self.since_field, *self.version_fields)
        level, early = (self.key, self.since_field, f"{case}workflow"), deadline - DEADLINE_WARNING
        return {
            "item_kind": Cast(Value(self.kind), TextField()),
            "item_id": F(self.id_field),
            "item_pk": F("pk"),
            "item_case": F(f"{case}id"),
            "item_workflow": F(f"{case}workflow_id"),
            "item_owner": F(f"{case}owner__name"),
            "item_proposal": _column(revision, "proposal_id", UUIDField()),
            "item_revision": _column(revision, "number", IntegerField()),
            "item_action": _column(revision, "action", TextField()),
            "item_agent": Coalesce(F(f"{revision}by__name"), opener) if revision else opener,
            "item_amount": _column(money, "amount", DecimalField(max_digits=20, decimal_places=4)),
            "item_currency": _column(money, "currency", TextField()),
            "item_since": F(self.since_field),
            "item_version": _joined(version),
            "item_state": _joined((*version, *self.state_fields, f"{case}deadline")),
            "item_due": Least(deadline, due_at(*level)) if timed else deadline,
            "item_warn": Least(early, warn_at(*level)) if timed else early,
        }

    def _deadline(self) -> F | Expression:
        if self.due_field:
            return F(self.due_field)
        if not self.deadlines_first:
            return Cast(Value(None), DateTimeField())
        return Choice(When(Q(**{f"{self.to_case}status": CaseStatus.OPEN}), then=F(f"{self.to_case}deadline")))

    def tiers(self, horizon: datetime) -> list[Tier]:
        """The rows in parts, the most pressing first. No index has the whole order.

        Deadlines up to `horizon` are followed in the index of cases, one by one. Later ones are joined and sorted.
        """
        if not self.deadlines_first:
            return [Tier(Q(), self.queue)]
        deadline, is_open = f"{self.to_case}deadline", Q((f"{self.to_case}status", CaseStatus.OPEN))
        return [
            Tier(is_open & Q((f"{deadline}__lte", horizon)), (deadline, *self.queue)),
            Tier(is_open & Q((f"{deadline}__gt", horizon)), (deadline, *self.queue), indexed=False),
            Tier(~(is_open & Q((f"{deadline}__isnull", False))), self.queue),
        ]

    def prefetch(self, rows: list[Row]) -> None:
        """Load relations that `item` reads and many rows share."""

    def records(self, row: Row) -> Sequence[UUID | None]:
        """The IDs of the records that `item` reads. They are loaded for the whole page at once."""
        return ()

    @abstractmethod
    def item(self, row: Row, readings: Readings, now: datetime) -> Item: ...


AnySection = Section[Any]


def _column(path: str | None, name: str, type: "Field[Any, Any]") -> F | Expression:
    """The field at that path or, with no path, a null that a union can take for one."""
    return Cast(Value(None), type) if path is None else F(f"{path}{name}")


def _joined(names: Sequence[str]) -> Func:
    return Func(*map(F, names), template="concat_ws('/', %(expressions)s)", output_field=TextField())
