"""The front of a person's queue: how many wait in each section, up to a bound, and which come first.

Unlike a `Queue` it takes no filters, and so need not read the rows behind those that it returns.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import Case, Exists, F, IntegerField, QuerySet, Value, When
from django.db.models.functions import Cast, Coalesce

from casekeep.dashboard.inbox.compiling import PerAccess
from casekeep.dashboard.inbox.filters import Filters
from casekeep.dashboard.inbox.models import Snooze
from casekeep.dashboard.inbox.queue import NEVER, Entry, Queue, claims_on_row
from casekeep.dashboard.inbox.section import AnySection
from casekeep.dashboard.inbox.sections import BY_KIND, SECTIONS
from casekeep.dashboard.team.queries import kinds_with_levels
from core.db import prepared
from core.db.planning import Planner, row_by_row
from retention.queries.access import Reader

# How far a section is counted.
MAX_COUNT = 100
# For each row that is wanted, how many of the cases with the soonest deadlines are looked at before sorting instead.
CASES_PER_ROW = 20

_NTH_DEADLINE = """
SELECT deadline FROM cases_case WHERE status = 'open' AND deadline IS NOT NULL ORDER BY deadline OFFSET %s LIMIT 1
"""


def count_label(*counts: int) -> str:
    """The sum of sections' counts, with a plus if any stopped at the bound."""
    return f"{sum(min(each, MAX_COUNT) for each in counts):,}{'+' if max(counts, default=0) > MAX_COUNT else ''}"


@dataclass(frozen=True)
class Front:
    reader: Reader
    # Only what they can decide, and have not skipped.
    to_serve: bool = False

    @cached_property
    def put_aside(self) -> list[Entry]:
        """What they have snoozed or, for serving, skipped."""
        by_kind = defaultdict(list)
        for kind, item, skipped in _snoozes(self.reader.by.pk, self.reader.now):
            if self.to_serve or not skipped:
                by_kind[kind].append(item)
        queues = (Queue(self.reader, Filters(kind=kind), snoozed=True, to_serve=self.to_serve) for kind in by_kind)
        return [entry for queue, ids in zip(queues, by_kind.values(), strict=True) for entry in queue.with_ids(ids)]

    @cached_property
    def counts(self) -> dict[AnySection, int]:
        """For each section that has rows. One more than `MAX_COUNT` stands for any number above it."""
        without = [self._put_aside_in(each) for each in SECTIONS]
        with row_by_row() as planner:
            planner.allow_sorting(False)
            found = Counter(_section_numbers(self.reader, *without, to_serve=self.to_serve, limit=MAX_COUNT + 1))
        return {SECTIONS[number]: found[number] for number in sorted(found)}

    def first(self, limit: int, kind: str | None = None) -> dict[AnySection, list[UUID]]:
        """The primary keys of each section's first rows. For serving, those that are claimed are passed over."""
        sections = [each for each in ([BY_KIND[kind]] if kind else self.counts) if self.reader.by.has(*each.roles)]
        timed, without = kinds_with_levels(), {each: self._put_aside_in(each) for each in sections}
        long = [each for each in sections if each.key not in timed and (kind or self.counts[each] > MAX_COUNT)]
        options = self._options(limit)
        with row_by_row() as planner:
            short = {
                each: _sorted.ask(self.reader, without[each], section=each, timed=each.key in timed, **options)
                for each in sections
                if each not in long
            }
            horizon = _horizon(limit) if long else NEVER
            found = {each: answer() for each, answer in short.items()}
            found |= {each: self._by_tiers(each, without[each], limit, horizon, planner) for each in long}
        return {each: found[each] for each in sections if found[each]}

    def _by_tiers(
        self, section: AnySection, without: list[UUID], limit: int, horizon: datetime, planner: Planner
    ) -> list[UUID]:
        found: list[UUID] = []
        for number, tier in enumerate(section.tiers(horizon)):
            if len(found) < limit:
                planner.allow_sorting(not tier.indexed)
                found += _tier(self.reader, without, horizon, section=section, number=number, **self._options(limit))
        # A row may have moved to a later tier meanwhile.
        return list(dict.fromkeys(found))[:limit]

    def _put_aside_in(self, section: AnySection) -> list[UUID]:
        """One attempt can wait in several sections, and is put aside in each separately."""
        return [each.pk for each in self.put_aside if each.kind == section.kind]

    def _options(self, limit: int) -> dict[str, Any]:
        return {"to_serve": self.to_serve, "limit": limit}


def _horizon(limit: int) -> datetime:
    return next((deadline for (deadline,) in prepared.rows(_NTH_DEADLINE, [limit * CASES_PER_ROW])), NEVER)


def _rows(reader: Reader, section: AnySection, without: list[UUID], to_serve: bool) -> QuerySet[Any]:
    rows = section.decidable(reader) if to_serve else section.for_person(reader.by, reader.now)
    return rows.exclude(pk__any=without)


def _unclaimed(rows: QuerySet[Any], section: AnySection, now: datetime) -> QuerySet[Any]:
    columns = section.columns()
    named: QuerySet[Any] = rows.alias(**{name: columns[name] for name in ("item_kind", "item_id", "item_version")})
    return named.filter(~Exists(claims_on_row(now)))


@PerAccess
def _section_numbers(reader: Reader, *without: list[UUID], to_serve: bool, limit: int) -> QuerySet[Any, int]:
    parts = [
        _rows(reader, each, ids, to_serve).order_by(*each.queue).values_list(Value(number), flat=True)[:limit]
        for number, (each, ids) in enumerate(zip(SECTIONS, without, strict=True))
        if reader.by.has(*each.roles)
    ]
    return parts[0].union(*parts[1:], all=True) if parts else Snooze.objects.none().values_list("pk", flat=True)


@PerAccess
def _tier(
    reader: Reader,
    without: list[UUID],
    horizon: datetime,
    *,
    section: AnySection,
    number: int,
    to_serve: bool,
    limit: int,
) -> QuerySet[Any, UUID]:
    rows, tier = _rows(reader, section, without, to_serve), section.tiers(horizon)[number]
    rows = _unclaimed(rows, section, reader.now) if to_serve else rows
    # An order that no index has, or the planner would follow one to its end in the hope of stopping early.
    order: Sequence[Any] = tier.order if tier.indexed else (Coalesce(tier.order[0], NEVER), *tier.order[1:])
    return rows.filter(tier.where).order_by(*order, "pk").values_list("pk", flat=True)[:limit]


@PerAccess
def _sorted(
    reader: Reader, without: list[UUID], *, section: AnySection, timed: bool, to_serve: bool, limit: int
) -> QuerySet[Any, UUID]:
    """It reads the whole section: one that is short, or one whose service level gives an order that no index has."""
    rows, tiers = _rows(reader, section, without, to_serve), section.tiers(NEVER)
    rows = _unclaimed(rows, section, reader.now) if to_serve else rows
    if timed:
        rows = rows.alias(due=section.columns()["item_due"], rank=Cast(section.rank(), IntegerField()))
        order: list[Any] = ["due", "rank", section.since_field]
    else:
        # Nulls come last, so the rows of a later tier do.
        order = [
            Case(When(tier.where, then=key)) if tier.where else key
            for tier in tiers
            for key in (Cast(Value(0), IntegerField()), *map(F, tier.order))
        ]
    return rows.order_by(*order, "pk").values_list("pk", flat=True)[:limit]


@prepared.Query
def _snoozes(person_id: UUID, now: datetime) -> QuerySet[Snooze, tuple[str, UUID, bool]]:
    return Snooze.objects.filter(person=person_id, until__gt=now).values_list("kind", "item", "skipped")
