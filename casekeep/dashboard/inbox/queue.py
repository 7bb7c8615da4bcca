"""Every kind of item as one list. The database filters, sorts and pages it, as a union of the sections' rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Count, Exists, F, Max, Min, OuterRef, Q, QuerySet, Sum, TextField, Value
from django.db.models.functions import Coalesce

from casekeep.dashboard.inbox.compiling import PerAccess
from casekeep.dashboard.inbox.filters import Filters, Order
from casekeep.dashboard.inbox.models import Claim, Snooze
from casekeep.dashboard.inbox.section import AnySection
from casekeep.dashboard.inbox.sections import BY_KIND, SECTIONS
from cases.models import Case, Workflow
from cases.queries.search import with_words
from cases.queries.spellings import stored_spellings
from core.db.planning import row_by_row, skip_compiling
from core.rules.names import normal_form
from retention.queries.access import Reader, case_folders_open_to
from retention.rules.case_numbers import case_number_in

NEVER = datetime(9999, 1, 1, tzinfo=UTC)
# None of these columns is ever null, so that a cursor can be compared with them.
_SORT_KEYS: dict[Order, tuple[str, ...]] = {
    "due": ("sort_due", "item_rank", "item_since", "item_pk"),
    "amount": ("sort_amount", "item_since", "item_rank", "item_pk"),
    "age": ("item_since", "item_rank", "item_pk"),
}


@dataclass(frozen=True)
class Entry:
    """One item of the queue, with no content. Each field but `position` is a column of `Section.with_columns`."""

    kind: str
    id: UUID
    pk: UUID
    case: UUID
    workflow: str
    proposal: UUID | None
    revision: int | None
    action: str | None
    agent: str | None
    amount: Decimal | None
    currency: str | None
    since: datetime
    due: datetime | None
    warn: datetime | None
    version: str
    state: str
    # Its values for the queue's sort keys.
    position: tuple[Any, ...]

    @property
    def section(self) -> AnySection:
        return BY_KIND[self.kind]


_COLUMNS = [f"item_{each.name}" for each in fields(Entry) if each.name != "position"]


@dataclass(frozen=True)
class Total:
    """The items of one kind in one currency. Those with no amount have the currency ""."""

    kind: str
    currency: str
    count: int
    amount: Decimal | None
    largest: Decimal | None
    oldest: datetime


@dataclass(frozen=True)
class Queue:
    """What waits for the reader and matches the filters, without what they have snoozed."""

    reader: Reader
    filters: Filters
    # What waits for anyone, in the cases that the reader may see.
    everyone: bool = False
    # What they have snoozed, instead. None for both.
    snoozed: bool | None = False
    # Only what they can decide, and have not skipped.
    to_serve: bool = False

    def entries(self, where: Q | None = None, *, limit: int, offset: int = 0) -> list[Entry]:
        """In most orders this reads all that match, which a `Front` need not."""
        if not (parts := [rows.order_by(*self._keys) for rows in self._columns_of(where or Q())]):
            return []
        first, *rest = (rows[: offset + limit] for rows in parts)
        ordered = first.union(*rest, all=True).order_by(*self._keys) if rest else parts[0]
        return list(map(self._to_entry, _fetch(ordered[offset : offset + limit])))

    def count(self, limit: int) -> int:
        """How many there are, up to the limit."""
        parts = [rows.values_list("item_pk") for rows in self._rows]
        return len(_fetch(_union(parts)[:limit])) if parts else 0

    def with_ids(self, ids: list[UUID]) -> list[Entry]:
        """The entries of these items, in order."""
        return self._having("item_id", ids)

    def with_keys(self, pks: list[UUID]) -> list[Entry]:
        """The entries of the rows with these primary keys, in order."""
        return self._having("item_pk", pks)

    def after(self, position: Sequence[Any]) -> Q:
        """A `where` for the entries that come after one with this position."""
        pairs = list(zip(self._keys, position, strict=True))
        later = (Q(*pairs[:n], (f"{key}__gt", value)) for n, (key, value) in enumerate(pairs))
        return Q(*later, _connector=Q.OR)

    def totals(self) -> list[Total]:
        figures = {"n": Count("*"), "sum": Sum("item_amount"), "most": Max("item_amount"), "first": Min("item_since")}
        parts = [
            rows.values("item_kind", in_currency=Coalesce("item_currency", Value(""), output_field=TextField()))
            .annotate(**figures)
            .values_list("item_kind", "in_currency", *figures)
            for rows in self._rows
        ]
        return [Total(*row) for row in (_fetch(_union(parts)) if parts else []) if row[2]]

    def _having(self, column: str, values: list[UUID]) -> list[Entry]:
        if self.filters.narrow or not self.filters.kind:
            return self.entries(Q((f"{column}__any", values)), limit=len(values))
        with row_by_row():
            found = _of_one_kind(
                self.reader,
                values,
                column=column,
                kind=self.filters.kind,
                order=self.filters.order,
                everyone=self.everyone,
                snoozed=self.snoozed,
                to_serve=self.to_serve,
            )
        return sorted(map(self._to_entry, found), key=lambda each: each.position)

    @property
    def _keys(self) -> tuple[str, ...]:
        return _SORT_KEYS[self.filters.order]

    def _columns_of(self, where: Q) -> list[QuerySet[Any, Any]]:
        sorting = {
            "sort_due": Coalesce("item_due", Value(NEVER)),
            "sort_amount": Coalesce(-F("item_amount"), Decimal(1)),
        }
        columns = dict.fromkeys([*_COLUMNS, *self._keys])
        return [rows.annotate(**sorting).filter(where).values_list(*columns) for rows in self._rows]

    def _to_entry(self, values: Sequence[Any]) -> Entry:
        row = dict(zip(dict.fromkeys([*_COLUMNS, *self._keys]), values, strict=True))
        named = {name.removeprefix("item_"): row[name] for name in _COLUMNS}
        return Entry(**named, position=tuple(row[key] for key in self._keys))

    @cached_property
    def _rows(self) -> list[QuerySet[Any]]:
        conditions = list(self._conditions())
        return [rows.filter(*conditions) for rows in self._unfiltered]

    @cached_property
    def _unfiltered(self) -> list[QuerySet[Any]]:
        return [
            section.with_columns(rows).annotate(item_rank=section.rank() * len(SECTIONS) + SECTIONS.index(section))
            for section, rows in self._rows_by_section()
        ]

    def _sections(self) -> list[AnySection]:
        """A section's full query is slow to build and to plan, so a small one first finds those that have rows."""
        if self.filters.kind:
            return [BY_KIND[self.filters.kind]]
        probes = (
            each.waiting(self.reader.now).order_by().values_list(Value(n), flat=True)[:1]
            for n, each in enumerate(SECTIONS)
        )
        return [SECTIONS[n] for n in sorted(next(probes).union(*probes, all=True))]

    def _rows_by_section(self) -> list[tuple[AnySection, QuerySet[Any]]]:
        by, now, sections = self.reader.by, self.reader.now, self._sections()
        if self.everyone:
            shared = (each for each in sections if not each.personal)
            return [
                (each, each.waiting(now).filter(case_folders_open_to(by, f"{each.to_case}folder"))) for each in shared
            ]
        return [
            (each, each.decidable(self.reader) if self.to_serve else each.for_person(by, now))
            for each in sections
            if by.has(*each.roles)
        ]

    def _conditions(self) -> Iterator[Q]:
        asked, now = self.filters, self.reader.now
        compared = {
            "item_workflow__any": asked.workflow and stored_spellings(Workflow, asked.workflow),
            "item_action__any": asked.action and self._actions_spelled_like(asked.action),
            "item_agent__iexact": asked.agent,
            "item_owner__iexact": asked.owner,
            "item_currency__iexact": asked.currency,
            "item_amount__gte": asked.min_amount,
            "item_amount__lte": asked.max_amount,
            "item_since__lte": None if asked.min_age_hours is None else now - timedelta(hours=asked.min_age_hours),
            "item_case__any": self._cases_found if asked.q else None,
        }
        yield Q(**{lookup: value for lookup, value in compared.items() if value is not None})
        if asked.due:
            yield Q(item_due__lte=now) if asked.due == "late" else Q(item_warn__lte=now, item_due__gt=now)
        if self.snoozed is not None and not self.everyone:
            aside = snoozed_by(self.reader, or_skipped=self.to_serve)
            yield Q(aside) if self.snoozed else ~Q(aside)

    @cached_property
    def _cases_found(self) -> list[UUID]:
        """Of the cases that have an item, those that match the search. It is run once, not once for each kind."""
        text = self.filters.q or ""
        cases = Case.objects.filter(pk__any=list(set(self._values_of("item_case"))))
        found = list(with_words(cases, text, self.reader).values_list("pk", flat=True))
        if number := case_number_in(text):
            found += cases.filter(number=number).values_list("pk", flat=True)
        return found

    def _actions_spelled_like(self, action: str) -> list[str]:
        """Pages show `credit_note` as "Credit note", so that is what people type."""
        spellings, wanted = set(self._values_of("item_action")), normal_form(action.replace("_", " "))
        return [each for each in spellings if each and normal_form(each.replace("_", " ")) == wanted]

    def _values_of(self, column: str) -> list[Any]:
        parts = [rows.values_list(column, flat=True).distinct() for rows in self._unfiltered]
        return _fetch(_union(parts)) if parts else []


