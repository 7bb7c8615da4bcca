"""What is kept, counted by class, purpose and age."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from django.db.models import Q, QuerySet

from retention.models import Record, RetentionClass
from retention.queries import tallies


@dataclass(frozen=True)
class Age:
    label: str
    from_days: int
    to_days: int | None

    def includes(self, days: int) -> bool:
        return self.from_days <= max(days, 0) and (self.to_days is None or days < self.to_days)

    def condition(self, now: datetime) -> Q:
        """Age is in whole days of UTC's calendar."""
        tomorrow = datetime.combine(_day_of(now) + timedelta(days=1), time(), UTC)
        old_enough = Q(created_at__lt=tomorrow - timedelta(days=self.from_days)) if self.from_days else Q()
        return old_enough & Q(created_at__gte=tomorrow - timedelta(days=self.to_days)) if self.to_days else old_enough


def _day_of(moment: datetime) -> date:
    return moment.astimezone(UTC).date()


AGES = {
    "month": Age("Under 30 days", 0, 30),
    "year": Age("30 days to 1 year", 30, 365),
    "years": Age("1 to 3 years", 365, 3 * 365),
    "older": Age("Over 3 years", 3 * 365, None),
}


@dataclass(frozen=True)
class InventoryRow:
    key: str
    label: str
    # For each of `AGES`, then `records` and `bytes` in all.
    totals: Counter[str]

    @property
    def by_age(self) -> list[tuple[str, int]]:
        return [(age, self.totals[age]) for age in AGES]


def kept() -> QuerySet[Record]:
    return Record.objects.filter(destroyed_at=None)


def take(now: datetime) -> tuple[list[InventoryRow], list[InventoryRow]]:
    """By class and by purpose. A record counts under each of its purposes, or under "" if it has none."""
    names = dict(RetentionClass.objects.values_list("code", "name"))
    classes: dict[str, InventoryRow] = {}
    purposes: dict[str, InventoryRow] = {}
    for (code, limits, day), figures in tallies.by_day().items():
        age = next(key for key, each in AGES.items() if each.includes((_day_of(now) - day).days))
        group = {**figures, age: figures["records"]}
        classes.setdefault(code, InventoryRow(code, names[code], Counter())).totals.update(group)
        for purpose in limits or [""]:
            purposes.setdefault(purpose, InventoryRow(purpose, purpose or "No limit", Counter())).totals.update(group)
    return [classes[key] for key in sorted(classes)], [purposes[key] for key in sorted(purposes)]


def rows(now: datetime, *, code: str | None, purpose: str | None, age: str | None) -> QuerySet[Record]:
    """What one of those counts stands for. A `purpose` of "" asks for records with no limit."""
    records = kept()
    if code:
        records = records.filter(retention_class__code=code)
    if purpose is not None:
        records = records.filter(purposes__contains=[purpose]) if purpose else records.filter(purposes=[])
    return records.filter(AGES[age].condition(now)) if age else records