@PerAccess
def _of_one_kind(
    reader: Reader, /, values: list[UUID], *, column: str, kind: str, order: Order, **options: Any
) -> QuerySet[Any, Any]:
    queue = Queue(reader, Filters(kind=kind, order=order), **options)
    near = BY_KIND[kind].near_items(values) if column == "item_id" else Q()
    return next(iter(queue._columns_of(Q((f"{column}__any", values)) & near)), Claim.objects.none())


def snoozed_by(reader: Reader, *, or_skipped: bool = False) -> Exists:
    """A filter for rows that have their section's columns."""
    snoozes = Snooze.objects.filter(person=reader.by, until__gt=reader.now, **_same_item(state="item_state"))
    return Exists(snoozes if or_skipped else snoozes.filter(skipped=False))


def claims_on_row(now: datetime) -> QuerySet[Claim]:
    """A subquery for rows that have their section's columns."""
    return live_claims(now).filter(**_same_item(version="item_version"))


def live_claims(now: datetime) -> QuerySet[Claim]:
    return Claim.objects.filter(expires_at__gt=now, person__is_active=True)


def claims_on(entries: Sequence[Entry], now: datetime) -> dict[Entry, Claim]:
    claims = live_claims(now).filter(item__any=[each.id for each in entries]).select_related("person")
    found = {(each.kind, each.item, each.version): each for each in claims}
    return {each: claim for each in entries if (claim := found.get((each.kind, each.id, each.version)))}


def _same_item(**more: str) -> dict[str, OuterRef]:
    return {field: OuterRef(column) for field, column in {"kind": "item_kind", "item": "item_id", **more}.items()}


def _union(parts: Sequence[QuerySet[Any, Any]]) -> QuerySet[Any, Any]:
    first, *rest = (each.order_by() for each in parts)
    return first.union(*rest, all=True) if rest else first


def _fetch(rows: QuerySet[Any, Any]) -> list[Any]:
    with transaction.atomic():
        skip_compiling()
        return list(rows)
